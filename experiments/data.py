"""The public data of the experiments. Each file is fetched from its home on first use, and kept in a cache.

To work offline, set MBMO_DATA to a folder that has the files under the names below. That folder is only read.
`python -m experiments.data NAME...` fetches files ahead of a run, and prints their paths.
"""

import bz2
import gzip
import io
import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen
from zipfile import ZipFile

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from xopen import xopen

LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets"
UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
R_DATASETS = "https://vincentarelbundock.github.io/Rdatasets/csv"
KAGGLE = "https://www.kaggle.com/api/v1/datasets/download"
GITHUB = "https://raw.githubusercontent.com"
MLBENCH = f"{GITHUB}/cran/mlbench/39868838a9c87b568286fa1bbf557aaafc0d77fa/data"
# YAHPO Gym's surrogates of real tuning runs (Pfisterer, Schneider et al.).
YAHPO = f"{GITHUB}/slds-lmu/yahpo_data/v1.0.2"
# TaskSet (Metz et al.), in the copy that Kadra et al. published.
TASKSET = f"{GITHUB}/machinelearningnuremberg/DPL/de44b74030a7d4bb37467add431e6fac19cd357a/data/taskset"
TASKSET_NETWORKS = [
    "patch128_LSTM128_bs64",
    "patch32_GRU64_avg_bs128",
    "patch32_IRNN64_relu_last_bs128",
    "patch32_VRNN128_tanh_bs128",
]
# The London (Hillel et al.) and the Dutch travel survey, as Martín-Baos et al. prepared them.
TRAVEL = (
    f"{GITHUB}/JoseAngelMartinB/prediction-behavioural-analysis-ml-travel-mode-choice"
    "/693f9e3c1ce954ca46dee73a81f030d382511c94/Data/Datasets/preprocessed"
)
TIMEOUT = 60  # seconds without any answer


def download(url: str, member: str | None = None) -> bytes:
    """The uncompressed content of a file, or of one member of a zip archive."""
    with urlopen(url, timeout=TIMEOUT) as response:
        content = response.read()
    if member:
        return ZipFile(io.BytesIO(content)).read(member)
    if url.endswith(".Z"):  # a format that Python cannot read
        return subprocess.run(["gzip", "-d"], input=content, stdout=subprocess.PIPE, check=True).stdout
    return {".bz2": bz2.decompress, ".gz": gzip.decompress}.get(Path(url).suffix, bytes)(content)


def sample(url: str, rows: int) -> bytes:
    """A fixed sample of a file's lines. The stored results come from another random sample of the same size."""
    lines = download(url).splitlines(keepends=True)
    return b"".join(lines[row] for row in np.random.default_rng(0).permutation(len(lines))[:rows])


def as_libsvm(*urls: str) -> bytes:
    """Tables of whole numbers that end in the label, joined and in LIBSVM's format."""
    table = np.vstack([np.loadtxt(io.BytesIO(download(url)), int) for url in urls]).tolist()
    rows = ([str(label), *(f"{j}:{x}" for j, x in enumerate(row, 1) if x)] for *row, label in table)
    return "".join(" ".join(row) + "\n" for row in rows).encode()


def without_row_names(url: str) -> bytes:
    return (
        pd.read_csv(io.BytesIO(download(url)), index_col=0, keep_default_na=False)
        .to_csv(index=False)
        .encode()
    )


def taskset(home: str) -> bytes:
    """The networks' shared settings, and each network's validation losses after every step, as NumPy arrays."""
    arrays = {}
    for network in TASKSET_NETWORKS:
        runs = json.loads(download(f"{home}/FixedTextRNNClassification_imdb_{network}.json"))
        arrays[network] = np.array([run["valid"]["loss"][1:] for run in runs], np.float32)
    settings = pd.DataFrame(run["hp"] for run in runs)
    np.savez_compressed(file := io.BytesIO(), names=list(settings), configs=settings.to_numpy(), **arrays)
    return file.getvalue()


