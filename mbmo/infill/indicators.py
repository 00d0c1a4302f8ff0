"""Criteria for several objectives at once. l is a candidate's lower confidence bound, y a front point."""

from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array
from mbmo.infill.criteria import LCB
from mbmo.infill.front import Front
from mbmo.infill.roles import Predictions
from mbmo.pareto import epsilon_gain

HOPELESS = LCB(5.0)  # a candidate that is dominated even at this bound gains next to nothing


@dataclass(frozen=True)
class ExpectedHypervolumeImprovement:
    """The expected hypervolume that a candidate adds: in closed form, for independent objectives."""

    def score(self, predictions: Predictions, front: Front) -> Array:
        # The hopeless are spared the costly sum, and ranked by how near they come.
        scores = epsilon_gain(HOPELESS.bounds(predictions), front.values)
        hopeful = scores > 0
        scores[hopeful] = front.boxes.gain(lambda j, edges: predictions[j].take(hopeful).improvement(edges))
        return scores


@dataclass(frozen=True)
class AdditiveEpsilon:
    """The gain in the additive ε-indicator: min over y of maxⱼ (yⱼ − lⱼ)."""

    bound: LCB = LCB()

    def score(self, predictions: Predictions, front: Front) -> Array:
        return epsilon_gain(np.maximum(self.bound.bounds(predictions), front.enough), front.values)


@dataclass(frozen=True)
class HypervolumeContribution:
    """SMS-EGO's criterion: the hypervolume that l adds, or a penalty if some y ε-dominates it.

    The penalty is the largest Ψ = −1 + Πⱼ(1 + max(lⱼ − yⱼ, 0)) over those y. The gap
    εⱼ = (the front's range in j) / (front size + (1 − 2⁻ᵐ)·evaluations left) spreads the points.
    """

    bound: LCB = LCB()

    def score(self, predictions: Predictions, front: Front) -> Array:
        bounds = self.bound.bounds(predictions)
        size, objectives = front.values.shape
        gaps = np.ptp(front.values, axis=0) / (size + (1 - 2.0**-objectives) * front.evaluations_left)
        dominates = np.ones((size, len(bounds)), dtype=bool)
        product = np.ones(dominates.shape)
        for j, gap in enumerate(gaps):
            excess = bounds[:, j] - front.values[:, j, None]
            dominates &= excess >= -gap
            product *= 1 + np.maximum(excess, 0)
        scores: Array = -((product - 1) * dominates).max(axis=0)
        unpunished = scores == 0
        scores[unpunished] = front.boxes.gain_of(bounds[unpunished])
        return scores
