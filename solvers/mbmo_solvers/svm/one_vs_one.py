"""The multi-class scheme: one two-class model per pair of classes, then a vote."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from mbmo_solvers.kernel import Array


def pair_problems(labels: Array, classes: int) -> Iterator[tuple[Array, Array]]:
    """For each pair of classes, its row numbers and their signs; the later class is +1."""
    members = [np.flatnonzero(labels == label) for label in range(classes)]
    for earlier, later in zip(*np.triu_indices(classes, 1), strict=True):
        rows = np.sort(np.concatenate([members[earlier], members[later]]))
        yield rows, np.where(labels[rows] == later, 1.0, -1.0)


def class_scores(margins: Array, classes: int) -> Array:
    """From (rows, pairs) margins to (rows, classes) votes. Summed margins break ties, as in `SVC`."""
    earlier, later = np.triu_indices(classes, 1)
    identity = sparse.eye_array(classes, format="csr")
    direction = identity[later] - identity[earlier]
    # Class c is the earlier one in classes − 1 − c pairs; each positive margin moves a vote to the later.
    votes = np.arange(classes)[::-1] + (margins > 0) @ direction
    confidence = margins @ direction
    return np.asarray(votes + confidence / (3 * (np.abs(confidence) + 1)))
