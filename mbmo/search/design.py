"""Configurations that need no model: the initial design, and whatever is left of a space."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

import numpy as np

from mbmo.arrays import Array
from mbmo.search.earlier import Source
from mbmo.space import Allowed, Params, Space

RANDOM_TRIES = 100  # random draws before the space is searched in order for what is left of it
MAX_IN_ORDER = 300_000  # configurations to look at, if any number of them may be forbidden
# The share of the initial design that comes from earlier studies. The rest shows whether they can be trusted.
EARLIER_SHARE = 0.6


def space_filling(n: int, space: Space, allowed: Allowed | None, rng: np.random.Generator) -> Array:
    points = space.latin_hypercube(n, rng)
    return allowed.spread(points) if allowed else points


def initial(
    n: int, space: Space, allowed: Allowed | None, rng: np.random.Generator, sources: Sequence[Source]
) -> Array:
    """At least n points: the earlier studies' best ones, if there are any, and then space-filling ones."""
    if not sources:
        return space_filling(n, space, allowed, rng)
    wanted = int(np.ceil(EARLIER_SHARE * n))
    # Each study starts elsewhere in its list, or all would offer the same part of the front.
    each = [
        np.roll(source.best(space.latin_hypercube(wanted, rng)), -k, 0) for k, source in enumerate(sources)
    ]
    best = np.array([point for group in zip_longest(*each) for point in group if point is not None][:wanted])
    best = allowed.repaired(best) if allowed else best
    # Baselines take the place of the last points, so the space-filling ones must not all come last.
    filling = space_filling(max(n - len(best), 1), space, allowed, rng)
    mixed = [point for group in zip_longest(best, filling) for point in group if point is not None]
    return np.vstack([mixed, space_filling(n, space, allowed, rng)])  # which stand in for any repeats


def anything(
    n: int, space: Space, allowed: Allowed | None, rng: np.random.Generator, is_random: bool
) -> Iterator[Params]:
    """Candidates for n trials, with repeats. They run out only when the space has nothing else."""
    if allowed:
        for count in (n, RANDOM_TRIES):
            yield from map(space.decode, allowed.sample(count, rng))
        yield from map(space.decode, allowed.repaired(rng.random((10 * RANDOM_TRIES, space.dimension))))
        yield from map(
            space.check, filter(allowed.holds_for, islice(space.configurations(rng), MAX_IN_ORDER))
        )
        return
    if not is_random:
        yield from map(space.decode, space.latin_hypercube(n, rng))
    yield from map(space.decode, rng.random((n + RANDOM_TRIES, space.dimension)))
    yield from map(space.check, space.configurations(rng))
