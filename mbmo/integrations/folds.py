"""Cross-validation as an objective, which drops the remaining folds of a clearly beaten configuration."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags  # both are public

from mbmo.arrays import Array, Indices
from mbmo.integrations.distributions import SearchSpace
from mbmo.space import Params
from mbmo.workers import timed

CLEARLY = 3  # standard errors
RIVALS = "rivals of this trial"  # the key under which they travel with its parameters

Folds = dict[str, list[float]]  # a value for each fold, under scikit-learn's names


@dataclass(frozen=True)
class Rows:
    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.X,) if self.y is None else (self.X, self.y)

    def take(self, rows: Indices, columns: Indices | None) -> "Rows":
        """Parameters with a value for each row are cut too. `columns` is for a precomputed kernel."""

        def cut(value: Any) -> Any:
            return _safe_indexing(value, rows) if _length(value) == _length(self.X) else value

        X = cut(self.X) if columns is None else _safe_indexing(cut(self.X), columns, axis=1)
        fit, score = (
            {name: cut(v) for name, v in each.items()} for each in (self.fit_params, self.score_params)
        )
        return Rows(X, cut(self.y), fit, score)


@dataclass(frozen=True)
class CrossValidation:
    estimator: Any
    space: SearchSpace
    rows: Rows
    splits: list[tuple[Indices, Indices]]
    scorer: Callable[..., Any]  # gives a number, or a dict of them
    scorers: Sequence[str]
    times: Sequence[str]  # "fit_time" and "score_time", as far as they are objectives
    score_training: bool
    configuration: dict[str, Any] = field(default_factory=sklearn.get_config)

    def __call__(self, params: Params) -> dict[str, Any]:
        folds: Folds = {}
        estimate = None
        for number in range(len(self.splits)):
            if number and (estimate := self._if_beaten(folds, params.get(RIVALS, []))) is not None:
                break
            with sklearn.config_context(**self.configuration):
                for name, value in self._fold(params, number).items():
                    folds.setdefault(name, []).append(float(value))
        scores = self._scores(folds).mean(axis=1) if estimate is None else estimate
        times = {name: np.mean(folds[name]) for name in self.times}
        return dict(zip(self.scorers, scores, strict=True)) | times | {"folds": folds}

    def configured(self, params: Params) -> Any:
        return clone(self.estimator).set_params(**clone(self.space.settings(params), safe=False))

    def _fold(self, params: Params, number: int) -> dict[str, float]:
        model = self.configured(params)
        columns = self.splits[number][0] if get_tags(model).input_tags.pairwise else None
        training, test = (self.rows.take(rows, columns) for rows in self.splits[number])
        began = time.perf_counter()
        # The cost is the time of one fold, so a timeout may count only one towards it.
        with nullcontext() if number else timed():
            model.fit(*training.arguments, **training.fit_params)
        fitted = time.perf_counter()
        result = self._scored(model, test, "test")
        result |= {"fit_time": fitted - began, "score_time": time.perf_counter() - fitted}
        return result | (self._scored(model, training, "train") if self.score_training else {})

    def _scored(self, model: Any, rows: Rows, part: str) -> dict[str, float]:
        scores = self.scorer(model, *rows.arguments, **rows.score_params)
        named = scores if isinstance(scores, dict) else {"score": scores}
        if named.keys() != set(self.scorers):
            raise TypeError("a scorer must return one number; for several, give scoring a dict of scorers")
        return {f"{part}_{name}": score for name, score in named.items()}

    def _if_beaten(self, folds: Folds, rivals: list[Folds]) -> Array | None:
        """The mean scores to expect, if a rival is as fast and is clearly better by every scorer.

        Folds differ in difficulty, so the two are compared on the same ones. The noise of such a gap is taken
        to be no less than the rivals' own spread from fold to fold, which is known even after one.
        """
        scores = self._scores(folds)
        done = scores.shape[1]
        for rival in rivals:
            if all(np.mean(rival[name]) <= np.mean(folds[name]) for name in self.times):
                gaps = self._scores(rival)[:, :done] - scores
                spread = np.sqrt(np.mean([self._scores(each).var(axis=1, ddof=1) for each in rivals], axis=0))
                noise = np.maximum(spread, gaps.std(axis=1, ddof=done > 1))
                if ((gaps.mean(axis=1) > CLEARLY * noise / math.sqrt(done)) & (noise > 0)).all():
                    return np.asarray(self._scores(rival).mean(axis=1) - gaps.mean(axis=1))
        return None

    def _scores(self, folds: Folds) -> Array:
        """(scorers, folds)"""
        return np.array([folds[f"test_{name}"] for name in self.scorers])


def _length(value: Any) -> int | None:
    """The rows of an array, a table or a list."""
    return len(value) if isinstance(value, list | tuple) else next(iter(getattr(value, "shape", ())), None)
