"""Probabilities from margins, as in LIBSVM: Platt's sigmoid per pair of classes, then pairwise coupling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mbmo_solvers.kernel import Array
from mbmo_solvers.svm.base import batch_height
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Model
from mbmo_solvers.svm.one_vs_one import pair_classes

_FOLDS = 5
_ENOUGH_ROWS = 1000  # held out per class. More would hardly move a sigmoid, so the other folds are skipped.
_MAX_NEWTON_STEPS = 100
_MIN_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Sigmoids:
    """Within a pair, the later class has the probability 1 / (1 + exp(−slope·f − offset))."""

    classes: int
    slopes: Array
    offsets: Array

    def probabilities(self, margins: Array) -> Array:
        """The probabilities (rows, classes) for margins (rows, pairs)."""
        later = expit(self.slopes * margins + self.offsets).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        return np.hstack([1 - later, later]) if self.classes == 2 else _couple(later, self.classes)


def calibration_fits(rarest_class_rows: float) -> int:
    """How many further models `cross_validated_sigmoids` trains."""
    return int(min(np.ceil(_ENOUGH_ROWS * _FOLDS / max(rarest_class_rows, 1)), _FOLDS))


def cross_validated_sigmoids(
    examples: Examples, class_weight: Array, train: Callable[[Examples], Model], rng: np.random.Generator
) -> Sigmoids:
    """Fit the sigmoids to margins of rows that the model has not seen, since its own rows' are too confident."""
    classes = len(class_weight)
    earlier, later = pair_classes(classes)
    pair_of = np.zeros((classes, classes), np.intp)
    pair_of[earlier, later] = pair_of[later, earlier] = np.arange(len(later))
    pairs_of_class = pair_of[~np.eye(classes, dtype=bool)].reshape(classes, -1)

    by_class = np.lexsort([rng.random(len(examples)), examples.y])
    rows, margins = np.arange(0), []
    for fold in range(min(_FOLDS, len(examples))):
        held_out = by_class[fold::_FOLDS]
        others = np.delete(np.arange(len(examples)), held_out)
        model = train(examples[others] if len(others) else examples)
        for batch in np.array_split(held_out, len(held_out) // batch_height(examples.X, model) + 1):
            own_pairs = pairs_of_class[examples.y[batch]]
            margins.append(np.take_along_axis(model.margins(examples.X[batch]), own_pairs, axis=1))
        rows = np.concatenate([rows, held_out])
        if np.bincount(examples.y[rows], minlength=classes).min() >= _ENOUGH_ROWS:
            break

    # As in `SVC`, class weights move the boundary but not the probabilities, which stay those of the data.
    labels = examples.y[rows]
    weights = examples.weights[rows] / class_weight[labels]
    weights /= min(weights.mean(), 1)  # A row is at least one observation, on whatever scale it is weighted.
    pairs = pairs_of_class[labels]
    counts = np.bincount(labels, weights, classes)
    # Platt's targets stop short of 0 and 1, which keeps the slope finite on separable classes.
    shortfall = 1 / (counts[labels, None] + 2)
    targets = np.where(later[pairs] == labels[:, None], 1 - shortfall, shortfall)
    start = np.log((counts[later] + 1) / (counts[earlier] + 1))
    flat = pairs.ravel(), np.concatenate(margins).ravel(), targets.ravel(), weights.repeat(classes - 1)
    return Sigmoids(classes, *_logistic_regressions(*flat, start))


def _logistic_regressions(
    pairs: Array, margins: Array, targets: Array, weights: Array, offsets: Array
) -> tuple[Array, Array]:
    """The slopes and offsets of least log loss, by Newton's method with halved steps, for all pairs at once."""

    def total(values: Array) -> Array:
        return np.bincount(pairs, weights * values, len(offsets))

    def loss(slopes: Array, offsets: Array) -> Array:
        logits = slopes[pairs] * scores + offsets[pairs]
        return total(np.logaddexp(0, logits) - targets * logits)

    count = np.maximum(total(np.ones(1)), 1e-300)
    mean = total(margins) / count
    spread = np.sqrt(total((margins - mean[pairs]) ** 2) / count) + 1e-9
    scores = (margins - mean[pairs]) / spread[pairs]
    slopes, reach = np.zeros(len(offsets)), np.ones(len(offsets))
    minimum = loss(slopes, offsets)
    for _ in range(_MAX_NEWTON_STEPS):
        p = expit(slopes[pairs] * scores + offsets[pairs])
        by_slope, by_offset, curvature = total((p - targets) * scores), total(p - targets), p * (1 - p)
        a, b, c = total(curvature * scores**2) + 1e-6, total(curvature * scores), total(curvature) + 1e-6
        steps = np.array([b * by_offset - c * by_slope, b * by_slope - a * by_offset]) / (a * c - b * b)
        if (reach * np.abs(steps)).max() < 1e-3:
            break
        tried = loss(slopes + reach * steps[0], offsets + reach * steps[1])
        is_better = tried <= minimum
        slopes, offsets = np.array([slopes, offsets]) + is_better * reach * steps
        minimum, reach = np.minimum(minimum, tried), np.where(is_better, np.minimum(2 * reach, 1), reach / 2)
    return slopes / spread, offsets - slopes * mean / spread


def _couple(later_wins: Array, classes: int) -> Array:
    """The classes' probabilities p (rows, classes), from those of the later class in each pair (rows, pairs).

    With rᵢⱼ the probability of i within the pair: min Σᵢⱼ (rⱼᵢpᵢ − rᵢⱼpⱼ)² = pᵀQp subject to Σp = 1.
    """
    earlier, later = pair_classes(classes)
    Q = np.zeros((len(later_wins), classes, classes))
    Q[:, later, earlier], Q[:, earlier, later] = later_wins, 1 - later_wins
    diagonal = np.einsum("nji,nji->ni", Q, Q)
    Q *= -Q.swapaxes(1, 2)
    Q[:, range(classes), range(classes)] = diagonal
    # Where Σp = 1, adding 1 to every entry adds a constant. It makes Q invertible.
    Q += 1
    p = np.linalg.solve(Q, np.ones((classes, 1)))[..., 0].clip(_MIN_PROBABILITY / classes)
    return np.asarray(p / p.sum(axis=1, keepdims=True))
