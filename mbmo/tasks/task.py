"""The objective: fit a learner on a share of the training rows, and measure its loss and its time."""

import math
import os
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from mbmo.arrays import Array
from mbmo.errors import InputError, listing, require
from mbmo.space import Parameter, Params, Real, Space
from mbmo.tasks.learners import DESCENT, check_solvers, learner_space, make_learner, usual_values
from mbmo.tasks.metrics import METRICS
from mbmo.tasks.split import Split
from mbmo.trials import Objective
from mbmo.workers import timed

FEWEST_ROWS = 200
LADDER_STEP = 2.5  # between the rows of one first guess and the next
LADDER_ROWS = 3000  # beyond these the search climbs by itself, with better settings
VARIATIONS = 6
CLEARLY = 1.3  # times as slow: more than the noise of a time
INSTANT = 0.005  # seconds: below this a fit's time is mostly overhead and noise


def check_metric(metric: str, solvers: Sequence[str]) -> str:
    """The metric's column name."""
    name = metric.strip().lower().replace("-", "_").replace(" ", "_")
    require(name in METRICS, "metric", f"one of {listing(METRICS)}", metric)
    if name == "log_loss" and (unable := [solver for solver in solvers if solver not in DESCENT]):
        raise InputError(
            f"log_loss needs probabilities, which {listing(unable)} cannot give; "
            f"choose solvers among {listing(DESCENT)}"
        )
    return name


class Task:
    """A picklable objective, with its space and objectives. With `subsample` off, every fit takes all rows."""

    def __init__(
        self,
        split: Split,
        solvers: Sequence[str],
        metric: str = "error",
        seed: int = 0,
        subsample: bool = True,
    ) -> None:
        self.split, self.seed = split, seed
        self.solvers = check_solvers(solvers)
        self.metric = check_metric(metric, self.solvers)
        self.test_name = f"test_{self.metric}"
        self.objectives = {
            self.metric: Objective("min"),
            "seconds": Objective("min", log=True, cost=True, enough=INSTANT),
        }
        self.space: dict[str, Parameter] = learner_space(self.solvers)
        self._rows, self._classes = len(split.training.y), len(np.unique(split.training.y))
        self._least_share = max(min(FEWEST_ROWS, self._rows // 4), self._classes) / self._rows
        if subsample and self._least_share < 1:
            self.space["share"] = Real(self._least_share, 1, log=True)
        self._smallest_guess = {guess["solver"]: guess for guess in reversed(self.first_guesses())}
        self._warm: set[tuple[int, str]] = set()
        self._seen: list[tuple[float, float]] = []

    def __call__(self, params: Params) -> dict[str, float]:
        self._warm_up(params["solver"])
        model, seconds = self.fit(params)
        loss, standard_error = METRICS[self.metric](model, self.split.validation)
        result = {self.metric: loss, "seconds": seconds, f"{self.metric}_se": standard_error}
        # What this worker has clearly beaten will not be on the front, so its test loss is not worth the time.
        if not any(other < loss and CLEARLY * time < seconds for other, time in self._seen):
            result[self.test_name] = self.test_loss(model)
            self._seen.append((loss, seconds))
        return result

    def test_loss(self, model: Any) -> float:
        return METRICS[self.metric](model, self.split.test).value

    def rows_of(self, params: Params) -> int:
        return int(max(round(params.get("share", 1) * self._rows), self._classes))

    def fit(self, params: Params) -> tuple[Any, float]:
        """The fitted learner, and the CPU seconds that the fit took."""
        rows = self.split.training.head(self.rows_of(params))
        model = make_learner(params, self.seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), timed() as fit:
            model.fit(rows.X, rows.y)
        return model, fit.seconds

    def prepare(self) -> None:
        """Load each learner's code, compiled parts included, before any fit is timed."""
        for solver in self.solvers:
            learner = make_learner({"solver": solver}, self.seed)
            if hasattr(learner, "warm_up"):  # it covers the paths that only some settings take
                learner.warm_up()
            self._warm_up(solver)

    def on_one_thread(self) -> AbstractContextManager[Any]:
        """As in a worker, for fits in the driver."""
        for solver in self.solvers:  # only libraries that are loaded can be limited
            make_learner({"solver": solver}, self.seed)
        return cast(AbstractContextManager[Any], threadpool_limits(1))

    def first_guesses(self) -> list[Params]:
        """A cheap start: each learner's usual settings on few rows, and one learner's on more and all around."""
        X = self.split.training.head(5000).X
        variance = (
            X.multiply(X).mean(axis=0) - np.square(X.mean(axis=0)) if sparse.issparse(X) else X.var(axis=0)
        ).sum()
        usual = usual_values(gamma=float(np.clip(1 / max(variance, 1e-9), 2.0**-15, 2.0**15)))
        space, rng = Space(self.space), np.random.default_rng(self.seed)
        shares = self._ladder()
        climber = "smo" if "smo" in self.solvers else self.solvers[0]
        guesses = [usual | {"solver": solver, "share": shares[0]} for solver in self.solvers]
        guesses += [usual | {"solver": climber, "share": share} for share in shares[1:]]
        near = space.encode([space.check(self._known(usual | {"solver": climber, "share": shares[0]}))])[0]
        for point in space.latin_hypercube(VARIATIONS, rng):
            # Not all the way to a random point: most of the space does no better than the majority class.
            varied = space.decode(np.where(space.categorical, near, near + 0.4 * (point - near)))
            guesses.append(varied | {"share": shares[min(1, len(shares) - 1)]})
        return [space.check(self._known(guess)) for guess in guesses]

    def _ladder(self) -> Array:
        """The first guesses' shares of the rows, from the least up."""
        least = self._least_share
        most = max(min(LADDER_ROWS / self._rows, 1), least) if "share" in self.space else least
        steps = math.ceil(math.log(most / least, LADDER_STEP))
        return np.asarray(np.geomspace(least, most, steps + 1).clip(least, 1))

    def _known(self, params: Params) -> Params:
        return {name: value for name, value in params.items() if name in self.space}

    def baseline(self) -> tuple[float, float]:
        """The validation and test losses of always predicting the majority class, or the classes' shares."""
        split = self.split
        model = DummyClassifier(strategy="prior").fit(split.training.X, split.training.y)
        return METRICS[self.metric](model, split.validation).value, self.test_loss(model)

    def _warm_up(self, solver: str) -> None:
        """Once per process, since a forked one pays for each page of memory that it touches first."""
        if (os.getpid(), solver) not in self._warm:
            self._warm.add((os.getpid(), solver))
            model, _ = self.fit(self._smallest_guess[solver] | {"share": self._least_share / 4})
            model.predict(self.split.validation.head(10).X)
