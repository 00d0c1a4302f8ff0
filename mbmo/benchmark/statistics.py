"""Indicators of the runs' fronts, and tests between methods. Lower is better in all three indicators."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from itertools import count
from math import comb

import moocore
import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from mbmo.arrays import Array, spans
from mbmo.benchmark.protocol import BASELINES, Run
from mbmo.pareto import hypervolume, nondominated

INDICATORS = ("hypervolume", "r2", "epsilon")
REFERENCE = 2.1  # of the hypervolume, in objectives that are scaled to [1, 2]
WEIGHT_VECTORS = 1000  # the least number that the R2 indicator averages over
SIGNIFICANCE = 0.05


def indicators(fronts: Mapping[Run, Array]) -> pd.DataFrame:
    """A row per run. A problem's reference set is the front of all its runs, scaled to span [1, 2]."""
    rows = []
    for problem in dict.fromkeys(run.problem for run in fronts):
        runs = [run for run in fronts if run.problem == problem]
        union = np.vstack([fronts[run] for run in runs])
        best = union[nondominated(union)]
        ideal, extent = best.min(axis=0), spans(best)
        best, reference = 1 + (best - ideal) / extent, np.full(len(ideal), REFERENCE)
        most = hypervolume(best, reference)
        for run in runs:
            front = 1 + (fronts[run] - ideal) / extent
            values = (
                most - hypervolume(front, reference),
                r2(front),
                moocore.epsilon_additive(front, ref=best),
            )
            rows.append(asdict(run) | dict(zip(INDICATORS, values, strict=True)))
    return pd.DataFrame(rows)


def r2(front: Array) -> float:
    """The mean, over evenly spread weights w, of min over y of maxⱼ wⱼ(yⱼ − 1)."""
    return float((_weights(front.shape[1])[:, None] * (front - 1)).max(axis=2).min(axis=1).mean())


def tests(table: pd.DataFrame) -> pd.DataFrame:
    """Wilcoxon's signed-rank tests, paired by replication: against each baseline, and against batches of one."""
    rows = []
    for problem, runs in table.groupby("problem", sort=False):
        results = {
            key: group.set_index("replication")
            for key, group in runs.groupby(["method", "points"], sort=False)
        }
        for (method, points), ours in results.items():
            rivals = {name: (name, 1) for name in BASELINES} | (
                {"one point": (method, 1)} if points > 1 else {}
            )
            for against, rival in rivals.items():
                if method not in BASELINES and rival in results:
                    pair = {"problem": problem, "method": method, "points": points, "against": against}
                    rows += [
                        pair | {"indicator": i} | _compare(ours[i] - results[rival][i]) for i in INDICATORS
                    ]
    return pd.DataFrame(rows, columns=["problem", "method", "points", "against", "indicator", "p", "verdict"])


def _compare(differences: pd.Series) -> dict[str, object]:
    if not differences.any():
        return {"p": 1.0, "verdict": "tie"}
    better, worse = (wilcoxon(differences, alternative=side).pvalue for side in ("less", "greater"))
    p = min(1.0, 2 * min(better, worse))
    return {"p": p, "verdict": "tie" if p >= SIGNIFICANCE else "better" if better < worse else "worse"}


@cache
def _weights(objectives: int) -> Array:
    from pymoo.util.ref_dirs import get_reference_directions

    steps = next(s for s in count(1) if comb(s + objectives - 1, s) >= WEIGHT_VECTORS)
    return np.asarray(get_reference_directions("das-dennis", objectives, n_partitions=steps))
