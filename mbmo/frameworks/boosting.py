"""What the callbacks for gradient boosting share."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mbmo.frameworks.base import Metrics, Reporter, RunningTrial
from mbmo.tuning.checkpoints import ALL_STEPS, CHECKPOINTS
from mbmo.workers.live.trial import ReportError

SAVING_SHARE = 0.05  # the share of the training time that saving may take


class BoostingReporter(Reporter):
    """A reporter that saves all trees in one file, since the model of an earlier round is the first of them.

    Saving after every round would take quadratic time. So reports are held back until their trees are on the disk,
    which happens as often as its share of the time allows.
    """

    def __init__(self, trial: RunningTrial, metrics: Metrics, *, save: bool = True) -> None:
        super().__init__(trial, metrics, save=save)
        self._held: list[tuple[int, dict[str, float], float | None]] = []
        self._next_save = 0.0
        self._is_cumulative = True  # or else later rounds change earlier trees, as in DART

    @classmethod
    def _load(cls, path: Path, rounds: int) -> Any:
        raise NotImplementedError

    def _write(self, booster: Any, path: Path) -> None:
        raise NotImplementedError

    @classmethod
    def _find(cls, folder: Path, step: int) -> Any:
        whole = folder / CHECKPOINTS / ALL_STEPS / cls._file
        return cls._load(whole if whole.exists() else super()._find(folder, step), step)

    def _note_cross_validation(self) -> None:
        """Turn saving off, since a cross-validation has a model for each fold and none to keep."""
        if self._trial.resumable:
            raise ReportError("a cross-validation cannot resume, so leave out resumable=True")
        self._saves = False

    def _after_round(self, booster: Any, step: int, results: Iterable[tuple[str, str, float]]) -> bool:
        """Report a round's metrics, each given with the name of its data set, and return whether to stop."""
        last_step = self._trial.max_steps
        if last_step is not None and step > last_step:  # it was lost after its last report
            return True
        if step <= self._step:
            return False
        self._step = step
        logs = {key: value for data, metric, value in results for key in (metric, f"{data}-{metric}")}
        self._held.append((step, self._values(logs), self._trial.seconds))
        if self._saves and self._is_cumulative and step != last_step and time.monotonic() < self._next_save:
            return False
        self._release(booster)
        return self._trial.should_stop()

    def _release(self, booster: Any) -> None:
        held, self._held = self._held, []
        if held and self._saves:
            began = time.monotonic()
            path = self._folder_of(ALL_STEPS if self._is_cumulative else held[-1][0]) / self._file
            self._write(booster, partial := path.with_stem("partial"))
            partial.replace(path)
            self._next_save = began + (time.monotonic() - began) / SAVING_SHARE
        for report in held:
            self._trial.report(*report)
