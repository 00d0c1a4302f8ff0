"""The speed factor of each worker, from the cost that the same cheap trial has on it and where it first ran.

The user's own objective is the benchmark, since machines differ more in one kind of work than in another.
"""

import logging
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from statistics import median

from mbmo.errors import InputError
from mbmo.study import Study
from mbmo.study.endings import ending, report
from mbmo.trials import Outcome, State, Trial
from mbmo.trials.trials import TRAINED
from mbmo.tuning.dispatch import PendingEvaluation
from mbmo.tuning.sinks import Rerun
from mbmo.workers import Slot

logger = logging.getLogger("mbmo")

MIN_RESULTS = 4  # the fewest results to choose a calibration trial from
CLEAR_COST = 0.05  # seconds: the cheapest trial that costs this much is chosen, as shorter times are noisier
MIN_COST = 0.02  # seconds: a cheaper trial is too noisy to calibrate with
WORTH_EACH_WORKER = 2.0  # seconds: with a costlier calibration trial, one worker stands for its host
SAMPLES = 3  # measurements on both workers before a difference is believed
ALIKE = 1.15  # a smaller ratio of two costs is taken for timing noise


class Calibration:
    """Has each new worker repeat one cheap trial, and records how its speed differs."""

    def __init__(self, study: Study) -> None:
        self._study, self._measurements = study, study.measurements
        self._cost = study.goals.cost or ""
        self._trial: Trial | None = None
        self._tried_at = 0  # the number of results when a calibration trial was last looked for
        self._samples: dict[str, list[float]] = defaultdict(list)  # its costs, by place
        self._losses: Counter[str] = Counter()
        self._busy: set[str] = set()
        self._neighbours: set[str] = set()  # places on the host where it first ran
        self._hopeless: set[str] = set()  # places where it gave no result

    def evaluation_for(self, slot: Slot, gets_more_trials: bool) -> PendingEvaluation | None:
        """What a free slot should run before any trial, if anything."""
        trial = self._choose_trial()
        if not trial or slot.seconds_left < 2 * (trial.duration or 0):
            return None
        place, home = self._place(slot), self._place(trial)
        if place == home:
            wanted = any(self._is_open(other) and samples for other, samples in self._samples.items())
        else:
            wanted = self._is_open(place) and (gets_more_trials or place in self._measurements.places)
        if not wanted or place in self._busy | self._hopeless or len(self._samples[place]) >= SAMPLES:
            return None
        self._busy.add(place)
        if slot.host == trial.host:
            self._neighbours.add(place)
        rerun = Rerun(trial)
        return PendingEvaluation(trial.params, partial(self._note, place, rerun), rerun)

    def settle(self, slots: list[Slot]) -> None:
        """Record each speed factor that no further sample would change. With no slots, none will come."""
        if not self._trial:
            return
        home = self._place(self._trial)
        present = set(map(self._place, slots)) - self._hopeless
        unit = self._measurements.speed_factor(self._trial.host, self._trial.worker)
        for place in [place for place, samples in self._samples.items() if samples and self._is_open(place)]:
            here, there = self._samples[place], self._samples[home]
            alike = min(here) <= ALIKE * max(there) and min(there) <= ALIKE * max(here)
            # If the reference worker went before it had enough samples, assume that its host's are equally fast.
            if alike or (place in self._neighbours and home not in present and len(there) < SAMPLES):
                self._record(place, unit)
            elif len(here) >= SAMPLES and (len(there) >= SAMPLES or home not in present):
                self._record(place, unit * median(here) / median(there))
                logger.warning(
                    "%s takes %.2f times as long as %s, which its costs are corrected for",
                    place,
                    median(here) / median(there),
                    home,
                )

    def _choose_trial(self) -> Trial | None:
        results = sum(self._study.counts[state] for state in TRAINED)
        if self._trial or not self._cost or results < max(MIN_RESULTS, 1.2 * self._tried_at):
            return self._trial
        self._tried_at, speed_factors = results, self._measurements.speed_factors
        ran = [trial for trial in self._study.trials if trial.state in TRAINED and trial.host]
        # The cost of a resumed trial may be from several workers.
        ran = [trial for trial in ran if not trial.resume_step and trial.number not in self._study.outside]
        ran = [
            trial
            for trial in ran
            if not speed_factors or trial.host in speed_factors or trial.worker in speed_factors
        ]
        first_end = min((trial.finished or 0 for trial in ran), default=0)
        ran = [trial for trial in ran if trial.started >= first_end] or ran  # a process's first call is slow
        ran.sort(key=self._measured)
        chosen = next(
            (trial for trial in ran if self._measured(trial) >= CLEAR_COST), ran[-1] if ran else None
        )
        if chosen and self._measured(chosen) >= MIN_COST:
            self._trial = replace(chosen, curve=deepcopy(chosen.curve))  # as it is now: it may be resumed
            self._samples[self._place(chosen)].append(self._measured(chosen))
        return self._trial

    def _measured(self, trial: Trial) -> float:
        """A trial's uncorrected cost. With reports it is that of the last step, where a calibration run stops."""
        if curve := trial.curve:
            cost: float = curve.columns[self._cost][bisect_left(curve.steps, curve.steps[-1])]
            return cost if math.isfinite(cost) else 0.0
        return self._measurements.raw[trial.number][0].values[self._cost]

    def _place(self, where: Slot | Trial) -> str:
        assert self._trial
        return (
            where.worker if where.worker and self._measured(self._trial) < WORTH_EACH_WORKER else where.host
        )

    def _is_open(self, place: str) -> bool:
        assert self._trial
        return place != self._place(self._trial) and place not in self._measurements.speed_factors

    def _note(self, place: str, rerun: Rerun, outcome: Outcome) -> None:
        self._busy.discard(place)
        cost = 0.0
        with suppress(InputError):
            if rerun.last_report:
                cost = report(*rerun.last_report, self._study.goals)["values"][self._cost]
            elif rerun.last_step is None:
                cost = ending(outcome, self._study.goals).get("values", {}).get(self._cost, 0)
        if cost > 0:
            self._samples[place].append(cost)
        elif outcome.state != State.LOST or self._losses[place] >= SAMPLES:
            self._hopeless.add(place)
        else:
            self._losses[place] += 1

    def _record(self, place: str, factor: float) -> None:
        assert self._trial
        home = {} if self._measurements.speed_factors else {self._place(self._trial): 1.0}
        self._study.set_speed_factors(home | {place: factor})
