"""Turning a data set's features into numbers of about unit size."""

from typing import Any

from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, OneHotEncoder

from mbmo.tasks.data.dataset import Dataset

# Learners are quicker on dense rows, so these are used unless they would be mostly zeros and also large.
DENSE_SHARE = 0.25
SMALL_CELLS = 2**24
SMALL_WIDTH = 1000


def preprocessor(dataset: Dataset) -> Any:
    """An unfitted scikit-learn transformer, whose output is a float64 array or CSR matrix.

    Columns are scaled by their range. Standardising would blow up those that are nearly always zero.
    """
    X = dataset.features
    if hasattr(X, "columns"):
        return _table_preprocessor(X, dataset.category_columns)
    if not sparse.issparse(X):
        return MinMaxScaler()
    if _stays_sparse(X.shape[0], X.shape[1], filled=X.nnz):
        return MaxAbsScaler()
    return make_pipeline(FunctionTransformer(sparse.csr_matrix.toarray), MinMaxScaler(copy=False))


def _table_preprocessor(table: Any, categorical: list[str]) -> Any:
    """A missing number becomes the mean, and a further column says so. An unseen category is all zeros."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer

    numeric = list(table.columns.drop(categorical))
    width = len(numeric) + sum(len(table[name].cat.categories) for name in categorical)
    stays_sparse = _stays_sparse(len(table), width, filled=table.size)
    numbers = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), MinMaxScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=stays_sparse)
    return ColumnTransformer(
        [("numbers", numbers, numeric), ("categories", categories, categorical)], sparse_threshold=1
    )


def _stays_sparse(rows: int, width: int, filled: int) -> bool:
    small = rows * width <= SMALL_CELLS and width <= SMALL_WIDTH
    return filled < DENSE_SHARE * rows * width and not small
