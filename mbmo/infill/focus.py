"""Focus search, the infill optimiser of mlrMBO."""

from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array
from mbmo.errors import require_count
from mbmo.infill.roles import Score
from mbmo.pareto import nondominated
from mbmo.space import Space


@dataclass(frozen=True)
class FocusSearch:
    """Scores a Latin hypercube of `points`, halves each numeric range around the best, and repeats.

    With several criteria, each round focuses on one of its non-dominated points at random.
    """

    points: int = 1000
    rounds: int = 3
    restarts: int = 3

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_count(f"FocusSearch's {name}", value)

    def search(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        winners, winning_scores = [], []
        for _ in range(self.restarts):
            low, high = np.zeros(space.dimension), np.ones(space.dimension)
            for _ in range(self.rounds):
                points = low + (high - low) * space.latin_hypercube(self.points, rng)
                scores = score(points)
                best = nondominated(-scores)
                winners.append(points[best])
                winning_scores.append(scores[best])
                centre = rng.choice(points[best])
                reach = np.where(space.categorical, 1, (high - low) / 4)
                low, high = np.maximum(low, centre - reach), np.minimum(high, centre + reach)
        return np.vstack(winners)[nondominated(-np.vstack(winning_scores))]
