"""An Armijo search along the direction of the last few epochs.

After Martín-Baos, García-Ródenas, Rodríguez-Benítez and López-García, "Enhancing the convergence
speed of line search methods: Applications in Neural Network training" (EURO 2024).

    y_t   the base optimiser's result after the t-th `interval` of epochs
    d     y_t − y_{t−1}. It contains the previous jump, so α − 1 acts as a momentum coefficient.
    α_t   the step that the search finds
    ω_t   y_{t−1} + α_t·d, where the base optimiser goes on
"""

from typing import ClassVar, Protocol, Self

from sklearn.base import BaseEstimator

from mbmo_solvers.checks import (
    COUNT,
    NON_NEGATIVE,
    NONE,
    Rule,
    check_parameters,
    instance,
    number,
    word,
)
from mbmo_solvers.descent.objective import Floats, Objective, Point

# Multiplying and dividing by γ can end a rounding error short of a bound, which is not worth another trial.
_ROUNDING = 1 + 1e-9


class LineSearch(BaseEstimator):
    """Settings of the line search, which accelerates a gradient method.

    Every `interval` epochs, the search takes the direction d in which the weights have moved since the
    last search, and jumps further along it if that lowers the training loss.

    Parameters
    ----------
    growth : float, default=2.0
        The factor between one trial step and the next. It must be above 1.
    armijo : float, default=1e-4
        The Armijo constant θ. A step μ is accepted if it lowers the loss by at least μθ‖d‖². A large θ
        switches the search off.
    max_step : float, default=3.0
        The largest step. A step of 1 is the optimiser's own result.
    interval : int, default=2
        The number of epochs between searches. At a high learning rate prefer an even number, over
        which the optimiser's zigzag cancels. With momentum or Adam, try 10 to 20.
    moments : {"keep", "reset", "extrapolate"}, default="keep"
        What a jump does to the moments of momentum and Adam: leave them as they are, start them anew,
        or move the first moment by the same step as the weights.
    reduction : {"mean", "sum"}, default="mean"
        Whether `armijo` applies to the mean of the loss over the rows, or to its sum. On N rows, `"sum"`
        is the same as dividing `armijo` by N. The optimiser always works on the mean.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "growth": number("a finite number above 1", lambda value: value > 1),
        "armijo": NON_NEGATIVE,
        "max_step": number("a finite number of at least 1", lambda value: value >= 1),
        "interval": COUNT,
        "moments": word("keep", "reset", "extrapolate"),
        "reduction": word("mean", "sum"),
    }
    reduction = "mean"  # for the models that were saved without it

    def __init__(
        self,
        *,
        growth: float = 2.0,
        armijo: float = 1e-4,
        max_step: float = 3.0,
        interval: int = 2,
        moments: str = "keep",
        reduction: str = "mean",
    ) -> None:
        self.growth = growth
        self.armijo = armijo
        self.max_step = max_step
        self.interval = interval
        self.moments = moments
        self.reduction = reduction

    @classmethod
    def published(cls) -> Self:
        """Return the setting of the method's authors, for any number of rows.

        Returns
        -------
        LineSearch
            `LineSearch(growth=1.1, armijo=0.5, max_step=1.5, interval=10, reduction="sum")`.
        """
        return cls(growth=1.1, armijo=0.5, max_step=1.5, interval=10, reduction="sum")


LINE_SEARCH = instance("a LineSearch", LineSearch) | NONE


class OptimizerState(Protocol):
    """What a jump may change of an optimiser's memory."""

    first: Floats

    def reset(self) -> None: ...


class Search:
    """The searches of one run: remembers y_{t−1}, the first moment there, and α_{t−1}."""

    def __init__(
        self, settings: LineSearch, objective: Objective, start: Point, moments: OptimizerState
    ) -> None:
        check_parameters(vars(settings), settings._rules)
        self._settings = settings
        self._objective = objective
        self._moments = moments
        self._armijo = settings.armijo / (objective.n_rows if settings.reduction == "sum" else 1)
        self.previous = start
        self.previous_moment = moments.first.copy() if settings.moments == "extrapolate" else None
        self.step = max(1.0, float(settings.max_step / settings.growth))

    def is_due(self, epoch: int) -> bool:
        return epoch % self._settings.interval == 0

    def jump(self, reached: Point) -> tuple[float, Point]:
        """Given y_t, return the step taken and ω_t, and adjust the moments in place."""
        self.step, landing = self._armijo_step(reached)
        self.previous = reached
        step, landing = (self.step, landing) if landing.loss < reached.loss else (1.0, reached)
        if self._settings.moments == "reset" and step > 1:
            self._moments.reset()
        if self.previous_moment is not None:
            # The second moment stays: it is a scale, and its extrapolation could be negative.
            before, first = self.previous_moment, self._moments.first.copy()
            self._moments.first = first + (step - 1) * (first - before)
            self.previous_moment = first
        return step, landing

    def _armijo_step(self, reached: Point) -> tuple[float, Point]:
        start, growth, longest = self.previous, float(self._settings.growth), float(self._settings.max_step)
        direction = reached.weights - start.weights
        required_slope = self._armijo * float(direction @ direction)
        point_at = self._objective.along(start, reached)

        def accepted(step: float) -> Point | None:
            point = reached if step == 1 else point_at(step)
            # Written so that a NaN loss is refused.
            return point if start.loss - point.loss >= step * required_slope else None

        step = self.step
        if landing := accepted(step):
            # The last step is cut to fit. If it were left out, a search that once fell back to 1 could
            # reach only powers of γ, and lose most of its gain for the rest of the run.
            while step * _ROUNDING < longest and (further := accepted(longer := min(step * growth, longest))):
                step, landing = longer, further
            return step, landing
        while (step := step / growth) > _ROUNDING:
            if landing := accepted(step):
                return step, landing
        return 1.0, reached