# Each file's address, or the function that makes its content. The name's suffix says how it is compressed here.
HOMES: dict[str, str | Callable[[], bytes]] = {
    **{
        f"svm/{name}.xz": f"{LIBSVM}/binary/{name}"
        for name in ("a9a", "a9a.t", "w8a", "cod-rna", "cod-rna.t")
    },
    **{f"svm/{name}.bz2": f"{LIBSVM}/binary/{name}.bz2" for name in ("ijcnn1", "ijcnn1.t")},
    **{f"svm/{name}.xz": f"{LIBSVM}/multiclass/{name}.bz2" for name in ("poker", "protein.val")},
    "svm/covtype-100k.xz": partial(sample, f"{LIBSVM}/multiclass/covtype.bz2", 100_000),
    "svm/mnist-20k.xz": partial(sample, f"{LIBSVM}/multiclass/mnist.bz2", 20_000),
    "svm/shuttle.xz": partial(
        as_libsvm, *(f"{UCI}/statlog/shuttle/shuttle.{part}" for part in ("trn.Z", "tst"))
    ),
    "travel/lpmc.csv.xz": f"{TRAVEL}/LPMC_test.csv",
    "travel/nts.csv.xz": f"{TRAVEL}/nts_data_test.csv",
    "tables/adult.data.xz": f"{UCI}/adult/adult.data",
    "tables/adult.test.xz": f"{UCI}/adult/adult.test",
    "tables/ames.csv.xz": partial(without_row_names, f"{R_DATASETS}/modeldata/ames.csv"),
    "tables/bank-additional-full.csv.xz": partial(
        download, f"{UCI}/00222/bank-additional.zip", "bank-additional/bank-additional-full.csv"
    ),
    "tables/credit-g.arff": "https://www.openml.org/data/download/31/dataset_31_credit-g.arff",
    "tables/diamonds.csv.xz": partial(without_row_names, f"{R_DATASETS}/ggplot2/diamonds.csv"),
    "tables/churn.csv": partial(without_row_names, f"{R_DATASETS}/modeldata/mlc_churn.csv"),
    "tables/concrete.csv": partial(without_row_names, f"{R_DATASETS}/modeldata/concrete.csv"),
    **{f"tables/{name}.rda": f"{MLBENCH}/{name}.rda" for name in ("LetterRecognition", "Satellite")},
    "tables/spam.rda": f"{GITHUB}/cran/kernlab/751f69c55e9af840cae402743bc64bf3c5a82bf9/data/spam.rda",
    "tables/winequality-red.csv": f"{UCI}/wine-quality/winequality-red.csv",
    "untidy/cars.csv": partial(
        download, f"{KAGGLE}/nehalbirla/vehicle-dataset-from-cardekho", "Car details v3.csv"
    ),
    "untidy/hotels.csv": partial(without_row_names, f"{R_DATASETS}/modeldata/hotel_rates.csv"),
    "untidy/houses.csv": partial(
        download, f"{KAGGLE}/amitabhajoy/bengaluru-house-price-data", "Bengaluru_House_Data.csv"
    ),
    "untidy/laptops.csv": (
        f"{GITHUB}/campusx-official/laptop-price-predictor-regression-project/main/laptop_data.csv"
    ),
    "untidy/messages.tsv": partial(download, f"{UCI}/00228/smsspamcollection.zip", "SMSSpamCollection"),
    "untidy/play-store.csv.xz": partial(
        download, f"{KAGGLE}/lava18/google-play-store-apps", "googleplaystore.csv"
    ),
    "untidy/traffic.csv": f"{UCI}/00492/Metro_Interstate_Traffic_Volume.csv.gz",
    "curves/taskset.npz": partial(taskset, TASKSET),
    **{
        f"yahpo/{scenario}/{file}": f"{YAHPO}/{scenario}/{file}"
        for scenario in ("lcbench", "rbv2_rpart")
        for file in ("config_space.json", "encoding.json", "model.onnx")
    },
}


def data_file(name: str) -> Path:
    """The file in the folder MBMO_DATA if it is there, and otherwise in the cache."""
    if (folder := os.environ.get("MBMO_DATA")) and Path(folder, name).exists():
        return Path(folder, name)
    cached = user_cache_path("mbmo-experiments") / name
    if not cached.exists():
        _fetch(name, cached)
    return cached


def data_files(prefix: str) -> list[Path]:
    """All files whose names start with the prefix. Those in MBMO_DATA may have any such name, and go first."""
    local = sorted(Path(folder).glob(f"{prefix}*")) if (folder := os.environ.get("MBMO_DATA")) else []
    return local or sorted(data_file(name) for name in HOMES if name.startswith(prefix))


def _fetch(name: str, path: Path) -> None:
    home = HOMES[name]
    print("fetching", name, file=sys.stderr, flush=True)
    try:
        content = download(home) if isinstance(home, str) else home()
    except OSError as error:
        raise OSError(
            f"cannot fetch {name} ({error}). Put it in a folder, and set MBMO_DATA to that"
        ) from error
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as drafts:  # so that no other process reads half a file
        with xopen(draft := Path(drafts, path.name), "wb", threads=0) as file:
            file.write(content)
        draft.replace(path)


if __name__ == "__main__":
    print(*map(data_file, sys.argv[1:]), sep="\n")
