"""The two roles of this layer."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from mbmo.arrays import Array
from mbmo.infill.front import Front
from mbmo.space import Space
from mbmo.surrogates import Distribution

Predictions = Sequence[Distribution]  # one per objective, each for the same k candidates
Score = Callable[[Array], Array]  # points (k, d) → finite scores (k, c) on c criteria, higher is better


class Criterion(Protocol):
    def score(self, predictions: Predictions, front: Front) -> Array:
        """What each candidate is worth (k,): higher is better."""


class InfillOptimizer(Protocol):
    def search(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        """The points (p, d) of the unit cube whose scores no other beats: the best one, for one criterion.

        `starts` (s, d) are the best trials so far. `score` moves any point to the nearest legal one first.
        """
