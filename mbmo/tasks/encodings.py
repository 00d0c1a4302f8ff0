"""The ways to turn a data set's features into numbers. Each gives a float64 array or a CSR matrix."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    QuantileTransformer,
)

from mbmo.arrays import Array
from mbmo.tasks.data.dataset import category_columns, text_columns

FOR_TREES = "trees"  # categories are numbered, and missing values stay missing
# Learners are quicker on dense rows, so these are used unless they would be mostly zeros and also large.
DENSE_SHARE = 0.25
SMALL_CELLS = 2**24
SMALL_WIDTH = 1000
SAMPLE_ROWS = 20_000  # rows that a scaling's statistics are taken from
MAX_DEVIATIONS = 4.0  # the limit that `RobustScaler` draws outliers in to
MAX_FLOAT32 = 1e30  # well below the largest 32-bit float
# The scalings that follow "robust" with `Relevance`, each with its number of ramps.
SUPERVISED = {"relevance": 1, "ramps": 8}
MAX_SUPERVISED_WIDTH = 200  # the trees could not tell more columns apart in the time of a trial
RELEVANCE_TREES = 16
RELEVANCE_ROWS = 4000  # rows that `Relevance` is fitted to
# The least variance that a column counts as having, or a rare category would be an outlier.
MIN_VARIANCE = 1 / 16


class RobustScaler(TransformerMixin, BaseEstimator):
    """Standardises by the median and the typical distance from it, which is 1 in a column of 0 and 1.

    Outliers are drawn in smoothly towards ±`limit`.
    """

    def __init__(self, limit: float = MAX_DEVIATIONS) -> None:
        self.limit = limit

    def fit(self, X: Any, y: Any = None) -> Self:
        X = np.asarray(X, dtype=float)
        self.centre_, self.scale_ = np.zeros(X.shape[1]), np.ones(X.shape[1])
        for j, column in enumerate(np.ascontiguousarray(X.T)):
            if len(known := column[~np.isnan(column)]):
                self.centre_[j] = _quantile(known, 0.5)
                distances = np.abs(known[known != self.centre_[j]] - self.centre_[j])
                # So much of a normal distribution is within one standard deviation.
                self.scale_[j] = _quantile(distances, 0.68) if len(distances) else 1.0
        return self

    def transform(self, X: Any) -> Array:
        with np.errstate(over="ignore"):
            scaled: Array = (np.asarray(X, dtype=float) - self.centre_) / self.scale_
        if self.limit >= MAX_FLOAT32:
            return scaled.clip(-self.limit, self.limit, out=scaled)
        return np.multiply(np.tanh(scaled / self.limit, out=scaled), self.limit, out=scaled)


class Relevance(TransformerMixin, BaseEstimator):
    """Gives each dense column a variance in proportion to its importance in a few extremely randomised trees.

    A kernel then ignores the columns that say nothing. With several `ramps`, a number is first replaced by so many
    columns, each of which rises between two of its quantiles (Gorishniy et al., 2022).
    """

    def __init__(self, is_regression: bool, ramps: int = 1) -> None:
        self.is_regression = is_regression
        self.ramps = ramps

    def fit(self, X: Array, y: Any, sample_weight: Array | None = None) -> Self:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        knots = np.quantile(X, np.linspace(0, 1, self.ramps + 1), axis=0, method="nearest").T
        is_rising = np.diff(knots) > 1e-9
        is_rising[:, 0] |= ~is_rising.any(axis=1)  # a constant stays a column
        self.columns_, self.starts_ = np.nonzero(is_rising)[0], knots[:, :-1][is_rising]
        self.lengths_ = np.diff(knots)[is_rising].clip(1e-9)
        X = self._ramps(X)
        kind = ExtraTreesRegressor if self.is_regression else ExtraTreesClassifier
        trees = kind(RELEVANCE_TREES, min_samples_leaf=3, max_features=0.7, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # scikit-learn warns of classes with few rows
            shares = trees.fit(X, y, sample_weight).feature_importances_ + 1e-9
        variances = X.var(axis=0)
        self.factors_ = np.sqrt(shares / shares.sum() * variances.sum() / variances.clip(MIN_VARIANCE))
        return self

    def transform(self, X: Array) -> Array:
        return np.asarray(self._ramps(X) * self.factors_)

    def _ramps(self, X: Array) -> Array:
        if self.ramps == 1:
            return X
        return np.asarray(((X.take(self.columns_, axis=1) - self.starts_) / self.lengths_).clip(0, 1))


def _quantile(values: Array, share: float) -> float:
    place = int(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


def scalings(X: Any) -> list[str]:
    """The names of the scalings that suit these features."""
    if text_columns(X):  # each scaling reads the texts anew
        return ["range", "robust"] if len(X.select_dtypes("number").columns) else ["range"]
    width = X.shape[1] + sum(len(X[name].cat.categories) - 1 for name in category_columns(X))
    most_ramps = 2 * SMALL_CELLS / (X.shape[0] * width) if X.shape[0] * width <= SMALL_CELLS else 0
    supervised = [name for name, n in SUPERVISED.items() if n <= most_ramps and width <= MAX_SUPERVISED_WIDTH]
    if category_columns(X):
        return ["range", "robust", "rank", *supervised]
    head = X[:SAMPLE_ROWS]
    values = head.data if sparse.issparse(X) else np.asarray(head)
    are_counts = bool((values >= 0).all()) and np.count_nonzero(values) < DENSE_SHARE * np.prod(head.shape)
    dense = [] if sparse.issparse(X) and _stays_sparse(X.shape[0], X.shape[1], X.nnz) else ["robust", "rank"]
    return ["range", *dense, *(["tfidf"] if are_counts else []), *supervised]


def encoder(encoding: str, X: Any) -> Any:
    """An unfitted scikit-learn transformer for the features X of all rows."""
    if encoding == "tfidf":
        from sklearn.feature_extraction.text import TfidfTransformer

        return make_pipeline(FunctionTransformer(_log_counts), TfidfTransformer())
    if sparse.issparse(X) and _stays_sparse(X.shape[0], X.shape[1], X.nnz):
        return MaxAbsScaler()
    if sparse.issparse(X):
        return make_pipeline(FunctionTransformer(sparse.csr_matrix.toarray), _scaler(encoding, X))
    if encoding == FOR_TREES:
        return _table_for_trees(X) if category_columns(X) or text_columns(X) else _scaler(encoding, X)
    return _table_encoder(encoding, X)


def _scaler(encoding: str, X: Any) -> Any:
    if encoding == "rank":
        return QuantileTransformer(n_quantiles=min(100, X.shape[0] // 4 + 1), random_state=0)
    # Trees are scaled too, since single precision would lose a column's very large or very small differences.
    limit = MAX_FLOAT32 if encoding == FOR_TREES else MAX_DEVIATIONS
    return MinMaxScaler() if encoding == "range" else RobustScaler(limit)


def _table_encoder(encoding: str, X: Any) -> Any:
    """The encoder of a table or an array, for learners other than trees.

    A missing number becomes a typical one, and a further column says so. An unseen category is all zeros.
    """
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer

    imputer = partial(SimpleImputer, add_indicator=True, keep_empty_features=True)
    # The median takes long, so it is left out where nothing is missing.
    is_complete = encoding == "range" or not np.isnan(_numbers(X)).any()
    numbers = make_pipeline(imputer(strategy="mean" if is_complete else "median"), _scaler(encoding, X))
    categorical, texts = category_columns(X), _text_encoders(X, is_dense=False)
    columns = list(X.select_dtypes("number")) if hasattr(X, "columns") else []
    # A linear model would play a date's month against its trend, and fail at New Year. It has the season.
    months = {f"{name} (month)" for name in columns}
    numeric = [name for name in columns if name not in months]
    if not (categorical or texts) and numeric == columns:
        return numbers
    width = len(numeric) + sum(len(X[name].cat.categories) for name in categorical)
    categories = OneHotEncoder(
        handle_unknown="ignore", sparse_output=bool(texts) or _stays_sparse(len(X), width, X.size)
    )
    return ColumnTransformer(
        [("numbers", numbers, numeric), ("categories", categories, categorical), *texts], sparse_threshold=1
    )


def _table_for_trees(table: Any) -> Any:
    """The encoder of a table for trees. It puts the categories first, where `Boosting` expects them."""
    from sklearn.compose import ColumnTransformer

    return ColumnTransformer(
        [
            ("categories", FunctionTransformer(_category_codes), category_columns(table)),
            ("numbers", _scaler(FOR_TREES, table), list(table.select_dtypes("number"))),
            *_text_encoders(table, is_dense=True),
        ]
    )


def _text_encoders(table: Any, is_dense: bool) -> list[tuple[str, Any, str]]:
    if not (names := text_columns(table)):
        return []
    from mbmo.tasks.texts import TextEncoder

    return [(f"text {place}", TextEncoder(is_dense), name) for place, name in enumerate(names)]


def _numbers(X: Any) -> Array:
    return np.asarray(X.select_dtypes("number") if hasattr(X, "columns") else X)


def _category_codes(table: Any) -> Array:
    codes = np.column_stack([table[name].cat.codes for name in table])
    return np.where(codes < 0, np.nan, codes)


def _log_counts(X: Any) -> Any:
    counts = sparse.csr_matrix(X if sparse.issparse(X) else np.asarray(X), dtype=float, copy=True)
    counts.data = np.log1p(np.nan_to_num(counts.data).clip(0))
    return counts


def _stays_sparse(rows: int, width: int, filled: int) -> bool:
    small = rows * width <= SMALL_CELLS and width <= SMALL_WIDTH
    return filled < DENSE_SHARE * rows * width and not small
