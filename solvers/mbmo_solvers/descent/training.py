"""The one training loop: epochs of a base optimiser, with or without the line search."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mbmo_solvers.checks import (
    COUNT,
    NONE,
    Rule,
    Seed,
    check_parameters,
    generator,
    instance,
)
from mbmo_solvers.descent.line_search import LINE_SEARCH, LineSearch, Search
from mbmo_solvers.descent.objective import Floats, FunctionObjective, LossAndGradient, Objective, Rows
from mbmo_solvers.descent.optimizers import Moments, Optimizer

# A softmax has a bounded gradient, so a run can be hopeless without ever overflowing. These are the
# rises over the first loss that count as divergence, in units of that loss (or of 1, if it is smaller).
# A run may recover from a spike, so the limit on the way is the looser one.
_RISE_ON_THE_WAY = 1e4
_RISE_AT_THE_END = 2.0


_RULES = {
    "function": Rule("callable", callable),
    "optimizer": instance("an Optimizer", Optimizer),
    "max_epochs": COUNT,
    "line_search": LINE_SEARCH,
    "n_rows": COUNT | NONE,
    "batch_size": COUNT | NONE,
}


class DivergenceError(ArithmeticError):
    """The loss grew instead of falling. A lower learning rate or standardised features usually help.

    It is raised if the loss stops being finite, rises by 10,000 times its first value, or ends more than
    twice that value above it. A first value below 1 counts as 1.
    """


@dataclass(frozen=True)
class Descent:
    """The result of `minimize`.

    Attributes
    ----------
    weights : ndarray of shape (n_weights,)
        The final weights.
    loss : float
        The loss at `weights`, on all rows.
    loss_curve : list of float
        The loss after each epoch. With mini-batches, its mean during the epoch.
    seconds_curve : list of float
        The CPU seconds from the start to the end of each epoch, without those of the monitor.
    monitor_curve : list of float
        What the monitor returned after each epoch. It is empty without one.
    steps : list of float
        The step of each line search, which is 1 where it did not jump.
    """

    weights: Floats
    loss: float
    loss_curve: list[float]
    seconds_curve: list[float]
    monitor_curve: list[float]
    steps: list[float]


@dataclass
class Checkpoint:
    """Where a run stands, without its data. A new one stands at the start."""

    epoch: int = 0
    first_loss: float = math.nan
    moments: Moments | None = None
    # The weights, first moment and step that the line search remembers.
    search: tuple[Floats, Floats | None, float] | None = None
    rng: Any = None  # the generator that shuffles the rows


def minimize(
    function: LossAndGradient,
    start: ArrayLike,
    optimizer: Optimizer,
    *,
    max_epochs: int,
    line_search: LineSearch | None = None,
    n_rows: int | None = None,
    batch_size: int | None = None,
    random_state: Seed = None,
    monitor: Callable[[Floats], float] | None = None,
) -> Descent:
    """Minimise a function of a vector with a gradient method, with or without the line search.

    Parameters
    ----------
    function : callable
        `function(weights)` returns the loss and its gradient. With `n_rows`, the call is
        `function(weights, rows)`, and returns their means over the rows with these indices.
    start : array-like of shape (n_weights,)
        The starting weights. The run is in float32 if they are, and otherwise in float64.
    optimizer : Optimizer
        `GradientDescent`, `Momentum`, `Adam` or your own.
    max_epochs : int
        The number of epochs. Without mini-batches, an epoch is one step.
    line_search : LineSearch, default=None
        The settings of the line search, or `None` to run without it.
    n_rows : int, default=None
        The number of rows that the loss is a mean over. Without it, `LineSearch.published()` takes the
        loss to be a sum already.
    batch_size : int, default=None
        The number of rows per step, or `None` for all. It needs `n_rows`.
    random_state : int, Generator or RandomState, default=None
        Seeds the order of the rows.
    monitor : callable, default=None
        `monitor(weights)` is called after each epoch, and its time is not counted.

    Returns
    -------
    Descent
        The final weights and the curves.

    Raises
    ------
    DivergenceError
        If the loss grows instead of falling.

    Examples
    --------
    >>> import numpy as np
    >>> from mbmo_solvers import GradientDescent, LineSearch, minimize
    >>> def squares(weights):
    ...     return np.sum((weights - 3) ** 2), 2 * (weights - 3)
    >>> run = minimize(squares, np.zeros(2), GradientDescent(0.05), max_epochs=50, line_search=LineSearch())
    >>> run.weights.round(2).tolist()
    [3.0, 3.0]
    """
    check_parameters(locals(), _RULES)
    weights = np.asarray(start)
    if weights.ndim != 1:
        raise ValueError(f"start must be a flat vector; got the shape {weights.shape}.")
    if batch_size is not None and n_rows is None:
        raise ValueError(f"batch_size={batch_size} needs n_rows, the number of rows to draw from; got None.")
    return descend(
        FunctionObjective(function, n_rows),
        weights.astype(np.float32 if weights.dtype == np.float32 else np.float64),
        optimizer,
        max_epochs=max_epochs,
        line_search=line_search,
        batches=shuffled_batches(n_rows or 1, batch_size, generator(random_state)),
        monitor=monitor,
        checkpoint=Checkpoint(),
    )


def shuffled_batches(n_rows: int, size: int | None, rng: Any) -> Callable[[], list[Rows]] | None:
    """Return a function that deals out one epoch's mini-batches, or None if one batch holds all rows."""
    if size is None or size >= n_rows:
        return None
    return lambda: np.split(rng.permutation(n_rows).astype(np.intp, copy=False), range(size, n_rows, size))


