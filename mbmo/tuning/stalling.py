"""A callback that ends a run which has stopped getting better."""

import math
from dataclasses import dataclass

from mbmo.errors import is_number, require, require_count
from mbmo.study import Study
from mbmo.trials import Trial

CHECKS = 10  # per `patience` trials
# Past three objectives a check takes longer the larger the front, so they get rarer as the trials double.
CHECKS_PER_DOUBLING = 16


@dataclass(frozen=True)
class StopWhenStalled:
    """A callback that ends the run when the Pareto front has stopped improving.

    Pass it to `tune` as `callbacks=[mbmo.StopWhenStalled()]`.

    Parameters
    ----------
    patience : int, default=50
        The number of most recent trials whose gain is measured.
    tolerance : float, default=1e-3
        The run ends if those trials have added no more than this share of the hypervolume.
    """

    patience: int = 50
    tolerance: float = 1e-3

    def __post_init__(self) -> None:
        require_count("patience", self.patience)
        require(
            is_number(self.tolerance) and 0 <= self.tolerance < 1, "tolerance", "in [0, 1)", self.tolerance
        )

    def __call__(self, study: Study, trial: Trial) -> None:
        beyond = study.evaluations - study.repeats.total() - self.patience
        interval = max(self.patience // CHECKS, 1)
        if len(study.goals.objectives) > 3:
            interval *= 1 << (beyond // (2 * CHECKS_PER_DOUBLING * interval)).bit_length()
        if beyond <= 0 or beyond % interval:
            return
        ended = sorted(
            trial.finished or 0 for trial in study.trials if trial.state not in ("running", "lost")
        )
        growth = study.growth()
        earlier, now = growth.shares(growth.ended_by(ended[beyond - 1], math.inf))
        if earlier > 0 and now - earlier <= self.tolerance:
            study.stop(f"the hypervolume has stalled for {self.patience} trials")
