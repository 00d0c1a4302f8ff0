"""Print median regrets and CPU seconds, and mbmo's regret over each peer's and over the best peer's.

python -m experiments.peers.report
"""

from statistics import geometric_mean, median
from typing import NamedTuple

from experiments.peers.bbob import BBOB
from experiments.peers.lookups import LOOKUPS
from experiments.peers.problems import AWKWARD, LARGE, REAL
from experiments.peers.run import store
from experiments.peers.tuners import TUNERS
from experiments.tables import print_table
from mbmo.benchmark import PROBLEMS

GROUPS = {"bbob-biobj": BBOB, "Real problems": REAL, "Test problems": PROBLEMS, "Awkward problems": AWKWARD}
GROUPS |= {"Tables of trainings": LOOKUPS, "Large problems": LARGE}
MIN_RATIO = 0.1  # so that no single large win decides a mean


class Medians(NamedTuple):
    regret: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.regret:.2g} ({self.cpu_seconds:.3g} s)"


def medians(problem):
    """By tuner. For the test problems, peers' results from another machine stand in where we have no runs."""
    found = {}
    for known in store("elsewhere").runs(problem=problem):
        peer = known["tuner"]
        name = peer.split()[-1] if peer.split()[-1] in TUNERS else peer
        found[name] = Medians(median(known["regrets"]), known["cpu_seconds"])
    for tuner in TUNERS:
        if runs := [run for run in store(tuner).runs(problem=problem) if "regret" in run]:
            found[tuner] = Medians(*(median(run[field] for run in runs) for field in Medians._fields))
    return found


def ratio(found, peers):
    return found["mbmo"].regret / min(found[peer].regret for peer in peers)


def mean_ratio(ratios):
    return f"{geometric_mean(max(each, MIN_RATIO) for each in ratios):.2f}"


def best_other(found):
    other = min(found.keys() - TUNERS.keys(), key=found.get, default=None)
    return f"{other.split()[0]} {found[other]}" if other else ""


def print_group(title, by_problem):
    """A mean against one peer is over the problems that this peer has run on."""
    peers = [tuner for tuner in TUNERS if tuner != "mbmo" and any(tuner in f for f in by_problem.values())]
    to_best = {problem: ratio(found, found.keys() - {"mbmo"}) for problem, found in by_problem.items()}
    rows = [
        [problem, *(found.get(t, "") for t in ["mbmo", *peers]), best_other(found), f"{to_best[problem]:.2f}"]
        for problem, found in by_problem.items()
    ]
    means = [mean_ratio(ratio(f, [peer]) for f in by_problem.values() if peer in f) for peer in peers]
    rows.append(["mean ratio", "", *means, "", f"**{mean_ratio(to_best.values())}**"])
    print_table(title, ["problem", "mbmo", *peers, "best other", "ratio to the best"], rows)


if __name__ == "__main__":
    for title, problems in GROUPS.items():
        print_group(title, {problem: medians(problem) for problem in problems})
