"""The trials that ensembles are chosen from: each family's best, and the best for their cost."""

import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from scipy.optimize import minimize_scalar

from mbmo.arrays import Array
from mbmo.files import write_whole
from mbmo.pareto import nondominated
from mbmo.study import Results
from mbmo.tasks.ensembles.blend import blendable
from mbmo.tasks.ensembles.selection import greedy_counts, products
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.task import Task
from mbmo.trials import Trial, Trials

MAX_CANDIDATES = 60
MAX_BYTES = 2.5e8  # of all candidates' predictions
CALIBRATED_ROWS = 4000  # validation rows that an SVM's sharpness is fitted to


@dataclass
class Predictions:
    """A model's outputs, which its trial leaves in a file."""

    step: int | None
    validation: Array  # fold after fold, each from the model that has not seen it
    test: Array | None = None

    def save(self, folder: Path, number: int) -> None:
        np.savez(content := io.BytesIO(), **{name: v for name, v in vars(self).items() if v is not None})
        write_whole(folder / f"{number}.npz", content.getvalue())

    @classmethod
    def load(cls, folder: Path, number: int) -> Self | None:
        """A trial's saved predictions, or None if the file is missing or damaged.

        A worker may have been killed, or have another machine's disk.
        """
        with suppress(OSError, EOFError, ValueError, BadZipFile), np.load(folder / f"{number}.npz") as file:
            return cls(int(file["step"]) if "step" in file else None, file["validation"], file.get("test"))
        return None


@dataclass
class Candidate:
    trial: Trial  # at the step of its predictions
    validation: Array  # values or probabilities
    test: Array | None
    sharpness: float | None
    squared_error: float

    @property
    def family(self) -> str:
        return LEARNERS[self.trial.params["solver"]].family.name


class Library:
    """The driver's view of the predictions in a folder. It deletes those that it has no room for."""

    def __init__(self, task: Task, folder: Path) -> None:
        self._task, self._folder = task, folder
        self.candidates: dict[int, Candidate] = {}  # by trial
        self._seen: dict[int, float | None] = {}  # by trial: when it ended. A paused one may end again
        self._leading: list[tuple[Candidate, float]] | None = None
        cells = (len(task.split.validation) + len(task.split.test.y)) * max(len(task.problem.classes), 1)
        self._room = int(np.clip(MAX_BYTES / (8 * cells), 2, MAX_CANDIDATES))

    def update(self, study: Results | Trials) -> None:
        """Take in the trials that have ended since the last call."""
        for trial in study.trials:
            if trial.values and not trial.forbidden and self._seen.get(trial.number) != trial.finished:
                self._seen[trial.number] = trial.finished
                if kept := Predictions.load(self._folder, trial.number):
                    self._add(study, trial, kept)

    @property
    def leading(self) -> list[tuple[Candidate, float]]:
        """A quick blend of each family's best candidate, as its members and their weights."""
        if self._leading is None:
            worst_first = sorted(self.candidates.values(), key=lambda each: -each.squared_error)
            leaders = list({each.family: each for each in worst_first}.values())
            counts = greedy_counts(self.products(leaders).sum(axis=0)) if leaders else np.zeros(0)
            self._leading = [(each, n / counts.sum()) for each, n in zip(leaders, counts, strict=True) if n]
        return self._leading

    def products(self, candidates: Sequence[Candidate]) -> Array:
        return products([self._task.residuals(each.validation) for each in candidates])

    def _add(self, study: Results | Trials, trial: Trial, kept: Predictions) -> None:
        if kept.step is not None:
            if not trial.curve or kept.step not in trial.curve.steps:  # the run ended before its report
                return
            trial = study.at_step(trial, kept.step)
        task, learner = self._task, LEARNERS[trial.params["solver"]]
        has_margins = not (task.is_regression or task.calibrates or learner.probabilities)
        sharpness = self._sharpness(kept.validation[:CALIBRATED_ROWS]) if has_margins else None
        validation = blendable(kept.validation, sharpness)
        squared_error = float(np.square(task.residuals(validation)).sum())
        if not np.isfinite(squared_error):
            return
        test = None if kept.test is None else blendable(kept.test, sharpness)
        new = Candidate(trial, validation, test, sharpness, squared_error)
        rivals = (each for each in self.candidates.values() if each.family == new.family)
        if all(squared_error < each.squared_error for each in rivals):
            self._leading = None
        self.candidates[trial.number] = new
        if len(self.candidates) > self._room:
            self._drop_one()

    def _sharpness(self, margins: Array) -> float:
        """The factor that turns an SVM's margins into logits.

        This is temperature scaling (Guo et al., 2017), which needs no further fits and changes no prediction.
        """
        problem, y = self._task.problem, self._task.split.validation_y[: len(margins)]

        def squared_error(log_factor: float) -> float:
            return float(np.square(problem.residuals(blendable(margins, np.exp(log_factor)), y)).sum())

        return float(np.exp(minimize_scalar(squared_error, bounds=(-3, 6), options={"xatol": 0.05}).x))

    def _drop_one(self) -> None:
        """Drop a candidate that a cheaper one beats, if any: the worst of the family that has most of these."""
        candidates, cost = list(self.candidates.values()), self._task.cost.name
        unbeaten = nondominated(np.array([[c.squared_error, c.trial.values[cost]] for c in candidates]))
        spare = [
            each for each, is_kept in zip(candidates, unbeaten, strict=True) if not is_kept
        ] or candidates
        sizes = Counter(each.family for each in spare)
        number = max(spare, key=lambda each: (sizes[each.family], each.squared_error)).trial.number
        del self.candidates[number]
        (self._folder / f"{number}.npz").unlink(missing_ok=True)
