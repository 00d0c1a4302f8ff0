"""Columns that must not become features."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)($|[\W_])|[a-z](Id|ID)$")
MANY_IDS = 100


def unfit(name: str, values: Any, classes: NDArray[np.intp], dates: bool) -> str | None:
    """Why the column is left out, if it is. `classes` has each row's class number."""
    categorical = isinstance(values, pd.Categorical)
    known = np.asarray(values != "") if categorical else ~np.isnan(values)
    codes, kinds = pd.factorize(values[known])
    if not len(codes):
        return "empty"
    if len(kinds) == 1 and known.all():
        return "one value throughout"
    if len(codes) > len(known) / 2 and _one_to_one(codes, classes[known]):
        return "a copy of the target"
    if categorical and len(kinds) > max(len(codes) / 2, 10):
        return "an identifier or free text"
    whole = not (categorical or dates) and not (kinds % 1).any()
    if (categorical or whole) and _ID_NAME.search(name) and len(kinds) > min(MANY_IDS, len(codes) / 2):
        return "an identifier" if len(kinds) == len(codes) else "an identifier, perhaps meant for --groups"
    if whole and len(kinds) == len(known) and _counts_rows(kinds):
        return "an identifier"
    return None


def _one_to_one(codes: NDArray[np.intp], classes: NDArray[np.intp]) -> bool:
    count = int(codes.max()) + 1
    return 1 < count == len(pd.unique(classes)) == len(pd.unique(classes * count + codes))


def _counts_rows(numbers: NDArray[np.float64]) -> bool:
    """Whether distinct whole numbers lie so close that measurements would have repeated.

    Among n draws from a range of r, about n² / 2r pairs are equal.
    """
    span = np.ptp(numbers) + 1
    return bool(span == len(numbers) or len(numbers) ** 2 / (2 * span) > 10)