# Overflow is an expected outcome: a trial step is refused for it, and a run ends in DivergenceError.
@np.errstate(over="ignore", invalid="ignore")
def descend(
    objective: Objective,
    start: Floats,
    optimizer: Optimizer,
    *,
    max_epochs: int,
    line_search: LineSearch | None,
    batches: Callable[[], list[Rows]] | None,
    monitor: Callable[[Floats], float] | None,
    checkpoint: Checkpoint,
) -> Descent:
    """Run from the weights `start` and the checkpoint's epoch up to `max_epochs`, and update the checkpoint."""
    began = time.process_time()
    if not checkpoint.moments or batches is None:
        point = objective.at(start)
    if not checkpoint.moments:
        if not math.isfinite(point.loss):
            raise ValueError(f"The loss at the starting weights must be finite; got {point.loss}.")
        checkpoint.first_loss, checkpoint.moments = point.loss, Moments.zero(start)
    weights, moments, first_loss, search = start, checkpoint.moments, checkpoint.first_loss, None
    if line_search and checkpoint.search:
        search = Search(line_search, objective, objective.at(checkpoint.search[0]), moments)
        _, search.previous_moment, search.step = checkpoint.search
    elif line_search:
        search = Search(line_search, objective, point, moments)
    losses, seconds, monitored, steps = [], [], [], []

    for epoch in range(checkpoint.epoch + 1, max_epochs + 1):
        # The search holds on to earlier points, so their weights must not change.
        weights = weights.copy()
        search_is_due = search is not None and search.is_due(epoch)
        if batches is None:
            optimizer.step(weights, point.gradient(), moments)
        else:
            loss = _pass_over(batches(), objective, optimizer, weights, moments)
        if batches is None or search_is_due or epoch == max_epochs:
            point = objective.at(weights)
        if search is not None and search_is_due:
            step, point = search.jump(point)
            steps.append(step)
            weights = point.weights

        losses.append(point.loss if batches is None else loss)
        _refuse_rise(first_loss, losses[-1], _RISE_ON_THE_WAY, epoch, optimizer)
        seconds.append(time.process_time() - began)
        if monitor is not None:
            monitored.append(monitor(weights))
            began = time.process_time() - seconds[-1]

    final_loss = point.loss if np.isfinite(weights).all() else math.nan
    _refuse_rise(first_loss, final_loss, _RISE_AT_THE_END, max_epochs, optimizer)
    checkpoint.epoch = max_epochs
    checkpoint.search = (search.previous.weights, search.previous_moment, search.step) if search else None
    return Descent(weights, final_loss, losses, seconds, monitored, steps)


def _pass_over(
    batches: list[Rows], objective: Objective, optimizer: Optimizer, weights: Floats, moments: Moments
) -> float:
    """Take one step per batch, in place, and return the mean loss met on the way."""
    total = 0.0
    for rows in batches:
        point = objective.at(weights, rows)
        optimizer.step(weights, point.gradient(), moments)
        total += point.loss * len(rows)
    return total / sum(map(len, batches))


def _refuse_rise(first_loss: float, loss: float, rise: float, epoch: int, optimizer: Optimizer) -> None:
    if not math.isfinite(loss) or loss > first_loss + rise * max(abs(first_loss), 1):
        raise DivergenceError(
            f"Training diverged: the loss went from {first_loss:.4g} to {loss:.4g} by epoch {epoch} "
            f"of {optimizer}. Lower the learning rate, or standardise the features."
        )
