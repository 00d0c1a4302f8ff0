"""ParEGO, with diverse weight vectors for a batch."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from mbmo.arrays import Array
from mbmo.infill import Front
from mbmo.methods.batch import Batch, ModelBased, medians
from mbmo.pareto.scalarisation import tchebycheff

OVERSAMPLING = 5  # weight vectors that are drawn for each one that is kept


@dataclass(frozen=True)
class ParEGO(ModelBased):
    """ParEGO: optimises a randomly weighted combination of the objectives.

    Each point of a batch has its own weights, and its own model of the augmented Tchebycheff scalarisation.

    Parameters
    ----------
    criterion : Criterion, default=EI()
        Scores a candidate on the scalarised objective: `EI`, `LCB`, `Mean` or your own.
    surrogate : Surrogate, default=GaussianProcess()
        As for `EHVI`.
    optimizer : InfillOptimizer, default=BulkSearch()
        As for `EHVI`.
    """

    def fill(self, batch: Batch, n: int) -> None:
        history = batch.history
        bounded = np.isfinite(history.at_least).any(axis=1)
        for weights in diverse_weights(n, history.objectives, batch.rng):
            values = tchebycheff(np.maximum(history.values, history.enough), weights)
            at_least = np.where(bounded, tchebycheff(np.maximum(history.at_least, 0), weights), -np.inf)
            model = batch.modeller.scalarised(values, at_least)
            best = values[history.feasible].min(initial=values.max())
            front = Front(
                np.array([[best]]), np.array([values.max() + 1]), history.evaluations_left, batch.rng
            )
            pending = np.vstack([history.running, batch.points])
            batch.add_best(
                self.criterion, model.believing(pending).predict, front.adding(medians(model, pending))
            )


def diverse_weights(n: int, objectives: int, rng: np.random.Generator) -> Array:
    """Draw several times n weight vectors, and drop one of the closest pair until n are left."""
    weights = rng.dirichlet(np.ones(objectives), size=OVERSAMPLING * n if n > 1 else 1)
    distances = squareform(pdist(weights))
    np.fill_diagonal(distances, np.inf)
    neighbour = distances.argmin(axis=1)
    rows = np.arange(len(weights))
    kept = np.ones(len(weights), dtype=bool)
    for _ in range(len(weights) - n):
        dropped = distances[rows, neighbour].argmin()
        kept[dropped] = False
        distances[dropped] = distances[:, dropped] = np.inf
        orphans = kept & (neighbour == dropped)
        neighbour[orphans] = distances[orphans].argmin(axis=1)
    return weights[kept]
