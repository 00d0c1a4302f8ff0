"""Reading a data file."""

import io
import lzma
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_files
from xopen import xopen

from mbmo.errors import InputError
from mbmo.tasks.data.dataset import Dataset


def read_dataset(
    path: Path,
    test: Path | None = None,
    target: str | None = None,
    groups: str | None = None,
    drop: tuple[str, ...] = (),
) -> Dataset:
    paths = [path, test] if test else [path]
    try:
        texts = []
        for each in paths:
            with xopen(each, "rt", encoding="utf-8-sig", threads=0) as file:
                texts.append(io.BytesIO(file.read().encode()))
        X, y, *rest = load_svmlight_files(texts)
    except (OSError, EOFError, ValueError, OverflowError, lzma.LZMAError) as error:
        raise InputError(f"cannot read {path} as a LIBSVM file: {error}") from None
    dataset = Dataset(path.name, sparse.csr_matrix(X), np.asarray(y), test=test and Dataset(test.name, *rest))
    dataset.check()
    return dataset
