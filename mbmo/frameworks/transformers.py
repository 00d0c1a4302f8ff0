"""The callback for the `Trainer` of Hugging Face's Transformers."""

import os
import shutil
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from mbmo.frameworks.base import Metrics, Reporter, RunningTrial
from mbmo.frameworks.ranks import wait_for_ranks
from mbmo.workers.live.trial import ReportError


class TransformersCallback(Reporter, TrainerCallback):
    """Reports each evaluation of a Transformers `Trainer`, whose `output_dir` must be in `trial.folder`.

    To resume, call `trainer.train(resume_from_checkpoint=callback.checkpoint)`. A checkpoint is a folder for
    `from_pretrained`. It takes the arguments of `Reporter`.
    """

    _file, _how_to_resume = "", "resume_from_checkpoint=callback.checkpoint to train"

    def __init__(self, trial: RunningTrial, metrics: Metrics, *, save: bool = True) -> None:
        super().__init__(trial, metrics, save=save)
        self._logs: dict[str, Any] = {}
        self._is_due = self._is_only_ours = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._check_start(state.global_step > 0)
        if args.eval_strategy == "no":
            raise ReportError(
                'TransformersCallback reports evaluations, so set eval_strategy="epoch" or "steps"'
            )
        if self._saves and not Path(args.output_dir).resolve().is_relative_to(self._trial.folder.resolve()):
            raise ReportError(
                "set output_dir=trial.folder, or trials would overwrite each other's checkpoints"
            )
        if self._saves and args.save_strategy == "best":
            raise ReportError('save_strategy="best" keeps mbmo from saving each evaluation; use "no" instead')
        if self._trial.resumable and args.save_only_model:
            raise ReportError("a training cannot resume with save_only_model=True")

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """Note whether an evaluation is due, as the default callback has just decided, and ask for its checkpoint.

        Any other evaluation is not part of the training, and is not reported.
        """
        if self._logs:  # the last evaluation was not reported, for want of a metric
            self._values(self._logs)
        self._is_due = control.should_evaluate
        # The trainer may count on a checkpoint that it would not have saved by itself.
        self._is_only_ours = not (control.should_save or args.save_total_limit or args.metric_for_best_model)
        control.should_save |= self._is_due and self._saves

    on_epoch_end = on_train_end = on_step_end

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, Any], **_: Any) -> None:
        """Collect the metrics. The trainer calls this once for each evaluation set."""
        if self._is_due:
            self._logs |= metrics
            if not self._saves and self._has_metrics(self._logs):
                self._finish(args, state, control)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._is_due:
            self._finish(args, state, control)

    def _finish(self, args: Any, state: Any, control: Any) -> None:
        step, values = self._next_step(state.epoch), self._values(self._logs)
        self._is_due, self._logs = False, {}
        wait_for_ranks()
        if self._saves and state.is_world_process_zero:
            saved, kept = Path(args.output_dir, f"checkpoint-{state.global_step}"), self._folder_of(step)
            shutil.rmtree(kept)  # a training that was killed before its report may have left files in it
            if self._is_only_ours:
                saved.rename(kept)
            else:
                shutil.copytree(saved, kept, copy_function=_link)
        control.should_training_stop |= self._report(step, values)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # not every file system has hard links
        shutil.copy2(source, target)
