"""Write the training and test files that mbmo, AutoGluon and FLAML are compared on.

    python -m experiments.automl.tables OUT

This needs the package rdata, which reads R's data files.
"""

import bz2
import lzma
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import rdata
from scipy.io import arff
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import train_test_split

from experiments.data import data_file


def libsvm(path):
    with (bz2 if path.suffix == ".bz2" else lzma).open(path) as file:
        X, y = load_svmlight_file(file)
    return pd.DataFrame(X.toarray()).add_prefix("x").assign(target=y.astype(int))


def adult(path):
    table = pd.read_csv(path, header=None, skipinitialspace=True, comment="|").add_prefix("x")
    return table.assign(target=table.pop("x14").str.rstrip("."))


def poker(rows, seed):
    """Five cards each, and the kind of hand that their ranks make."""
    cards = np.random.default_rng(seed).random((rows, 52)).argsort(axis=1)[:, :5]
    ranks = cards % 13
    equal_pairs = (ranks[:, :, None] == ranks[:, None, :]).sum(axis=(1, 2))
    return pd.DataFrame(np.hstack([cards // 13, ranks])).add_prefix("x").assign(target=equal_pairs)


def from_r(name):
    return rdata.read_rda(data_file(f"tables/{name}.rda"))[name].rename(columns=str)


def tables():
    """By name: a training and a test table, or a table and its target."""
    credit = pd.DataFrame(arff.loadarff(data_file("tables/credit-g.arff"))[0])
    return {
        "adult": (adult(data_file("tables/adult.data.xz")), adult(data_file("tables/adult.test.xz"))),
        "churn": (pd.read_csv(data_file("tables/churn.csv")), "churn"),
        "covtype": (libsvm(data_file("svm/covtype-100k.xz")), "target"),
        "credit-g": (credit.map(lambda cell: cell.decode() if isinstance(cell, bytes) else cell), "class"),
        "diamonds": (pd.read_csv(data_file("tables/diamonds.csv.xz")), "price"),
        "letter": (from_r("LetterRecognition"), "lettr"),
        "ames": (pd.read_csv(data_file("tables/ames.csv.xz")), "Sale_Price"),
        "bank": (pd.read_csv(data_file("tables/bank-additional-full.csv.xz"), sep=";"), "y"),
        "concrete": (pd.read_csv(data_file("tables/concrete.csv")), "compressive_strength"),
        "ijcnn1": (libsvm(data_file("svm/ijcnn1.bz2")), libsvm(data_file("svm/ijcnn1.t.bz2"))),
        "satellite": (from_r("Satellite"), "classes"),
        "spam": (from_r("spam"), "type"),
        "wine": (pd.read_csv(data_file("tables/winequality-red.csv"), sep=";"), "quality"),
        "poker": (poker(1_000_000, seed=0), poker(100_000, seed=1)),
    }


def main():
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name, (training, test) in tables().items():
        if isinstance(test, str):
            training, test = train_test_split(training.assign(target=training.pop(test)), random_state=0)
        training.to_csv(out / f"{name}.train.csv", index=False)
        test.to_csv(out / f"{name}.test.csv", index=False)


if __name__ == "__main__":
    main()
