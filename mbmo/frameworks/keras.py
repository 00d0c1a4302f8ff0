"""The callback for Keras's `fit`."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from mbmo.frameworks.base import Reporter
from mbmo.frameworks.random_state import restore_random_state, save_random_state
from mbmo.workers.live.trial import ReportError

SEEDS = "seeds.npz"


class KerasCallback(Reporter, keras.callbacks.Callback):
    """Reports each validated epoch of a Keras model. List it after callbacks that change the learning rate.

    To resume, call `model.fit(initial_epoch=trial.resume_step)`, and the callback loads the weights and the
    optimiser. A checkpoint is a file for `model.load_weights`. It takes the arguments of `Reporter`.
    """

    _file, _how_to_resume = "model.weights.h5", "initial_epoch=trial.resume_step to fit"

    def on_train_begin(self, logs: Any = None) -> None:
        if checkpoint := self.checkpoint:
            if not self.model.built:
                raise ReportError("to resume, build the Keras model before fit, for example with keras.Input")
            if not self.model.optimizer.built:
                self.model.optimizer.build(self.model.trainable_variables)
            self.model.load_weights(checkpoint)
            with np.load(checkpoint.with_name(SEEDS)) as seeds:
                for variable, seed in zip(self._seeds(), seeds.values(), strict=True):
                    variable.assign(seed)
            restore_random_state(checkpoint.parent)

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._check_start(epoch >= self._trial.resume_step)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        is_validated = any(name.startswith("val_") for name in logs)
        is_last_chance = epoch + 1 == self.params["epochs"] and not self._step
        if not (is_validated or is_last_chance or self._has_metrics(logs)):
            return  # `validation_freq` has skipped this epoch
        values = self._values(logs)
        if self._saves:
            self._save(self._folder_of(epoch + 1))
        if self._report(epoch + 1, values):
            self.model.stop_training = True

    def _save(self, folder: Path) -> None:
        self.model.save_weights(folder / self._file)
        if self._trial.resumable:
            np.savez(folder / SEEDS, *map(keras.ops.convert_to_numpy, self._seeds()))
            save_random_state(folder)

    def _seeds(self) -> list[Any]:
        """The states of dropout and the like, which are variables of the model but no weights."""
        saved = set(map(id, [*self.model.weights, *self.model.metrics_variables]))
        return [variable for variable in self.model.variables if id(variable) not in saved]
