"""The callback for Lightning's `Trainer`."""

import signal
from typing import Any

try:
    from lightning.pytorch import Callback
except ImportError:
    from pytorch_lightning import Callback

from mbmo.frameworks.base import Metrics, Reporter, RunningTrial
from mbmo.frameworks.random_state import restore_random_state, save_random_state
from mbmo.frameworks.relaunch import prepare_relaunch
from mbmo.frameworks.shared_trial import SharedTrial
from mbmo.workers.live.trial import LiveTrial, ReportError


class LightningCallback(Reporter, Callback):
    """Reports each validation of a Lightning `Trainer`, on one device or on several.

    To resume, call `trainer.fit(model, ckpt_path=callback.checkpoint)`. With several devices, log the metrics with
    `sync_dist=True`. It takes the arguments of `Reporter`.
    """

    _file, _how_to_resume = "model.ckpt", "ckpt_path=callback.checkpoint to fit"

    def __init__(self, trial: RunningTrial, metrics: Metrics, *, save: bool = True) -> None:
        super().__init__(trial, metrics, save=save)
        if isinstance(trial, LiveTrial):  # the trainer, which may start further processes, is not known yet
            self._trial = SharedTrial(trial)
            if trial.has_own_process:
                prepare_relaunch(trial, self._trial)
        self._due: tuple[int, dict[str, float]] | None = None  # a report that waits for the end of its epoch
        self._restored_step = 0

    def state_dict(self) -> dict[str, Any]:
        return {"trial": self._trial.number, "step": self._step}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._restored_step = state["step"] if state["trial"] == self._trial.number else 0

    def on_fit_start(self, trainer: Any, module: Any) -> None:
        if self._trial.resume_step:
            restore_random_state(self._folder_of(self._trial.resume_step))

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._check_start(self._restored_step == self._trial.resume_step)
        if not trainer.enable_validation:
            raise ReportError("LightningCallback reports validations, but the training has none")

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if trainer.sanity_checking or trainer.state.fn != "fit":
            return
        step = self._next_step(trainer.current_epoch + trainer.is_last_batch)
        self._due = step, self._values(trainer.callback_metrics)
        # Schedules and early stopping act after the validation, and a resumption must not miss that.
        goes_on = trainer.is_last_batch and trainer.current_epoch + 1 != trainer.max_epochs
        if not (self._trial.resumable and goes_on) and self._save_and_report(trainer):
            trainer.should_stop = True

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        if self._due:  # the loop is about to do the same, but a checkpoint without it would skip this epoch
            trainer.fit_loop.epoch_loop.batch_progress.reset_on_run()
        if self._save_and_report(trainer):
            raise StopIteration  # which ends the fit loop; after `should_stop` it would run an empty epoch

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._save_and_report(trainer)

    def on_exception(self, trainer: Any, module: Any, exception: BaseException) -> None:
        """Lightning turns SIGTERM into an ordinary exit, but the trial is lost: neither failed nor finished."""
        if trainer.received_sigterm and self._trial.has_own_process:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    def _save_and_report(self, trainer: Any) -> bool:
        if not self._due:
            return False
        (self._step, values), self._due = self._due, None
        if self._saves:
            folder = self._folder_of(self._step)
            trainer.save_checkpoint(folder / self._file, weights_only=not self._trial.resumable)
            if self._trial.resumable:
                save_random_state(folder)
        return self._report(self._step, values)
