"""The callback for XGBoost's `train`, `cv` and scikit-learn estimators."""

import json
from pathlib import Path
from typing import Any

import xgboost

from mbmo.frameworks.boosting import BoostingReporter


class XGBoostCallback(BoostingReporter, xgboost.callback.TrainingCallback):
    """Reports each boosting round of XGBoost.

    A metric such as `"logloss"` is that of the last validation set, and `"validation_0-logloss"` names one. To
    resume, pass `xgb_model=callback.checkpoint`. It takes the arguments of `Reporter`.
    """

    _file, _how_to_resume = "model.ubj", "xgb_model=callback.checkpoint to train or fit"

    def before_training(self, model: Any) -> Any:
        self._first_round = 0
        if not isinstance(model, xgboost.Booster):
            self._note_cross_validation()
            return model
        self._is_cumulative = (
            json.loads(model.save_config())["learner"]["gradient_booster"]["name"] == "gbtree"
        )
        self._first_round = model.num_boosted_rounds()
        self._check_start(self._first_round == self._trial.resume_step)
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        results = (
            (data, metric, history[-1][0] if isinstance(history[-1], tuple) else history[-1])
            for data, metrics in evals_log.items()
            for metric, history in metrics.items()
        )
        stop = self._after_round(model, self._first_round + epoch + 1, results)
        if stop and not isinstance(model, xgboost.Booster):
            model.best_iteration = epoch  # `cv` cuts its results there
        return stop

    def after_training(self, model: Any) -> Any:
        self._release(model)
        return model

    @classmethod
    def _load(cls, path: Path, rounds: int) -> Any:
        booster = xgboost.Booster(model_file=path)
        booster.set_attr(best_iteration=None, best_score=None)  # or estimators would predict with fewer trees
        return booster[:rounds] if booster.num_boosted_rounds() > rounds else booster

    def _write(self, booster: Any, path: Path) -> None:
        booster.save_model(path)
