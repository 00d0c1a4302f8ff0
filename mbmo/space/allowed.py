"""The part of a space that the user allows, of which a predicate tells one configuration at a time."""

import time
from collections.abc import Callable
from functools import cached_property

import numpy as np

from mbmo.arrays import Array, Mask
from mbmo.errors import InputError, require
from mbmo.space.conditions import Params
from mbmo.space.space import Space

Predicate = Callable[[Params], object]

ANCHORS = 128  # allowed points, which stand for the whole allowed region
DRAWS_AT_ONCE = 250
MAX_DRAWS = 10_000  # the most random draws for one sample
# The search for a first allowed point gives up at either of these limits.
MAX_FRUITLESS_DRAWS = 200_000
MAX_FRUITLESS_SECONDS = 3.0
MIN_FRUITLESS_DRAWS = 1000  # draws that are made however slow the predicate is
WALK_STEPS = 60  # of a random walk within the allowed region
BISECTIONS = 10  # of the way from a forbidden point to an anchor, in a repair
PROBES = 48  # allowed points, and as many forbidden ones, to find the parameters that matter


class Allowed:
    """The allowed region of a space. It tests, samples and repairs points by calling the user's predicate."""

    def __init__(self, space: Space, predicate: Predicate) -> None:
        require(callable(predicate), "allowed", "a function from the parameters to True or False", predicate)
        self._space, self._predicate = space, predicate
        self._anchors: Array = np.empty((0, space.dimension))
        self._probes: Array = self._anchors

    def __call__(self, points: Array) -> Mask:
        """Which of the points (n, d) are allowed. Coordinates beyond the parameters do not count."""
        legal = self._space.snap(points[:, : self._space.dimension])
        _, first, inverse = np.unique(self._space.keys(legal), return_index=True, return_inverse=True)
        return np.fromiter(map(self.holds_for, self._space.decode_all(legal[first])), dtype=bool)[inverse]

    def holds_for(self, params: Params) -> bool:
        try:
            verdict = self._predicate(dict(params))
            if not verdict or verdict == 1:
                return bool(verdict)
        except Exception as error:
            name = error.args[0] if isinstance(error, KeyError) and error.args else None
            inactive = isinstance(name, str) and name in self._space.parameters and name not in params
            hint = f"; {name!r} is inactive there, so use params.get({name!r})" if inactive else ""
            raise InputError(f"allowed raised {type(error).__name__}: {error} for {params}{hint}") from error
        # A number may be meant as a constraint's value, which would allow everything.
        raise InputError(f"allowed must return True or False; got {verdict!r} for {params}")

    def explore(self, known: Array, rng: np.random.Generator) -> None:
        """Find the anchors, which sampling and repairs need. The `known` points help if the region is tiny."""
        # The search likes bounds, so a predicate that fails at one should do so before any trial is paid for.
        probes = rng.uniform(-0.5, 1.5, (DRAWS_AT_ONCE, self._space.dimension)).clip(0, 1)
        self._probes, at_bounds = probes, probes[self(probes)]
        seeds = np.vstack([known[self(known)][-ANCHORS:], at_bounds])
        seeds = seeds if len(seeds) else self._first_hits(rng.spawn(1)[0])
        if len(found := self._drawn(ANCHORS, rng)) < ANCHORS:
            found = np.vstack([found, seeds])
            found = np.vstack([found, self._walked(found, ANCHORS, rng)])
        self._anchors = self._space.snap(found)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Allowed points (n, d): uniform ones, unless the region is too small to hit."""
        found = self._drawn(n, rng)
        return (
            found if len(found) == n else np.vstack([found, self._walked(self._anchors, n - len(found), rng)])
        )

    def spread(self, points: Array) -> Array:
        """A design (n, d) with each forbidden point replaced by the anchor that is farthest from the others."""
        points, kept = self._space.snap(points), self(points)
        features = self._space.features(self._anchors)
        gaps = _squared_distances(features, self._space.features(points[kept])).min(axis=1, initial=np.inf)
        for row in np.flatnonzero(~kept):
            points[row] = self._anchors[farthest := gaps.argmax()]
            gaps = np.minimum(gaps, _squared_distances(features, features[[farthest]])[:, 0])
        return points

    def repaired(self, points: Array) -> Array:
        """The points (n, d), each forbidden one moved to the boundary on its way to the nearest anchor.

        So a search slides along the boundary, where optima often lie, and wastes no candidate.
        """
        rows, d = np.flatnonzero(~self(points)), self._space.dimension
        if not len(rows):
            return points
        outer = points[rows, :d]
        distances = _squared_distances(self._relevant(outer), self._relevant(self._anchors))
        nearest = self._anchors[distances.argmin(axis=1)]
        inner = np.where(self._matters, nearest, outer)
        if not self._matters.all():
            inner = np.where(self(inner)[:, None], inner, nearest)
        for _ in range(BISECTIONS):
            middle = (inner + outer) / 2
            is_allowed = self(middle)[:, None]
            inner, outer = np.where(is_allowed, middle, inner), np.where(is_allowed, outer, middle)
        points = points.copy()
        points[rows, :d] = self._space.snap(inner)
        return points

    def _relevant(self, points: Array) -> Array:
        return self._space.features(np.where(self._matters, self._space.snap(points), self._anchors[0]))

    @cached_property
    def _matters(self) -> Mask:
        """The coordinates (d,) that were seen to change a verdict. Repairs leave the others alone, if they can."""
        points = np.vstack([self._anchors[:PROBES], self._probes[~self(self._probes)][:PROBES]])
        verdicts, columns = self(points), np.eye(self._space.dimension, dtype=bool)
        others = np.resize(self._probes[::-1], points.shape)
        matters = np.array([(self(np.where(column, others, points)) != verdicts).any() for column in columns])
        return matters if matters.any() else ~matters

    def _hits(self, draws: int, rng: np.random.Generator) -> Array:
        points = rng.random((draws, self._space.dimension))
        return points[self(points)]

    def _drawn(self, n: int, rng: np.random.Generator) -> Array:
        found, drawn = self._anchors[:0], 0
        while len(found) < n and drawn < MAX_DRAWS + n:
            draws = min(drawn + 2 * n, DRAWS_AT_ONCE)
            found, drawn = np.vstack([found, self._hits(draws, rng)]), drawn + draws
        return found[:n]

    def _first_hits(self, rng: np.random.Generator) -> Array:
        deadline, drawn = time.monotonic() + MAX_FRUITLESS_SECONDS, 0
        while drawn < MIN_FRUITLESS_DRAWS or (drawn < MAX_FRUITLESS_DRAWS and time.monotonic() < deadline):
            if len(found := self._hits(DRAWS_AT_ONCE, rng)):
                return found
            drawn += DRAWS_AT_ONCE
        raise InputError(
            f"allowed forbids all of {drawn:,} random configurations; "
            "if it does allow some, narrow the space or give one of them as `initial`"
        )

    def _walked(self, starts: Array, n: int, rng: np.random.Generator) -> Array:
        """The ends of n random walks within the region. A step changes two coordinates, which may go together."""
        points, rows = starts[rng.integers(len(starts), size=n)], np.arange(n)[:, None]
        for _ in range(WALK_STEPS):
            moved, columns = points.copy(), rng.integers(self._space.dimension, size=(n, 2))
            moved[rows, columns] += 10 ** -rng.uniform(0, 2, (n, 1)) * rng.standard_normal((n, 2))
            moved = 1 - abs(1 - moved % 2)  # reflected at the bounds
            points = np.where(self(moved)[:, None], moved, points)
        return points


def _squared_distances(a: Array, b: Array) -> Array:
    """The squared distances (len(a), len(b)). Using SciPy would make every worker import it."""
    return np.asarray((a**2).sum(axis=1)[:, None] - 2 * a @ b.T + (b**2).sum(axis=1))
