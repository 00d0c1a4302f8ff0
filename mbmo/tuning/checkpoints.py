"""Deleting the checkpoints of `mbmo.frameworks` that neither the front nor a resumption can still need."""

import math
import shutil
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from mbmo.arrays import Array
from mbmo.study import Study
from mbmo.study.picking import estimate_of, front_of
from mbmo.trials import State, Trial
from mbmo.trials.steps import BestSteps

# `CHECKPOINTS` is a folder in a trial's folder that only the callbacks use. It has a folder for each step, or
# one for all steps.
CHECKPOINTS, ALL_STEPS = "mbmo-checkpoints", "all"
SECONDS_BETWEEN = 2.0  # the least time between two prunings
MAX_SHARE = 0.02  # the largest share of the driver's time that pruning takes


class CheckpointPruner:
    """Deletes checkpoints. Only a finished trial's results can rule one out, since any other may yet fail."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._best_steps = BestSteps(study.goals, study.measurements, now=True)
        self._emptied: set[int] = set()  # finished trials that have no checkpoint left
        self._due_at = -math.inf

    def prune_if_due(self) -> None:
        if (began := time.monotonic()) >= self._due_at:
            self.prune()
            self._due_at = began + max(SECONDS_BETWEEN, (time.monotonic() - began) / MAX_SHARE)

    def prune(self) -> None:
        study = self._study
        finished = [trial for trial in study.trials if trial.state == State.OK]
        steps = self._finished_steps() if study.partial_results else []
        settled = front_of(finished + steps, study.goals, {})
        wanted = defaultdict(set)
        for entry in [*settled, *study.front]:
            wanted[entry.number].add(entry.step)
        signs = {name: objective.sign for name, objective in study.goals.objectives.items()}
        losses = [[sign * estimate_of(entry, {})[name] for name, sign in signs.items()] for entry in settled]
        for trial in study.trials:
            if trial.curve and trial.number not in self._emptied:
                self._prune(trial, wanted[trial.number], np.reshape(losses, (-1, len(signs))))

    def _finished_steps(self) -> list[Trial]:
        trials = [
            each if each.state == State.OK else replace(each, curve=None) for each in self._study.trials
        ]
        return self._best_steps.of(trials, None)

    def _prune(self, trial: Trial, wanted: set[int | None], settled: Array) -> None:
        assert trial.curve
        is_open = trial.state in (State.RUNNING, State.PAUSED, State.LOST)
        if is_open:
            wanted = wanted | self._open_steps(trial, settled)
        last = trial.curve.steps[-1] if is_open else math.inf  # a later one is being written
        for folder in (trial.path / CHECKPOINTS).glob("*"):
            is_spare = folder.name.isdecimal() and int(folder.name) < last and int(folder.name) not in wanted
            if is_spare or (folder.name == ALL_STEPS and not wanted):
                shutil.rmtree(folder, ignore_errors=True)
        if not wanted:
            self._emptied.add(trial.number)

    def _open_steps(self, trial: Trial, settled: Array) -> set[int | None]:
        """The steps of an unfinished trial that it may resume from or end with, or that may reach the front."""
        assert trial.curve
        goals, curve = self._study.goals, trial.curve
        losses, _, accepted = goals.judge(curve.table(goals.names))
        rows = {len(curve) - 1}
        # A returned result completes the newest value, or repeats the best.
        for name, column in zip(goals.objectives, losses.T, strict=True):
            if name != goals.cost and len(known := np.flatnonzero(np.isfinite(column))):
                rows |= {known[-1], known[column[known].argmin()]}
        if self._study.partial_results:
            if goals.cost:
                factor = self._study.measurements.speed_factor(trial.host, trial.worker)
                losses[:, goals.names.index(goals.cost)] /= factor
            for rival in settled:
                accepted &= ~((rival <= losses).all(axis=1) & (rival < losses).any(axis=1))
            rows.update(np.flatnonzero(accepted))
        return {curve.steps[row] for row in rows}
