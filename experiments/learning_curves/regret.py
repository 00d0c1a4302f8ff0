"""The two regrets of a run, in which every paid epoch is a result.

error: the best error so far, less the best known.
front: 1 − HV / HV* for error and log seconds, scaled so that the best known front spans [0, 1], with the
reference point 1.1. HV* is that of the whole front, as a run can pay for thousands of epochs.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from mbmo.pareto import hypervolume

BEST_KNOWN = Path(__file__).parent / "results" / "best_known.json"
MODES = ("error", "front")
SHARES = (0.1, 0.25, 1.0)  # of the budget
REFERENCE = 1.1


@cache
def best_known(task):
    return json.loads(BEST_KNOWN.read_text())[task]


def scaled_hypervolume(values, ideal, nadir):
    return hypervolume((values - ideal) / np.subtract(nadir, ideal), np.full(2, REFERENCE))


def lowest_errors(paid, budget):
    """After each of SHARES. `paid` has rows of (clock, error, seconds)."""
    clock, errors, _ = np.reshape(paid, (-1, 3)).T
    return [float(np.nanmin(errors[clock <= share * budget], initial=np.inf)) for share in SHARES]


def regrets(paid, known):
    """For each mode, the regret after each of SHARES. `paid` has rows of (clock, error, seconds)."""
    clock, errors, seconds = np.reshape(paid, (-1, 3)).T
    values = np.column_stack([errors, np.log(seconds)])
    so_far = [values[clock <= share * known["budget"]] for share in SHARES]
    volumes = [scaled_hypervolume(each, known["ideal"], known["nadir"]) for each in so_far]
    return {
        "error": [float(each[:, 0].min(initial=1) - known["ideal"][0]) for each in so_far],
        "front": [1 - volume / known["hypervolume"] for volume in volumes],
    }
