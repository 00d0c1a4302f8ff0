"""Greedy selection with replacement (Caruana et al., 2004), in which a member must be worth its cost.

It goes by the squared error of values or probabilities, which is far less a matter of luck than a count of
mistakes. With G the products of m candidates' residuals, a blend with the weights w has the squared error wᵀGw.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np

from mbmo.arrays import Array

ROUNDS = 24  # each adds one member, or adds to a member's weight
PARTS = 5  # of the validation rows, each of which checks what was selected on the others
SHORTLIST = 24  # candidates that the metric judges in a round


def products(residuals: Sequence[Array]) -> Array:
    """The inner products G (PARTS, m, m) of m candidates' residuals, on each part of the rows."""
    parts = zip(*(np.array_split(each, PARTS) for each in residuals), strict=True)
    return np.array([(flat := np.array([each.ravel() for each in part])) @ flat.T for part in parts])


def greedy_counts(G: Array, charges: Array | float = 0.0, rounds: int = ROUNDS) -> Array:
    """How often (m,) each candidate was added, up to the best round. A member's charge counts as error."""
    counts, found = np.zeros(len(G)), list[tuple[float, Array]]()
    for _ in range(rounds):
        losses = _after_adding(G, charges, counts)
        counts = counts + (np.arange(len(G)) == losses.argmin())
        found.append((losses.min(), counts))
    return min(found, key=lambda pair: pair[0])[1]


def held_out_error(G: Array, charges: Array, rounds: int = ROUNDS) -> float:
    """The squared error of `greedy_counts` on rows that it has not selected by, from the G of each part."""
    total = 0.0
    for part in G:
        counts = greedy_counts(G.sum(axis=0) - part, charges, rounds)
        total += counts @ part @ counts / counts.sum() ** 2
    return total


def refined_counts(G: Array, charges: Array, loss_of: Callable[[Array], float], seconds: float) -> Array:
    """Counts (m,) as from `greedy_counts`, but after a third of the rounds the metric's loss has a say too.

    The later rounds move little weight, so they can suit the blend to the metric without fitting its noise.
    """
    counts, end = np.zeros(len(G)), time.monotonic() + seconds
    for _ in range(ROUNDS // 3):
        counts[(losses := _after_adding(G, charges, counts)).argmin()] += 1
    loss = loss_of(counts)
    factor = loss / (2 * losses.min() or 1)  # a share of the metric counts twice as much as one of the error
    found = [(loss + factor * losses.min(), counts)]
    while counts.sum() < ROUNDS and time.monotonic() < end:
        losses = _after_adding(G, charges, counts)
        tried = {j: counts + (np.arange(len(G)) == j) for j in losses.argsort()[:SHORTLIST]}
        found.append(
            min(((loss_of(c) + factor * losses[j], c) for j, c in tried.items()), key=lambda p: p[0])
        )
        counts = found[-1][1]
    return min(found, key=lambda pair: pair[0])[1]


def _after_adding(G: Array, charges: Array | float, counts: Array) -> Array:
    """The squared error and the members' charges (m,), if each candidate in turn were added once more."""
    shared = G @ counts
    errors = (counts @ shared + 2 * shared + G.diagonal()) / (counts.sum() + 1) ** 2
    return np.asarray(errors + np.sum(charges * (counts > 0)) + charges * (counts == 0))
