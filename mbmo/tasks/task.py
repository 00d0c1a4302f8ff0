"""A problem with its learners, metric and cost: the space, and how a configuration becomes a model."""

import inspect
import math
import warnings
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from mbmo.arrays import Array, Indices
from mbmo.errors import InputError, listing
from mbmo.space import Categorical, Parameter, Params, Real
from mbmo.tasks.costs import PREDICTED_ROWS, TRAINING_TIME, Cost
from mbmo.tasks.data.dataset import category_columns, text_columns
from mbmo.tasks.encodings import FOR_TREES, RELEVANCE_ROWS, SUPERVISED, Relevance, scalings
from mbmo.tasks.learners import LEARNERS, SETTINGS, named_learners
from mbmo.tasks.metrics import Metric, Score
from mbmo.tasks.problems import Problem, Regression
from mbmo.tasks.records import Learner
from mbmo.tasks.rows import EncodedRows, WeightedRows
from mbmo.tasks.split import Part, weights_of
from mbmo.trials import Objective
from mbmo.workers import timed

MIN_ROWS = 200  # of a fit
MAX_PAIRS_SECONDS = 0.3  # for all pairs of classes: a solver that needs more is searched only if it is named


class Task:
    """A problem with the learners to search, the metric and the cost.

    Without `solvers`, it has all installed learners that suit the problem, its classes and the metric. Without
    `subsample` every fit takes all rows. Without `preparing`, columns are scaled by their range, and neither
    weights nor the target's scale are searched.
    """

    def __init__(
        self,
        problem: Problem,
        solvers: Sequence[str] | None = None,
        metric: str | Metric | None = None,
        cost: Cost = TRAINING_TIME,
        seed: int = 0,
        subsample: bool = True,
        preparing: bool = True,
    ) -> None:
        self.problem, self.split, self.cost, self.seed = problem, problem.split, cost, seed
        self.metric, self.is_regression = problem.metric(metric), isinstance(problem, Regression)
        self.calibrates = problem.needs_probabilities(self.metric)
        traits = {"regression": self.is_regression, "categories": category_columns(self.split.X)}
        self._traits = {None, *(name for name, is_so in traits.items() if is_so)}
        self.learners = self._suitable(solvers)
        self.objectives = {self.metric.name: Objective(self.metric.direction), cost.name: cost.objective}
        self.rows = len(self.split.training)
        self.min_rows = (
            self.rows if not subsample else max(min(MIN_ROWS, self.rows // 4), len(problem.classes), 2)
        )
        self._preparing, self._scalings = preparing, scalings(self.split.X)
        self._encoded: dict[Hashable, EncodedRows] = {}
        self.space = self.space_of(self.learners)

    def space_of(self, learners: Sequence[Learner]) -> dict[str, Parameter]:
        """The space of these learners. A parameter that several of them have is searched once, for all."""
        space: dict[str, Parameter] = {"solver": Categorical([learner.name for learner in learners])}

        def add(name: str, parameter: Parameter, owners: Sequence[Learner]) -> None:
            if owners:
                space[name] = replace(parameter, when=parameter.when or {"solver": [o.name for o in owners]})

        for name, setting in SETTINGS.items():
            add(name, setting.parameter, [o for o in learners if name in self._settings_of(o)])
        if self.min_rows < self.rows:
            space["share"] = Real(self.min_rows / self.rows, 1, log=True, fidelity=True)
        if not self._preparing:
            return space
        # The defaults are what the trials of a study without these parameters had.
        add(
            "scaling",
            Categorical(self._scalings, default="range"),
            [o for o in learners if not o.family.is_trees],
        )
        if self.metric.name in ("balanced_error", "f1"):
            add("balanced", Categorical([True, False], default=False), [o for o in learners if o.weights])
        if isinstance(self.problem, Regression) and self.problem.is_positive:
            add("log_target", Categorical([False, True]), learners)
        return space

    def encoded(self, params: Params, training: Indices | None = None) -> EncodedRows:
        """The split's rows in the encoding that a configuration needs.

        A scaling that looks at the target is fitted only to the `training` rows, by default the saved model's.
        """
        encoding = FOR_TREES if LEARNERS[params["solver"]].family.is_trees else params.get("scaling", "range")
        if encoding in SUPERVISED:
            rows = (self.split.training if training is None else training)[:RELEVANCE_ROWS]
            if (key := (encoding, rows.tobytes())) not in self._encoded:
                plain = self.encoded(params | {"scaling": "robust"})
                known = Part(plain.take(rows), self.split.y[rows], weights_of(self.split.weights, rows))
                relevance = Relevance(self.is_regression, SUPERVISED[encoding]).fit(*self.weighted({}, known))
                self._encoded[key] = WeightedRows(plain, relevance)
            return self._encoded[key]
        if encoding not in self._encoded:
            self._encoded[encoding] = EncodedRows(self.split, encoding)
        return self._encoded[encoding]

    def encode_texts(self) -> None:
        """Fit the encodings of text columns now, since they take longer than a first trial may."""
        for learner, scaling in product(self.learners, self._scalings) if text_columns(self.split.X) else ():
            self.encoded({"solver": learner.name, "scaling": scaling}).test  # noqa: B018

    def share_of(self, rows: Indices, params: Params) -> Indices:
        return rows[: max(round(params.get("share", 1) * len(rows)), len(self.problem.classes), 2)]

    def training_data(self, params: Params, rows: Indices) -> tuple[Any, Array, Array | None]:
        """The features, targets and weights for a configuration's share of these rows."""
        encoded, rows = self.encoded(params, rows), self.share_of(rows, params)
        weights = weights_of(self.split.weights, rows)
        return self.weighted(params, Part(encoded.take(rows), self.split.y[rows], weights))

    def weighted(self, params: Params, part: Part) -> tuple[Any, Array, Array | None]:
        """The features, targets and weights to fit to a part.

        The weights average 1, so that their unit does not change what a penalty means.
        """
        weights = part.weights if part.weights is not None and part.weights.any() else None
        if params.get("balanced"):
            weights = _balanced(part.y, np.ones(len(part.y)) if weights is None else weights)
        weights = None if weights is None else weights / weights.mean()
        return part.X, self.problem.targets(part.y, params), weights

    def estimator(
        self, params: Params, steps: int | None = None, calibrated: bool = False, pauses: Sequence[int] = ()
    ) -> Any:
        """A configuration's unfitted estimator. `steps` and `pauses` are for a learner that grows in stages."""
        learner = LEARNERS[params["solver"]]
        kind = learner.estimator(self.is_regression)
        settings = {name: params[name] for name in self._settings_of(learner) if name in params}
        # These go only to estimators that take them. A setting that it does not take is an error.
        offered: dict[str, Any] = {
            "random_state": self.seed,
            "categories": len(category_columns(self.split.X)),
        }
        offered |= {"pauses": tuple(pauses)} | ({"steps": steps, "max_epochs": steps} if steps else {})
        offered |= {"probability": True} if calibrated or self.calibrates else {}
        taken = inspect.signature(kind).parameters
        accepted = {name: value for name, value in offered.items() if name in taken}
        return kind(**learner.arguments_for(settings, self.is_regression) | accepted)

    def can_pause(self, params: Params) -> bool:
        """Whether a trial may be paused.

        One on a share of the rows may not, since more rows are a better use of the time than more steps.
        """
        return LEARNERS[params["solver"]].can_pause and params.get("share", 1) == 1

    def validate(self, outputs: Array) -> Score:
        """The score of the outputs for the first validation rows, which come fold after fold."""
        rows = self.split.validation[: len(outputs)]
        return self.metric.validate(outputs, self.split.y[rows], weights_of(self.split.weights, rows))

    def test(self, outputs: Array, threshold: float | None) -> float:
        """The score of the outputs for the test rows."""
        return self.metric.score(outputs, self.split.test.y, self.split.test.weights, threshold).value

    def outputs(self, params: Params, model: Any, X: Any) -> Array:
        """A fitted model's outputs for the encoded rows X."""
        return self.problem.outputs(model, self.problem.predictions(model, X), params)

    def residuals(self, outputs: Array) -> Array:
        """The weighted residuals (n, k) of values or probabilities for the validation rows.

        Their squares add up to the weighted mean squared error.
        """
        return np.asarray(
            self.problem.residuals(outputs, self.split.validation_y) * self._root_shares[:, None]
        )

    @cached_property
    def _root_shares(self) -> Array:
        y, weights = self.split.validation_y, weights_of(self.split.weights, self.split.validation)
        weights = np.ones(len(y)) if weights is None or not weights.any() else weights
        if self.metric.name == "balanced_error":
            weights = _balanced(y, weights)
        return np.asarray(np.sqrt(weights / weights.sum()))

    def test_seconds(self, predict_seconds: float) -> float:
        """The time to predict the test rows, from a trial's time for `PREDICTED_ROWS` rows."""
        return predict_seconds * len(self.split.test.y) / PREDICTED_ROWS

    def baseline(self) -> tuple[str, Score, Score]:
        """What the best constant prediction is, and its scores on the validation and the test rows."""
        split, test = self.split, self.split.test
        known = split.y[split.training], weights_of(split.weights, split.training)
        guess, output = self.problem.baseline(self.metric, *known)
        validated = self.validate(np.broadcast_to(output, (len(split.validation_y), *output.shape)))
        outputs = np.broadcast_to(output, (len(test.y), *output.shape))
        return guess, validated, self.metric.score(outputs, test.y, test.weights, validated.threshold)

    def on_one_thread(self) -> AbstractContextManager[Any]:
        """A context that limits fits in the driver to one thread, as they are in a worker."""
        for learner in self.learners:  # only libraries that are loaded can be limited
            learner.estimator(self.is_regression)
        return cast(AbstractContextManager[Any], threadpool_limits(1))

    def _settings_of(self, learner: Learner) -> list[str]:
        return [name for name in learner.settings if SETTINGS[name].needs in self._traits]

    def _suitable(self, solvers: Sequence[str] | None) -> list[Learner]:
        able = [learner for learner in LEARNERS.values() if learner.regressor or not self.is_regression]
        weighing = [learner for learner in able if learner.weights or self.split.weights is None]
        if solvers is None:
            suited = [learner for learner in able if learner.probabilities or not self.calibrates]
            pairs = math.comb(len(self.problem.classes), 2)
            suited = [learner for learner in suited if pairs * learner.pair_seconds < MAX_PAIRS_SECONDS]
            return [learner for learner in suited if learner.is_installed and learner in weighing]
        named = {name.strip().lower() for name in solvers}
        if unable := [name for name, learner in LEARNERS.items() if name in named and learner not in able]:
            choices = listing(learner.name for learner in able)
            raise InputError(f"{listing(unable)} cannot do regression; choose solvers among {choices}")
        if unable := [learner.name for learner in able if learner.name in named and learner not in weighing]:
            choices = listing(learner.name for learner in weighing)
            raise InputError(f"{listing(unable)} cannot weight rows; choose solvers among {choices}")
        return [learner for learner in named_learners(solvers) if learner in weighing]


def _balanced(y: Indices, weights: Array) -> Array:
    totals = np.bincount(y, weights)
    return np.asarray(weights / np.where(totals > 0, totals, 1)[y])


def fit(model: Any, X: Any, y: Any, weights: Array | None) -> float:
    """Fit the model, and return the CPU seconds that it took."""
    options = {} if weights is None else {"sample_weight": weights}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), timed() as timer:
        model.fit(X, y, **options)
    return timer.seconds
