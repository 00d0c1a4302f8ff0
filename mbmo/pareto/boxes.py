"""The region that a front does not dominate, as disjoint boxes.

The hypervolume that a point y adds is Σ_boxes Πⱼ (ψⱼ(upperⱼ) − ψⱼ(lowerⱼ)) with ψⱼ(t) = max(t − yⱼ, 0).
For a random point with independent coordinates, the expectation of each ψⱼ gives the expected gain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mbmo.arrays import Array, Indices

# The count of boxes explodes with the objectives. Beyond this many, a weighted sample of them stands for all,
# which keeps a criterion quick.
MAX_BOXES = 500


@dataclass(frozen=True)
class Boxes:
    lower: Array  # (b, m), −∞ where the box is open
    upper: Array  # (b, m)
    weights: Array  # (b,), 1 until the boxes are sampled
    floor: Array  # (m,), where open boxes end when their volumes are compared

    @classmethod
    def below(cls, front: Array, reference: Array, rng: np.random.Generator) -> Self:
        """The region below the reference point (m,) that the non-dominated front (p, m) does not dominate."""
        front = front[(front < reference).all(axis=1)]
        front = front[front[:, 0].argsort()]
        ideal = np.vstack([front, reference - 1e-9]).min(axis=0)
        floor = ideal - 0.1 * (reference - ideal)
        if len(reference) == 2:  # a staircase
            left = np.r_[-np.inf, front[:, 0]]
            upper = np.column_stack([np.r_[front[:, 0], reference[0]], np.r_[reference[1], front[:, 1]]])
            lower = np.column_stack([left, np.full_like(left, -np.inf)])
            return cls(lower, upper, np.ones(len(left)), floor)._sampled(rng)
        boxes = cls(np.full((1, len(reference)), -np.inf), reference[None], np.ones(1), floor)
        for point in front:
            boxes = boxes.without(point, rng)
        return boxes

    def without(self, point: Array, rng: np.random.Generator) -> Self:
        """Cut away what the point (m,) dominates."""
        cut = (point < self.upper).all(axis=1)
        lower, upper, weights = self.lower[cut], self.upper[cut], self.weights[cut]
        # Piece j of a cut box is better than the point in objective j, and in none before it.
        box, j = np.nonzero(lower < point)
        objectives = np.arange(len(point))
        piece_lower = np.where(objectives < j[:, None], np.maximum(lower[box], point), lower[box])
        piece_upper = np.where(objectives == j[:, None], point, upper[box])
        return type(self)(
            np.concatenate([self.lower[~cut], piece_lower]),
            np.concatenate([self.upper[~cut], piece_upper]),
            np.concatenate([self.weights[~cut], weights[box]]),
            self.floor,
        )._sampled(rng)

    def above(self, minimum: Array | float) -> Self:
        """Cut away what is better than `minimum` (m,) in any objective."""
        lower = np.maximum(self.lower, minimum)
        kept = (lower < self.upper).all(axis=1)
        return type(self)(lower[kept], self.upper[kept], self.weights[kept], self.floor)

    def gain(self, improvement: Callable[[int, Array], Array]) -> Array:
        """The hypervolume (k,) that each of k candidates adds, given improvement(j, t) = ψⱼ(t) as (len(t), k)."""
        volumes = None
        for j, (edges, lower, upper) in enumerate(self._grid):
            psi = improvement(j, edges)
            sides = psi[upper]
            if (closed := lower >= 0).any():  # ψ(−∞) = 0
                sides -= psi[lower] * closed[:, None]
            volumes = sides if volumes is None else np.multiply(volumes, sides, out=volumes)
        assert volumes is not None
        return self.weights @ volumes

    def gain_of(self, candidates: Array) -> Array:
        """The hypervolume (k,) that each of candidates (k, m) adds."""
        return self.gain(lambda j, edges: np.maximum(edges[:, None] - candidates[:, j], 0))

    @cached_property
    def _grid(self) -> list[tuple[Array, Indices, Indices]]:
        """Each objective's distinct finite edges, and each box's indices into them: boxes share most edges."""
        grid = []
        for lower, upper in zip(self.lower.T, self.upper.T, strict=True):
            edges = np.unique(np.concatenate([lower[lower > -np.inf], upper]))
            grid.append((edges, edges.searchsorted(lower, "right") - 1, edges.searchsorted(upper)))
        return grid

    def _sampled(self, rng: np.random.Generator) -> Self:
        """Priority sampling by volume (Duffield, Lund and Thorup): every sum over the boxes stays unbiased."""
        if len(self.weights) <= MAX_BOXES:
            return self
        sides = self.upper - np.maximum(self.lower, self.floor)
        sizes = self.weights * np.maximum(sides, 1e-9).prod(axis=1)
        priorities = sizes / (1 - rng.random(len(sizes)))
        count = MAX_BOXES * 4 // 5  # with room to spare, so that not every cut samples again
        order = np.argpartition(-priorities, count)
        kept, threshold = order[:count], priorities[order[count]]
        weights = self.weights[kept] * np.maximum(1, threshold / sizes[kept])
        return type(self)(self.lower[kept], self.upper[kept], weights, self.floor)
