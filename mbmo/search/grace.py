"""A share of the time for slow starters, whatever the models say.

Models that have seen only quick starters to their end cannot know that others overtake them.
"""

import math

import numpy as np

from mbmo.arrays import Array
from mbmo.trials import Trial, Trials
from mbmo.trials.curve import Curve

SHARE = 0.1  # of all training seconds


class GraceBudget:
    def __init__(self, view: Trials) -> None:
        self._view = view
        self._granted: list[tuple[Curve, float]] = []  # each with its seconds at that time

    def grants(self, trial: Trial, last_step: int) -> bool:
        """Whether a trial that the models would stop goes on all the same."""
        assert trial.curve
        if not self._would_overtake(trial.curve, last_step):
            return False
        if any(curve is trial.curve for curve, _ in self._granted):
            return True
        used = sum(curve.seconds[-1] - seconds for curve, seconds in self._granted)
        if used >= SHARE * sum(other.curve.seconds[-1] for other in self._view.trials if other.curve):
            return False
        self._granted.append((trial.curve, trial.curve.seconds[-1]))
        return True

    def _would_overtake(self, curve: Curve, last_step: int) -> bool:
        """Whether it gains on the best trial, and would pass it if each doubling of steps gained alike."""
        goals, step = self._view.goals, curve.steps[-1]
        sign = goals.objectives[goals.main].sign
        if not self._view.ok:
            return False
        best = min(self._view.ok, key=lambda trial: sign * trial.values[goals.main])
        if not best.curve:
            return False

        def losses(curve: Curve) -> Array:
            """The best by half the steps, and by now."""
            so_far = np.r_[np.nan, np.fmin.accumulate(sign * curve[goals.main])]
            return np.asarray(so_far[np.searchsorted(curve.steps, [step // 2, step], side="right")])

        (then, now), (best_then, best_now) = losses(curve), losses(best.curve)
        if math.isnan(then):  # too early to tell
            return True
        at_the_end = now - (then - now) * math.log2(last_step / step)
        return bool(0 < now - best_now < then - best_then and at_the_end < sign * best.values[goals.main])
