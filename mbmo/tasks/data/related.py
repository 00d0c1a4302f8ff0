"""Subjects and times, which make rows depend on each other, so that a random split would flatter a model."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from mbmo.arrays import Array, Indices
from mbmo.tasks.data.columns import Column, spread
from mbmo.tasks.data.dataset import Dataset, first_few
from mbmo.tasks.data.inference import FEW_VALUES, ID_NAME, SUBJECT_NAME, TIME_NAME, are_codes
from mbmo.tasks.data.schema import Schema
from mbmo.tasks.data.spelling import words

MAX_PAIRS = 4000  # pairs of rows that a check for subjects or times looks at
MAX_TIMES = 3  # columns that are tried as the time
MIN_CORRELATION = 0.15  # of neighbours' errors. Below it, a random split hides at most about 8% of the RMSE
# A date of birth is an age, and says nothing about when a row arose.
_BIRTH = re.compile(r"birth|\bborn\b|\bdob\b")


def group_numbers(column: Column) -> Indices:
    """Each row's group number. A row that names no group is a group of its own."""
    return np.where(column.missing, len(column.spellings) + np.arange(len(column.codes)), column.codes)


def as_times(values: Any) -> Array:
    """The values as times to split by. A row without a time counts as early, so that it is trained on."""
    return np.where(np.isnan(values), -np.inf, values).astype(float)


def possible_subjects(schema: Schema) -> list[str]:
    """The columns that may name a row's subject, such as a patient.

    A subject that the user has dropped still makes its rows alike, so it is included. Columns that mbmo itself has
    ignored are not: they have a remark.
    """
    unused = [name for name in schema.named("identifier", "ignored") if not schema.fields[name].remark]
    return [*unused, *schema.named("category", "text", "number")]


def is_named_subject(column: Column) -> bool:
    """Whether the column has repeated values under a name such as patient_id.

    Unless the name says that they are ids, the values must be codes: a "subject" in words may be a topic.
    """
    if not (match := SUBJECT_NAME.fullmatch(words(column.name))):
        return False
    repeats = FEW_VALUES / 2 < len(column.spellings) < np.count_nonzero(~column.missing)
    return bool(repeats and (match["number"] or are_codes(column)))


def acts_as_subject(column: Column, dataset: Dataset) -> bool:
    """Whether rows with the same value in this column share their label, and also agree in another feature.

    For a column that is named like an id, either sign is enough.
    """
    is_id = bool(ID_NAME.search(words(column.name)))
    numbers = None if is_id else column.plain
    # A measurement may well settle the label, so unnamed numbers must count blocks of rows.
    if numbers is not None and not (numbers[0] in (0, 1) and set(np.diff(numbers[:MAX_PAIRS])) == {0, 1}):
        return False
    if len(column.spellings) <= FEW_VALUES * (1 if is_id else 2):
        return False
    pairs = _neighbours(groups := group_numbers(column)[: 25 * MAX_PAIRS])
    pairs = spread(pairs[groups[pairs[:, 0]] == groups[pairs[:, 1]]], MAX_PAIRS)
    has_one_label = _agreement(dataset.labels, pairs, dataset.is_regression) > 0.9
    if numbers is not None or has_one_label == is_id:
        return has_one_label
    others = (
        each for name, each in dataset.features.items() if dataset.sources.get(name, name) != column.name
    )
    return any(_agreement(np.asarray(values), pairs, values.dtype.kind == "f") > 0.5 for values in others)


def _agreement(values: NDArray[Any], pairs: Indices, is_ordered: bool) -> float:
    """1 if the rows of each pair have equal values, and 0 if they are as far apart as any two rows."""
    codes = pd.factorize(values[pairs.ravel()].astype(float if is_ordered else object), sort=is_ordered)[0]
    first, second = codes.reshape(-1, 2).T
    paired, random = (abs(first - other) for other in (second, np.random.default_rng(0).permutation(second)))
    if not is_ordered:
        paired, random = paired > 0, random > 0
    # Few pairs agree by luck, and so does a column that nearly always has one value.
    return float(1 - paired.sum() / random.sum()) if np.count_nonzero(random) >= FEW_VALUES else 0.0


