"""The smallest set of solvers that loses little of their common front.

After Horn et al., "Multi-objective selection of algorithm portfolios".
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import moocore
import numpy as np

from mbmo.arrays import Array, Mask, unit_scaled
from mbmo.errors import InputError, is_number, listing, require
from mbmo.pareto.attainment import REFERENCE, Fronts
from mbmo.pareto.division import Segment, divide
from mbmo.pareto.indicators import epsilon_gain
from mbmo.pareto.scalarisation import tchebycheff
from mbmo.pareto.volumes import hypervolume

MAX_CANDIDATES = 12  # all of their 4,095 subsets are tried

# What a scaled surface lacks against the whole one.
GAPS: dict[str, Callable[[Array, Array], float]] = {
    "hypervolume": lambda part, whole: hypervolume(whole, REFERENCE) - hypervolume(part, REFERENCE),
    "epsilon": lambda part, whole: epsilon_gain(whole, part).max(),
    "r2": lambda part, whole: moocore.r2_exact(part, ref=[0, 0]) - moocore.r2_exact(whole, ref=[0, 0]),
}


@dataclass(frozen=True)
class Subset:
    """A set of solvers that was considered for a `Portfolio`.

    Attributes
    ----------
    solvers : tuple of str
        Their names.
    gap : float
        What their front lacks against that of all solvers that were not dropped, as a mean over the data sets.
    """

    solvers: tuple[str, ...]
    gap: float


@dataclass(frozen=True)
class DatasetResult:
    """A `Portfolio` on one data set.

    Attributes
    ----------
    replications : int
        The number of replications that were used.
    on_joint_front : dict
        For each solver, the number of replications in which it has a point on the common front.
    segments : list of Segment
        Which of the portfolio's solvers to use where, by rising error.
    """

    replications: int
    on_joint_front: dict[str, int]
    segments: list[Segment]


@dataclass(frozen=True)
class Portfolio:
    """The result of `portfolio`.

    Attributes
    ----------
    solvers : tuple of str
        The chosen solvers, from the accurate end of the front to the fast end.
    gap : float
        What their front lacks against that of all solvers that were not dropped, as a mean over the data sets.
    indicator : str
        The indicator that measured the gaps.
    dropped : tuple of str
        The solvers that were on the common front too seldom to be considered.
    best_by_size : list of Subset
        The subset with the smallest gap for each number of solvers, from one up.
    datasets : dict
        The `DatasetResult` of each data set, by name.
    objectives : tuple of str
        The table's columns that the segments' `error` and `time` are from.
    notes : tuple of str
        What was assumed about the table, or left out of it.
    """

    solvers: tuple[str, ...]
    gap: float
    indicator: str
    dropped: tuple[str, ...]
    best_by_size: list[Subset]
    datasets: dict[str, DatasetResult]
    objectives: tuple[str, str] = ("error", "time")
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Convert the result for JSON.

        Returns
        -------
        dict
            The attributes by name, with `solvers` under the key `"portfolio"`.
        """
        fields = asdict(self)
        return {"portfolio": list(fields.pop("solvers")), **fields}


def choose_portfolio(
    datasets: Mapping[str, Fronts], indicator: str, size_weight: float, complexity: float
) -> Portfolio:
    """Drop the dominated solvers, weigh each subset's size against its gap, and divide the best one's front."""
    require(indicator in GAPS, "the indicator", f"one of {listing(GAPS)}", indicator)
    for name, value in (("the size weight", size_weight), ("the complexity", complexity)):
        require(is_number(value) and 0 <= value <= 1, name, "a number from 0 to 1", value)

    solvers = sorted({str(solver) for fronts in datasets.values() for solver in fronts.solver})
    counts = {name: {s: fronts.times_on_joint_front(s) for s in solvers} for name, fronts in datasets.items()}
    often = [_often(list(counts[name].values()), fronts.replications) for name, fronts in datasets.items()]
    kept = _often(np.sum(often, axis=0), len(datasets))
    candidates = [solver for solver, keep in zip(solvers, kept, strict=True) if keep]

    subsets = _subsets(list(datasets.values()), candidates, indicator)
    chosen = _best_compromise(subsets, size_weight)
    results = {
        name: DatasetResult(fronts.replications, counts[name], divide(fronts, chosen.solvers, complexity))
        for name, fronts in datasets.items()
    }
    return Portfolio(
        solvers=tuple(sorted(chosen.solvers, key=lambda solver: _mean_place(solver, results))),
        gap=chosen.gap,
        indicator=indicator,
        dropped=tuple(solver for solver in solvers if solver not in candidates),
        best_by_size=[
            min((subset for subset in subsets if len(subset.solvers) == size), key=lambda subset: subset.gap)
            for size in range(1, len(candidates) + 1)
        ],
        datasets=results,
    )


def _often(counts: Sequence[int], total: int) -> Mask:
    """Which counts are at least half of the total. If none is, the largest: some solver has to stay."""
    return np.asarray(counts) >= min(total / 2, max(counts))


def _subsets(datasets: Sequence[Fronts], candidates: Sequence[str], indicator: str) -> list[Subset]:
    """Every non-empty subset, the smaller first."""
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(
            f"{len(candidates)} solvers are often on the joint front; the limit is {MAX_CANDIDATES}, since "
            f"every subset of them is tried. Leave out the rows of some of {listing(candidates)}"
        )

    def surface(fronts: Fronts, solvers: Sequence[str]) -> Array:
        """The surface includes the reference point, so that attaining nothing has a finite gap."""
        return np.vstack([fronts.scaled(fronts.median_surface(solvers)), REFERENCE])

    wholes = [(fronts, surface(fronts, candidates)) for fronts in datasets]

    def gap(solvers: Sequence[str]) -> float:
        return float(np.mean([GAPS[indicator](surface(fronts, solvers), whole) for fronts, whole in wholes]))

    sizes = range(1, len(candidates) + 1)
    return [Subset(solvers, gap(solvers)) for size in sizes for solvers in combinations(candidates, size)]


def _best_compromise(subsets: Sequence[Subset], size_weight: float) -> Subset:
    costs = np.array([(len(subset.solvers), subset.gap) for subset in subsets])
    scaled = unit_scaled(costs)
    norms = tchebycheff(scaled, np.array([size_weight, 1 - size_weight]))
    return subsets[int(np.lexsort((scaled[:, 1], norms))[0])]  # in a tie, the smaller gap


def _mean_place(solver: str, results: Mapping[str, DatasetResult]) -> float:
    """The mean position of the solver's first segment. On a data set where it has none, it comes last."""
    orders = [[segment.solver for segment in result.segments] for result in results.values()]
    return float(np.mean([[*order, solver].index(solver) for order in orders]))
