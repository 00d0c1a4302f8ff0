"""The multi-class scheme: one two-class model per pair of classes, then a vote."""

from functools import cache

import numpy as np
from scipy import sparse

from mbmo_solvers.kernel import Array, Matrix
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Solution

_MIN_DENSE_SHARE = 1 / 8  # of nonzero coefficients; sparser ones take less room and time in a sparse matrix


@cache
def pair_classes(classes: int) -> tuple[Array, Array]:
    """The earlier and the later class of each pair. The later one is +1."""
    earlier, later = np.triu_indices(classes, 1)
    return earlier, later


class Pairs:
    """The two-class problems of some examples. A cell or a fold may lack classes, and then has fewer `numbers`."""

    def __init__(self, examples: Examples, classes: int) -> None:
        self.examples = examples
        self.earlier, self.later = pair_classes(classes)
        self.class_sizes = np.bincount(examples.y, minlength=classes)
        self.sizes = self.class_sizes[self.earlier] + self.class_sizes[self.later]
        self._has_both = (self.class_sizes[self.earlier] > 0) & (self.class_sizes[self.later] > 0)
        self.numbers: list[int] = np.flatnonzero(self._has_both).tolist()

    def are_even(self, threads: int) -> bool:
        """Whether whole pairs keep this many threads busy, if work grows as the square of the rows."""
        work = np.square(self.sizes[self.numbers], dtype=float)
        return bool(2 * threads * work.max(initial=0) <= work.sum())

    def problem(self, number: int) -> tuple[Array, Examples]:
        """A pair's row numbers, and its examples with signs for targets."""
        labels, later = self.examples.y, self.later[number]
        rows = np.flatnonzero((labels == self.earlier[number]) | (labels == later))
        pair = self.examples if len(rows) == len(labels) else self.examples[rows]
        return rows, Examples(pair.X, 2.0 * (pair.y == later) - 1, pair.weights)

    def merge(self, solutions: dict[int, Solution]) -> Solution:
        """One solution for all pairs, so that prediction evaluates a basis vector that they share once."""
        numbers, found = np.array(list(solutions), np.intp), solutions.values()
        support = np.concatenate([np.arange(0), *(s.support for s in found)])
        beta = np.concatenate([np.zeros(0), *(s.beta for s in found)])
        is_used = np.bincount(support) > 0
        used, rows = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[support]
        columns = np.repeat(numbers, [len(s.support) for s in found])
        coef: Matrix
        if len(beta) >= _MIN_DENSE_SHARE * len(used) * len(self.sizes):
            coef = np.zeros((len(used), len(self.sizes)))
            coef[rows, columns] = beta
        else:
            coef = sparse.csc_array(
                (beta, np.array([rows, columns], np.int32)), shape=(len(used), len(self.sizes))
            )
        bias = self._prior_margins()
        bias[numbers] += [s.bias for s in found]
        return Solution(used, coef, bias, all(s.converged for s in found))

    def _prior_margins(self) -> Array:
        """Each pair's bias before training.

        Far from every basis vector f is exactly b. Where b = 0, a trace of bias picks the larger class.
        A class without a rival gets the margin that its rows earn it: margins are about half the log odds.
        """
        totals = np.bincount(self.examples.y, self.examples.weights, len(self.class_sizes))
        traces = np.sign(totals[self.later] - totals[self.earlier]) * np.finfo(float).tiny
        evidence = np.log1p(self.class_sizes) / 2
        return np.where(self._has_both, traces, evidence[self.later] - evidence[self.earlier])


def class_scores(margins: Array, classes: int) -> Array:
    """The votes (rows, classes) for margins (rows, pairs). Summed margins break ties, as in `SVC`."""
    earlier, later = pair_classes(classes)
    identity = sparse.eye_array(classes, format="csr")
    direction = identity[later] - identity[earlier]
    # Class c is the earlier one in classes − 1 − c pairs; each positive margin moves a vote to the later.
    votes = np.arange(classes)[::-1] + (margins > 0) @ direction
    confidence = margins @ direction
    return np.asarray(votes + confidence / (3 * (np.abs(confidence) + 1)))


def least_margins(margins: Array, classes: int) -> Array:
    """Each class's least margin (rows, classes), from margins (rows, pairs). The vote's winner stays ahead."""
    if classes == 2:
        return np.hstack([-margins, margins])
    earlier, later = pair_classes(classes)
    sides = [np.hstack([margins[:, later == c], -margins[:, earlier == c]]) for c in range(classes)]
    least = np.column_stack([side.min(axis=1) for side in sides])
    winners = class_scores(margins, classes).argmax(axis=1)
    least[np.arange(len(least)), winners] = np.nextafter(least.max(axis=1), np.inf)
    return least
