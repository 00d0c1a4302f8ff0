"""The callback for LightGBM's `train`, `cv` and scikit-learn estimators."""

from pathlib import Path
from typing import Any

import lightgbm

from mbmo.frameworks.boosting import BoostingReporter


class LightGBMCallback(BoostingReporter):
    """Reports each boosting round of LightGBM.

    A metric such as `"binary_logloss"` is that of the last validation set, and `"valid_0-binary_logloss"` names
    one. To resume, pass `init_model=callback.checkpoint`. It takes the arguments of `Reporter`.
    """

    _file, _how_to_resume = "model.txt", "init_model=callback.checkpoint to train or fit"

    def __call__(self, state: Any) -> None:
        booster, results = state.model, state.evaluation_result_list
        if state.iteration == state.begin_iteration:
            self._check_start(state.begin_iteration == self._trial.resume_step)
            kinds = (str(state.params.get(alias)).lower() for alias in ("boosting", "boosting_type", "boost"))
            self._is_cumulative = "dart" not in kinds
            if isinstance(booster, lightgbm.CVBooster):
                self._note_cross_validation()
            self._trial.cleanup.callback(self._release_the_rest, booster)
        # A round that finds no split adds no tree, and a step must be the number of trees of its model.
        step = state.iteration + 1 if isinstance(booster, lightgbm.CVBooster) else booster.current_iteration()
        stop = self._after_round(booster, step, (result[:3] for result in results))
        if state.iteration + 1 == state.end_iteration:
            self._release(booster)
        elif stop:
            raise lightgbm.EarlyStopException(state.iteration, results)

    def _release_the_rest(self, booster: Any) -> None:
        """Send the held reports whose trees still exist, when the trial ends.

        LightGBM's own early stopping tells no callback, and drops the trees after the best round.
        """
        self._held = [report for report in self._held if report[0] <= booster.current_iteration()]
        self._release(booster)

    @classmethod
    def _load(cls, path: Path, rounds: int) -> Any:
        return lightgbm.Booster(model_str=lightgbm.Booster(model_file=path).model_to_string(rounds))

    def _write(self, booster: Any, path: Path) -> None:
        booster.save_model(path, num_iteration=-1)
