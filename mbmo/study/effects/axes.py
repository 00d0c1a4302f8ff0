"""The lines through one configuration along which a single parameter changes, as far as trials have gone."""

from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array
from mbmo.space import Space

MAX_VALUES = 25  # the most points on one parameter's axis
SLICES = 60  # equal slices of a range, over which a variance is taken
EDGE = 0.15  # of a range: the gap that an initial design may leave at either end


@dataclass(frozen=True)
class Axis:
    points: Array  # (k, d), with each value of the parameter
    explored: Array  # (k, d): the same, but within the box of another branch's trials after a change to it
    evenly_spread: Array | None = None  # (l, d) over the range of an ordered parameter
    coverage: float = 1  # the share of that range that was tried


def axis_through(centre: Array, column: int, space: Space, tried: Array) -> Axis | None:
    """Vary one coordinate of the centre (d,) as far as the points (n, d) do, which come best first.

    A conditional parameter goes by the points that meet its condition in the same way as the centre, so that one
    learner's range does not stand for another's. It has no axis if it is inactive or was never varied.
    """
    names = list(space.parameters)
    name, (is_active,) = names[column], space.active(centre[None])
    parents = [names.index(parent) for parent in space.conditions.of[name]]
    alike = tried[(tried[:, parents] == centre[parents]).all(axis=1)]
    units, counts = np.unique(alike[:, column], return_counts=True)
    if not is_active[column] or len(units) < 2:
        return None

    def along(values: Array) -> Array:
        return np.where(
            np.arange(len(centre)) == column, space.parameters[name].snap(values)[:, None], centre
        )

    is_parent = any(name in condition for condition in space.conditions.of.values())
    if not (is_parent or space.categorical[column]):
        points = np.unique(along(np.linspace(units[0], units[-1], MAX_VALUES)), axis=0)
        low, high = units[0] if units[0] > EDGE else 0, units[-1] if units[-1] < 1 - EDGE else 1
        evenly_spread = along(low + (high - low) * (np.arange(SLICES) + 0.5) / SLICES)
        return Axis(points, points, evenly_spread, high - low)

    commonest = units[np.argsort(-counts, kind="stable")[: MAX_VALUES - 1]]
    points = along(np.union1d(commonest, centre[column]))
    explored = points.copy()
    for k in np.flatnonzero(points[:, column] != centre[column]) if is_parent else ():
        branch = alike[alike[:, column] == points[k, column]]
        # The parameters that become active get their values from the branch's best trial.
        points[k] = np.where(is_active, points[k], branch[0])
        explored[k] = np.where(space.categorical, points[k], points[k].clip(branch.min(0), branch.max(0)))
    return Axis(space.snap(points), space.snap(explored))