def _neighbours(keys: NDArray[Any]) -> Indices:
    """Pairs (n - 1, 2) of rows that are adjacent by key. Ties are shuffled, as a file may be sorted by label."""
    order = np.random.default_rng(0).permutation(len(keys))
    order = order[keys[order].argsort(kind="stable")]
    return np.column_stack([order[:-1], order[1:]])


def time_of(dataset: Dataset, schema: Schema, test: Path | None) -> tuple[str | None, str]:
    """The column to split by time on, if any, and the reason.

    With a test file, the split is by time if that file's rows are later. Without one, it is if neighbours in time
    share their errors.
    """
    X = dataset.features
    counters = [
        name for name in schema.named("number") if TIME_NAME.search(words(name)) and _is_even(X[name])
    ]
    names = [name for name in schema.named("date") + counters if not _BIRTH.search(words(name))]
    if not names:
        return None, "since no column is a subject or a time"
    tested = schema.held_out(test, dataset).features if test else None
    for name in sorted(names, key=lambda name: -X[name].nunique())[:MAX_TIMES]:
        if not _can_split(times := as_times(X[name]), dataset):
            continue
        if tested is not None and tested[name].median() > times.max():
            return name, "since the test file's rows are later"
        if tested is None and (shared := shared_error(times, dataset)) > MIN_CORRELATION:
            return name, f"since neighbours in time share their errors (correlation {shared:.2f})"
    finding = "the test file's rows are not later" if test else "no errors are shared over time"
    return None, f"since {finding} ({first_few(map(repr, names))})"


def _is_even(numbers: Any) -> bool:
    """Whether the numbers are evenly spaced, as days or years are if each has a row."""
    steps = np.unique(np.diff(np.sort(numbers)))
    return len(steps) == 1 and steps[0] > 0


def _can_split(times: Array, dataset: Dataset) -> bool:
    """Whether early, middle and late rows can be told apart, with every group on one side."""
    if dataset.groups is not None:
        times = pd.Series(times).groupby(dataset.groups).transform("min").to_numpy()
    marks = np.quantile(times, [0.5, 0.7, 0.85], method="lower")
    is_learnable = len(np.unique(dataset.labels[times <= marks[0]])) > 1
    return is_learnable and -np.inf < marks[0] < marks[1] < marks[2]


def shared_error(times: Array, dataset: Dataset) -> float:
    """The correlation of neighbours' errors, for a small forest that is fitted to the earlier half of the rows.

    It is 0 if chance explains it. The errors are not centred, since a drift is an error that all share.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    pairs = _neighbours(times)
    earlier, pairs = spread(pairs[: len(pairs) // 2, 0], MAX_PAIRS), pairs[len(pairs) // 2 + 1 :]
    if (together := dataset.inseparable()) is not None:
        pairs = pairs[together[pairs[:, 0]] != together[pairs[:, 1]]]
    if len(pairs := spread(pairs, MAX_PAIRS)) < FEW_VALUES:
        return 0.0
    rows = np.r_[earlier, pairs.ravel()]
    table = dataset.features.iloc[rows].select_dtypes(exclude=object)
    X = np.column_stack([rankdata(getattr(x.array, "codes", x), nan_policy="omit") for _, x in table.items()])
    labels = dataset.labels[rows]
    commonest = (
        () if dataset.is_regression else pd.Series(labels.astype(object)).value_counts().index[:FEW_VALUES]
    )
    y = np.column_stack([labels == label for label in commonest] or [rankdata(labels)]).astype(float)
    forest = ExtraTreesRegressor(10, min_samples_leaf=3, max_features=min(X.shape[1], 30), random_state=0)
    forest.fit(X[: len(earlier)], y[: len(earlier)].squeeze())
    errors = y[len(earlier) :] - forest.predict(X[len(earlier) :]).reshape(-1, y.shape[1])
    products = (errors[::2] * errors[1::2]).sum(axis=1)
    is_significant = products.sum() > 3 * np.sqrt(products @ products)
    return float(2 * products.sum() / np.square(errors).sum()) if is_significant else 0.0
