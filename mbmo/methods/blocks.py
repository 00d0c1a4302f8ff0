"""Wide batches for SMS-EGO, ε-EGO and MSPOT, in blocks of the size that their published rules cope with.

Those rules add each pending point's confidence bound to the front, and never update the models. So a hundred
points crowd along one predicted front, and test one guess a hundred times.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array
from mbmo.infill import Front
from mbmo.methods.batch import Batch, medians
from mbmo.methods.modelling import ObjectiveModels

BLOCK_SIZE = 20
MAX_INFLATION = 4.0  # the largest factor on the standard deviations in a later block


@dataclass(frozen=True)
class Block:
    models: ObjectiveModels
    front: Front
    pending: Array  # (r, d): its running trials, which neither the models nor the front have seen
    end: int  # the size of the batch once this block is full


def blocks(batch: Batch, n: int) -> Iterator[Block]:
    """The blocks of a batch of n points, in which running trials count first. Fill each before taking the next.

    The first block has the fitted models and the observed front. A later one takes the predictions for all
    earlier blocks as results (the kriging believer), and explores by an amount of its own.
    """
    history, models = batch.history, batch.modeller.objectives
    reference = np.full(history.objectives, 2.0)  # the worst value plus 1
    while len(batch.points) < n:
        pending = np.vstack([history.running, batch.points])
        believed, own = np.split(pending, [len(pending) - len(pending) % BLOCK_SIZE])
        end = min(n, len(batch.points) + BLOCK_SIZE - len(own))
        if not len(believed):
            yield Block(models, batch.front(reference), own, end)
            continue
        front = batch.front(reference, batch.modeller.expected_front()).adding(medians(models, believed))
        inflation = MAX_INFLATION ** batch.rng.random()
        batch.restore_effort()
        yield Block(models.believing(believed).widened(inflation), front, own, end)
