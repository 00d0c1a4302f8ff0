"""Turning a data set's features into numbers of about unit size."""

from typing import Any

from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler

from mbmo.tasks.data.dataset import Dataset


def preprocessor(dataset: Dataset) -> Any:
    """An unfitted scikit-learn transformer, whose output is a float64 array or CSR matrix.

    Columns are scaled by their range. Standardising would blow up those that are nearly always zero.
    """
    X = dataset.features
    if not sparse.issparse(X):
        return MinMaxScaler()
    if X.nnz < X.shape[0] * X.shape[1] / 4:
        return MaxAbsScaler()
    return make_pipeline(FunctionTransformer(sparse.csr_matrix.toarray), MinMaxScaler())
