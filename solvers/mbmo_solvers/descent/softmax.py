"""The softmax output that both models share.

Scores have the shape (classes, rows): NumPy reduces over a short first axis many times faster than
over a short last one.
"""

import numpy as np

from mbmo_solvers.descent.objective import Floats, Rows


class CrossEntropy:
    """The mean of −log softmax(scores)[label] over the rows."""

    def __init__(self, scores: Floats, labels: Rows) -> None:
        n_rows = len(labels)
        shifted = scores - scores.max(axis=0)
        self._true_cells = labels * n_rows + np.arange(n_rows)
        true_scores = shifted.take(self._true_cells)
        self._odds = np.exp(shifted, out=shifted)
        self._totals = self._odds.sum(axis=0)
        self.loss = float((np.log(self._totals) - true_scores).sum(dtype=np.float64)) / n_rows

    def gradient(self) -> Floats:
        """∂loss/∂scores = (probabilities − one-hot labels) / rows."""
        share = 1 / len(self._totals)
        residuals: Floats = np.multiply(self._odds, share / self._totals, order="C")
        residuals.ravel()[self._true_cells] -= share
        return residuals
