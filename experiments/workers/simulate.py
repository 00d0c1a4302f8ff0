"""Hundreds of slots on a virtual clock, which the real proposals advance by their CPU time.

python -m experiments.workers.simulate

As in `mbmo.tune`, the driver records what has ended, and then proposes for the free slots together. The time of
dispatch is a constant. The first trials are space-filling, and end at the pace of a steady run. The measurement
is of the second half of the proposals that follow. There is a time budget, which lasts for twice as many.
"""

import heapq
from pathlib import Path

import numpy as np

import mbmo
from experiments.store import RunStore
from experiments.tables import markdown_frame
from experiments.workers.speed import OBJECTIVES, SPACE, zdt1
from mbmo.tuning.loop import MAX_AT_ONCE

STORE = RunStore(Path(__file__).parent / "results/simulate.jsonl")
DISPATCH = 0.005  # the driver's seconds for the journal and for dask, per trial
CASES = [(512, 10, 1200)]  # slots, mean seconds of a trial, and proposals


def speed_up(slots, mean_seconds, proposals):
    """The mean number of busy slots, and the driver's seconds per trial."""
    rng, study = np.random.default_rng(0), mbmo.Study(SPACE, OBJECTIVES, seed=0)
    budget = mean_seconds * (1 + 2 * proposals / slots)
    first = study.ask(slots, seconds_left=budget)
    running = sorted((mean_seconds * rng.random(), trial.number) for trial in first)
    clock, spans, driver_seconds = running[0][0], [(0, end) for end, _ in running], []
    while len(driver_seconds) < proposals:
        with mbmo.timed() as work:
            while running and running[0][0] <= clock:
                trial = study.trials[heapq.heappop(running)[1]]
                study.tell(trial, zdt1(trial.params))
            trials = study.ask(min(slots - len(running), MAX_AT_ONCE), seconds_left=max(budget - clock, 1))
        clock += work.seconds + DISPATCH * len(trials)
        for trial in trials:
            spans.append((clock, clock + mean_seconds * rng.uniform(0.2, 1.8)))
            driver_seconds.append(work.seconds / len(trials) + DISPATCH)
            heapq.heappush(running, (spans[-1][1], trial.number))
        if len(running) == slots:
            clock = max(clock, running[0][0])
    start = spans[slots + proposals // 2][0]
    busy = np.diff(np.clip(spans, start, clock)).sum() / (clock - start)
    return {
        "busy slots": round(busy, 1),
        "driver's ms": round(1000 * np.mean(driver_seconds[proposals // 2 :])),
    }


if __name__ == "__main__":
    for slots, mean_seconds, proposals in CASES:
        STORE.replace(
            {"slots": slots, "mean trial seconds": mean_seconds}, speed_up(slots, mean_seconds, proposals)
        )
    print(markdown_frame(STORE.frame()))
