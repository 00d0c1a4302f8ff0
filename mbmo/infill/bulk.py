"""The default infill optimiser: a few large rounds of candidates, each scored in one call."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.errors import require_count
from mbmo.infill.roles import Score
from mbmo.pareto import nondominated
from mbmo.space import Space

PARENTS = 5  # candidates that each of the final rounds refines
FINAL_ROUNDS = 3  # the last rounds, which refine only the best candidates
WIDEST = 0.5  # the radius of mutations in the first round
FINEST = 0.02  # the radius of mutations in the last round
TO_A_BOUND = 0.15  # the chance that a mutation moves a coordinate to a bound
MAX_COORDINATES = 30  # the most coordinates that a Newton step changes
LEAPS = np.array([[0.25], [0.5], [0.75], [1], [1.5]])  # the multiples of a Newton step that are tried


@dataclass(frozen=True)
class BulkSearch:
    """The default infill optimiser, which scores a few large sets of candidates.

    The first set has random points, mutations of the best trials, and points on lines through them. Each later
    round is about a sixth as large. It has ever smaller changes to the best candidates, and Newton steps.
    A criterion has many local optima, so all but the last three rounds work on candidates that are far apart.

    Parameters
    ----------
    candidates : int, default=1600
        The size of the first set, at least 8.
    rounds : int, default=8
        The number of later rounds.
    """

    candidates: int = 1600
    rounds: int = 8

    def __post_init__(self) -> None:
        require_count("BulkSearch's candidates", self.candidates, minimum=8)
        require_count("BulkSearch's rounds", self.rounds, minimum=0)

    def lighter(self, share: float) -> Self:
        """A copy that does about this share of the work, for short trials and the later points of a batch."""
        # A Newton step takes two rounds, which only the lightest search goes without.
        rounds = min(self.rounds, max(1 + (share > 0.03), round(share**0.7 * self.rounds)))
        return replace(self, candidates=max(8, round(share * self.candidates)), rounds=rounds)

    @property
    def _third(self) -> int:
        """A third of a later round's candidates. They give precision, so a light search cuts them last."""
        return max(self.candidates // 20 + 1, min(self.candidates // 7, 21), 8)

    def search(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        """The best points (p, d) that it finds. The arguments are those of `InfillOptimizer.search`."""
        quarter = self.candidates // 4
        points = np.vstack(
            [
                _scattered(quarter, space, rng),
                _mutations(starts, 2 * quarter, WIDEST, space, rng),
                _lines(starts, quarter, space, rng),
            ]
        )
        scores = score(points)
        several, leaps = scores.shape[1] > 1, points[:0]
        for left, radius in zip(range(self.rounds)[::-1], _radii(self.rounds), strict=True):
            best = nondominated(-scores) if several else _parents(points, scores[:, 0], left, radius)
            points, scores = points[best], scores[best]
            third = self._third * scores.shape[1]
            stencil = _Stencil(points[0], radius / 6, space, rng) if left and not several else None
            mutations = _mutations(points, 2 * third, radius, space, rng)
            children = [
                leaps,
                mutations,
                _onwards(points, third, rng),
                stencil.points if stencil else points[:0],
            ]
            new = np.concatenate(children)
            points, scores = np.concatenate([points, new]), np.concatenate([scores, score(new)])
            if stencil:
                leaps = stencil.leaps(scores[0, 0], scores[-len(stencil.points) :, 0])
        return points[nondominated(-scores)]

    def probe(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        """Like `search`, but only among copies of the starts in which one coordinate is drawn afresh."""
        n = 2 * self.candidates // 3
        points = starts[rng.integers(len(starts), size=n)]
        points[np.arange(n), rng.integers(space.dimension, size=n)] = rng.uniform(-0.1, 1.1, n).clip(0, 1)
        return points[nondominated(-score(points))]


def _parents(points: Array, scores: Array, rounds_left: int, radius: float) -> Indices:
    """The rows to work on, best first. Early on they are over `radius` apart, and two drop out in each round."""
    ranked = np.argsort(-scores)
    if rounds_left < FINAL_ROUNDS:
        return ranked[:PARENTS]
    chosen, others = list(ranked[:2]), ranked[2:]
    while len(chosen) < 2 * rounds_left:
        last = chosen[0] if len(chosen) == 2 else chosen[-1]
        others = others[abs(points[others] - points[last]).max(axis=1) > radius]
        if not len(others):
            break
        chosen.append(others[0])
    return np.array(chosen)


def _radii(rounds: int) -> list[float]:
    """The mutation radius of each round, evenly spaced on a log scale. Few rounds leave out the ends."""
    shares = [(k + 0.5) / rounds if rounds < 4 else k / (rounds - 1) for k in range(rounds)]
    return [WIDEST * (FINEST / WIDEST) ** share for share in shares]


def _scattered(n: int, space: Space, rng: np.random.Generator) -> Array:
    """Random points, from the inside of the cube to its corners."""
    points = rng.random((n, space.dimension))
    at_a_bound = (rng.random(points.shape) < rng.random((n, 1))) & ~space.categorical
    return np.where(at_a_bound, points.round(), points)


def _onwards(ranked: Array, n: int, rng: np.random.Generator) -> Array:
    """Steps, in most coordinates, in the direction from a worse point to a better one."""
    better, worse = ranked[np.sort(rng.integers(len(ranked), size=(2, n)), axis=0)]
    steps = rng.random((n, 1)) * (better - worse) * (rng.random(better.shape) < 0.7)
    return np.asarray(ranked[rng.integers(len(ranked), size=n)] + steps).clip(0, 1)


def _mutations(parents: Array, n: int, radius: float, space: Space, rng: np.random.Generator) -> Array:
    """Steps of up to about `radius` in some coordinates, clipped to the bounds: optima often lie there."""
    points = parents[rng.integers(len(parents), size=n)]
    draws = rng.random(points.shape)
    moved = draws <= np.maximum(rng.random((n, 1)) ** 2, draws.min(axis=1, keepdims=True))
    steps = radius * 10 ** -rng.random((n, 1)) * rng.standard_normal(points.shape)
    steps = np.where(rng.random(points.shape) < TO_A_BOUND, np.sign(steps), steps)
    if space.categorical.any():  # categories have no neighbours, so they jump
        jumps = (rng.random(points.shape) - points) * (rng.random(points.shape) < 2 * radius)
        steps = np.where(space.categorical, jumps, steps)
    return np.asarray(points + moved * steps).clip(0, 1)


def _lines(parents: Array, n: int, space: Space, rng: np.random.Generator) -> Array:
    """Points between two parents, or a little beyond: Pareto sets tend to be connected."""
    first, second = parents[rng.integers(len(parents), size=(2, n))]
    along = rng.uniform(-0.25, 1.25, (n, 1))
    return np.asarray(first + np.where(space.categorical, along > 0.5, along) * (second - first)).clip(0, 1)


class _Stencil:
    """Newton's step for a score without gradients. Random changes rarely improve many coordinates at once.

    A small step up and down each coordinate gives a parabola along it.
    """

    def __init__(self, centre: Array, width: float, space: Space, rng: np.random.Generator) -> None:
        self._centre = centre
        columns = rng.permutation(space.dimension)[:MAX_COORDINATES]
        self._steps = np.zeros((len(columns), space.dimension))
        self._steps[np.arange(len(columns)), columns] = width * ~space.categorical[columns]
        self.points = (centre + np.concatenate([self._steps, -self._steps])).clip(0, 1)

    def leaps(self, at_centre: float, scores: Array) -> Array:
        """Points on the way to the parabolas' tops, and beyond."""
        up, down = scores.reshape(2, -1) - at_centre
        slope = (up - down) / 2
        # Where a parabola has no top nearby, the step is cut to four widths.
        lengths = slope / np.maximum(np.maximum(-up - down, abs(slope) / 4), 1e-300)
        return np.asarray(self._centre + LEAPS * (lengths @ self._steps)).clip(0, 1)
