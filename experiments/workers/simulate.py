"""Up to 1,000 slots on a virtual clock, which the real proposals advance by their CPU time.

python experiments/workers/simulate.py

As in `mbmo.tune`, the driver records what has ended, and then proposes for the free slots together. The time of
dispatch is a constant. The run starts from 100 results, and is measured once every slot has had a trial.
"""

import heapq
import json
from pathlib import Path

import numpy as np
from speed import OBJECTIVES, SPACE, zdt1

import mbmo
from mbmo.tuning.loop import MOST_AT_ONCE

RESULTS = Path(__file__).parent / "results/simulate.json"
DISPATCH = 0.01  # seconds of the driver per trial: about what one takes through dask
MEASURED_TRIALS = 300


def speed_up(slots, mean_seconds):
    """The mean number of busy slots, and the driver's seconds per trial."""
    rng = np.random.default_rng(0)
    study = mbmo.Study(SPACE, OBJECTIVES, seed=0)
    for point in rng.random((100, len(SPACE))):
        params = dict(zip(SPACE, point, strict=True))
        study.add(params, zdt1(params))
    clock, running, spans, driver_seconds = 0.0, [], [], []
    while len(spans) < slots + max(MEASURED_TRIALS, slots):
        with mbmo.timed() as work:
            while running and running[0][0] <= clock:
                trial = study.trials[heapq.heappop(running)[1]]
                study.tell(trial, zdt1(trial.params))
            trials = study.ask(min(slots - len(running), MOST_AT_ONCE))
        clock += work.seconds + DISPATCH * len(trials)
        for trial in trials:
            spans.append((clock, clock + mean_seconds * rng.uniform(0.2, 1.8)))
            driver_seconds.append(work.seconds / len(trials) + DISPATCH)
            heapq.heappush(running, (spans[-1][1], trial.number))
        if len(running) == slots:
            clock = max(clock, running[0][0])
    start = spans[slots - 1][0]
    busy = np.diff(np.clip(spans, start, clock)).sum() / (clock - start)
    return {
        "busy slots": round(busy, 1),
        "driver's ms per trial": round(1000 * np.mean(driver_seconds[slots:])),
    }


if __name__ == "__main__":
    rows = []
    for slots, mean_seconds in [(16, 5), (64, 5), (250, 5), (1000, 5), (250, 60), (1000, 60), (1000, 600)]:
        rows.append({"slots": slots, "mean trial seconds": mean_seconds, **speed_up(slots, mean_seconds)})
        print(rows[-1], flush=True)
    RESULTS.write_text(json.dumps(rows, indent=1) + "\n")
