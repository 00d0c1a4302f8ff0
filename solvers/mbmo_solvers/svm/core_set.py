"""What CVM and BVM share: the squared-hinge SVM as a ball, and the random search for points outside it.

Q   Qᵢⱼ = yᵢyⱼ(Kᵢⱼ + 1) + δᵢⱼ/C: the inner products of the points that the ball must enclose
κ   Qᵢᵢ = 2 + 1/C
α   the centre, as weights on the core points: α ≥ 0 and Σα = 1
m   Qα
q   αᵀQα. Point i lies at the squared distance κ + q − 2mᵢ from the centre.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mbmo_solvers.checks import POSITIVE, Seed, word
from mbmo_solvers.kernel import Array, Points, centre_of, embed, kernel
from mbmo_solvers.precision import cheapest_precision
from mbmo_solvers.svm.classifier import SupportVectorSolver, UnweightedSolver
from mbmo_solvers.svm.dual import step_budget
from mbmo_solvers.svm.examples import Examples
from mbmo_solvers.svm.model import Solution
from mbmo_solvers.threads import Threads

BATCH = 60  # candidates, half from each class
MAX_CORE = 50_000  # the most core points: a safety cap
_FIRST_SLACK = 0.1  # of the ball's radius, in the first stage
_MAX_SHORTFALL = 0.5  # a fit whose margins may be short by more than this has not converged
_MAX_REFINEMENT = 4  # the factor by which tol="auto" may be refined, where that makes a fit converge


class Pool:
    """The rows from which candidates are drawn, the negative class first."""

    def __init__(self, y: Array, fruitless_batches: int, rng: np.random.Generator) -> None:
        self.rows, self.negatives = np.argsort(y, kind="stable"), int(np.count_nonzero(y < 0))
        self.fruitless_batches, self.rng = fruitless_batches, rng

    @property
    def is_small(self) -> bool:
        """Whether scanning the whole pool is no more work than a fruitless search."""
        return len(self.rows) <= self.fruitless_batches * BATCH

    def draw(self, batches: int) -> Array:
        """Candidates as (batches, BATCH), with replacement. A small pool gives all its rows in every batch."""
        if self.is_small:
            return np.tile(self.rows, (batches, 1))
        draws = self.rng.random((batches, BATCH))
        if 0 < self.negatives < len(self.rows):
            draws[:, ::2] *= self.negatives
            draws[:, 1::2] = self.negatives + np.floor(draws[:, 1::2] * (len(self.rows) - self.negatives))
        else:
            draws *= len(self.rows)
        return self.rows[draws.astype(np.intp)]

    def remove(self, row: int) -> None:
        position = int(np.argmax(self.rows == row))
        self.rows = np.concatenate([self.rows[:position], self.rows[position + 1 :]])
        self.negatives -= position < self.negatives


@dataclass
class Ball(ABC):
    """The state of one fit: a centre `alpha` on the rows in `core`."""

    points: Points
    y: Array
    C: float
    tol: float
    megabytes: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.kappa = 2 + 1 / self.C
        self.steps_left = step_budget(len(self.y))
        self.core: Array = np.arange(0)
        self.alpha: Array = np.zeros(0)
        self.q = 0.0
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Choose the first core points and their weights."""

    @abstractmethod
    def enclose(self, slack: float) -> bool:
        """Move until no point is found beyond 1 + slack times the radius. Return False at a safety cap."""

    def search(self, pool: Pool, core_points: Points) -> Iterator[tuple[Array, Array]]:
        """Batches of candidates, each with its m. For a core point, that lacks the term αᵢ/C."""
        beta = self.alpha * self.y[self.core]
        bias, beta = beta.sum(), beta.astype(self.points.dtype)
        for batch in pool.draw(min(1, len(pool.rows)) if pool.is_small else pool.fruitless_batches):
            yield batch, self.y[batch] * (kernel(self.points[batch], core_points) @ beta + bias)


class CoreSetSolver(UnweightedSolver, SupportVectorSolver):
    """Grows a core set in stages, halving the ball's slack each time until it is `tol`."""

    _ball: ClassVar[type[Ball]]
    _rules = UnweightedSolver._rules | {"tol": POSITIVE | word("auto")}
    _warning = (
        "stopped at a safety cap, or at a tol too coarse for this C and data, and may predict badly. "
        "Lower C or tol, or use SMO."
    )

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float | str = "auto",
        cache_size: float = 1024,
        random_state: Seed = None,
        *,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.cache_size = cache_size
        self.random_state = random_state
        self.probability = probability

    def _solve(self, pair: Examples, rng: np.random.Generator, threads: Threads) -> Solution:
        X, y = pair.X, pair.y
        C, kappa = float(self.C), 2 + 1 / float(self.C)
        tol = (2e-6 + 2 / (15_000 * C)) / (2 * kappa) if self.tol == "auto" else float(self.tol)
        points = cheapest_precision(embed(X, self.gamma_, centre_of(X)), tol * kappa / 4)
        ball = self._ball(points, y, C, tol, self.cache_size, rng)
        slack = max(_FIRST_SLACK, tol)
        while (converged := ball.enclose(slack)) and slack > tol:
            slack = max(slack / 2, tol)
        # The search tolerates margins that are short by slack·κ/q. Near 1, a useless model would pass it.
        finest = tol / _MAX_REFINEMENT if self.tol == "auto" else tol
        while converged and finest * kappa <= _MAX_SHORTFALL * ball.q < slack * kappa:
            slack = ball.tol = slack / 2
            converged = ball.enclose(slack)
        converged = converged and slack * kappa <= _MAX_SHORTFALL * ball.q
        beta = ball.alpha * y[ball.core] / ball.q  # Dividing by q puts the margins at ±1.
        return Solution(ball.core, beta, beta.sum(), converged)
