"""What all callbacks do: pick the objectives from a framework's metrics, save a checkpoint, and report."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from mbmo.errors import InputError, listing
from mbmo.frameworks.ranks import from_rank_zero, rank, wait_for_ranks
from mbmo.frameworks.script_trial import ScriptTrial
from mbmo.frameworks.shared_trial import SharedTrial
from mbmo.trials import Trial
from mbmo.tuning.checkpoints import CHECKPOINTS
from mbmo.workers.live.trial import LiveTrial, ReportError

RunningTrial = LiveTrial | SharedTrial | ScriptTrial
Metrics = Mapping[str, str | Callable[[Mapping[str, Any]], float]]


class Reporter:
    """The base of the five callbacks, which all take these arguments.

    Parameters
    ----------
    trial : LiveTrial, SharedTrial or ScriptTrial
        The running trial.
    metrics : dict
        For each objective, constraint or extra to report, the framework's name for it, or a function of all the
        framework's metrics. `{"error": lambda logs: 1 - logs["val_accuracy"]}` is an example.
    save : bool, default=True
        Whether to save a checkpoint for each report. A resumable study always does.
    """

    _file: ClassVar[str]  # the framework's checkpoint, within the folder of a step
    _how_to_resume: ClassVar[str]

    def __init__(self, trial: RunningTrial, metrics: Metrics, *, save: bool = True) -> None:
        super().__init__()
        if not isinstance(trial, RunningTrial):
            raise ReportError(f"a callback takes the objective's second argument, the trial; got {trial!r}")
        sources = metrics.values() if isinstance(metrics, Mapping) else []
        if not sources or not all(isinstance(source, str) or callable(source) for source in sources):
            raise ReportError(f"metrics must be a dict such as {{'loss': 'val_loss'}}; got {metrics!r}")
        self._trial, self._metrics, self._saves = trial, dict(metrics), save or trial.resumable
        self._step = trial.resume_step  # of the last report

    @property
    def checkpoint(self) -> Any:
        """What the framework is to carry on from, or `None` for a fresh training."""
        step = self._trial.resume_step
        return self._find(self._trial.folder, step) if step else None

    @classmethod
    def checkpoint_of(cls, entry: Trial) -> Any:
        """Get the model that had the values of an entry of the front.

        Parameters
        ----------
        entry : Trial
            A result of `study.pick`, or an entry of `study.front` or `study.trials`.

        Returns
        -------
        Path or Booster
            The path of a network's checkpoint, or a booster with exactly the trees of `entry.step`.

        Raises
        ------
        FileNotFoundError
            If the checkpoint was not saved, or has been deleted.
        """
        if entry.step is None:
            raise InputError(f"trial {entry.number} has no step with a result, and so no checkpoint")
        return cls._find(entry.folder, entry.step)

    @classmethod
    def _find(cls, folder: Path, step: int) -> Any:
        if not (path := folder / CHECKPOINTS / str(step) / cls._file).exists():
            raise FileNotFoundError(f"the checkpoint of step {step} is not at {path}")
        return path

    def _folder_of(self, step: int | str) -> Path:
        folder = self._trial.folder / CHECKPOINTS / str(step)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _check_start(self, has_resumed: bool) -> None:
        if self._trial.resume_step and not has_resumed:
            raise ReportError(
                f"trial {self._trial.number} was to carry on after step {self._trial.resume_step}, but its "
                f"training began elsewhere. With resumable=True, pass {self._how_to_resume}"
            )

    def _values(self, logs: Mapping[str, Any]) -> dict[str, float]:
        try:
            return {
                name: float(source(logs) if callable(source) else logs[source])
                for name, source in self._metrics.items()
            }
        except KeyError as missing:
            known = f"only {listing(logs)}" if logs else "none at all: it needs validation data"
            raise ReportError(f"the training has no metric {missing}, but {known}") from None

    def _has_metrics(self, logs: Mapping[str, Any]) -> bool:
        try:
            return bool(self._values(logs))
        except ReportError:
            return False

    def _next_step(self, epochs: float) -> int:
        """The step of the next report. Steps count epochs, or validations if an epoch has several."""
        return max(self._step + 1, int(epochs))

    def _report(self, step: int, values: dict[str, float]) -> bool:
        """Report from rank 0, and return its verdict on whether to stop. Every rank must call this."""
        self._step = step
        wait_for_ranks()  # each has written its part of the checkpoint
        if rank() == 0:
            self._trial.report(step, values)
        return from_rank_zero(rank() == 0 and self._trial.should_stop())
