"""LIBSVM files: on each line a label, and then index:value for every feature that is not zero."""

import io
import re
import textwrap
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from mbmo.arrays import Array, Indices
from mbmo.errors import InputError
from mbmo.tasks.data.dataset import MAX_NUMBER, SAMPLE_ROWS, Dataset
from mbmo.tasks.data.formats import read_file
from mbmo.tasks.data.header import Hints
from mbmo.tasks.data.targets import as_whole, labelled, suggested_task

_ROW = re.compile(rb"(?m)^[^\S\n]*[^\s#]+(?:[ \t]+qid:(?P<query>[^\s#]+))?")


@dataclass(frozen=True)
class MatrixLayout:
    """The layout of a LIBSVM file or a matrix.

    Only the indices that the training rows use become columns, so a huge index costs nothing.
    """

    indices: Indices
    first: int  # the index of a matrix's first column, as scikit-learn's reader has it: 0 or 1
    width: int | None = None  # of the training matrix. A LIBSVM file has none: it leaves zeros out

    def read(self, path: Path, encoding: str | None = None) -> sparse.csr_matrix:
        return self.held_out(path).features

    def transform(self, X: Any) -> sparse.csr_matrix:
        X = sparse.csr_matrix(X, dtype=float)
        if self.width not in (None, X.shape[1]):
            raise InputError(f"X has {X.shape[1]:,} features, but the model was trained on {self.width:,}")
        return _columns(X, self.indices - self.first)

    def held_out(self, path: Path, training: Dataset | None = None) -> Dataset:
        if not isinstance(text := read_file(path, Hints()), bytes):
            raise InputError(f"{path} is a table, where a LIBSVM file like the training file is needed")
        X, labels = _load(path, text)
        own, indices = np.unique(X.indices), self.indices
        if len(own) and {own[0], indices[0]} == {0, 1} and own[-1] - own[0] == indices[-1] - indices[0]:
            raise InputError(
                f"{path} counts features from {own[0]}, and the training file from {indices[0]}; "
                "number them alike"
            )
        unknown = len(np.setdiff1d(own, indices))
        notes = (f"left out {unknown:,} features that the training file never uses",) if unknown else ()
        return Dataset(path.name, _columns(X, indices), labels, notes=notes)


def read_libsvm(path: Path, text: bytes, task: str | None) -> Dataset:
    X, labels = _load(path, text)
    chosen = task or suggested_task(labels) or "classification"  # which is what most such files are for
    dataset = labelled(path, labels if chosen == "regression" else as_whole(labels), task, chosen)
    if not len(indices := np.unique(X.indices)):
        raise InputError(f"{path} has no feature that is not zero")
    if b"qid:" in text:
        queries = [query or row for row, query in enumerate(_ROW.findall(text))]
        dataset = replace(dataset, queries=pd.factorize(np.array(queries, dtype=object))[0])
    layout = MatrixLayout(indices, first=int(indices[0] > 0))
    return replace(
        dataset, features=_columns(X, indices), layout=layout, sample=X[:SAMPLE_ROWS, layout.first :]
    )


def with_matrix(dataset: Dataset, X: Any) -> Dataset:
    layout = MatrixLayout(np.arange(X.shape[1]) + 1, first=1, width=X.shape[1])
    return replace(dataset, features=(rows := layout.transform(X)), layout=layout, sample=rows[:SAMPLE_ROWS])


def _load(path: Path, text: bytes) -> tuple[sparse.csr_matrix, Array]:
    """The rows, with the file's indices as they are, and their labels."""
    try:
        X, labels = load_svmlight_file(file := io.BytesIO(text), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise _bad_line(path, text, file.tell() - 1, str(error).rstrip(".")) from None
    with_bad_value = np.searchsorted(X.indptr, np.flatnonzero(~(abs(X.data) <= MAX_NUMBER)), side="right") - 1
    if len(bad := np.union1d(with_bad_value, np.flatnonzero(~np.isfinite(labels)))):
        position = next(islice(_ROW.finditer(text), bad[0], None)).start()
        raise _bad_line(path, text, position, f"NaN or infinity, or beyond ±{MAX_NUMBER}")
    X.eliminate_zeros()
    return X, labels


def _bad_line(path: Path, text: bytes, position: int, cause: str) -> InputError:
    number = text.count(b"\n", 0, position) + 1
    line = textwrap.shorten(next(islice(io.BytesIO(text), number - 1, None)).decode(), 60)
    cause = "it has several labels" if "," in line.split()[0] else cause
    return InputError(
        f"{path}, line {number}: cannot read {line!r} ({cause}); a LIBSVM line has one number as the label "
        "and then index:number pairs, with rising indices below 2³¹"
    )


def _columns(X: sparse.csr_matrix, indices: Indices) -> sparse.csr_matrix:
    """X[:, indices], without the array as long as the highest index that SciPy would allocate."""
    places = np.searchsorted(indices, X.indices).clip(max=len(indices) - 1)
    values = np.where(indices[places] == X.indices, X.data, 0)
    chosen = sparse.csr_matrix((values, places, X.indptr.copy()), shape=(X.shape[0], len(indices)))
    chosen.eliminate_zeros()
    return chosen
