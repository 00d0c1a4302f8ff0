"""The learners of `mbmo tune`. Adding one takes a record in `LEARNERS`, and its new parameters in `SETTINGS`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mbmo.errors import listing, require
from mbmo.space import Categorical, Integer, Params, Real
from mbmo.tasks.records import Family, Learner, Setting
from mbmo_solvers.extras import require_extras


def _powers_of_two(low: int, high: int) -> Real:
    return Real(2.0**low, 2.0**high, log=True)


_SEARCHING = {"line_search": [True]}

SETTINGS = {
    "learning_rate": Setting(Real(0.005, 0.5, log=True), 0.2, time_power=-0.75, fidelity=-0.06),
    "leaves": Setting(Integer(2, 4096, log=True), 31, time_power=0.3, importance=3, drift=0.4),
    "leaf_rows": Setting(Integer(1, 256, log=True), 8),
    "column_share": Setting(Real(0.05, 1, log=True), 0.7),
    "bagging": Setting(Real(0.4, 1), 1.0, importance=0.7),
    "l2": Setting(Real(0.003, 100, log=True), 0.5),
    "bins": Setting(Integer(15, 1023, log=True), 255, importance=0.5),
    "category_splits": Setting(Categorical(["subsets", "single", "ordered"]), "subsets", needs="categories"),
    "random_splits": Setting(Categorical([False, True]), False, importance=1.5),
    "tree_leaf_rows": Setting(Integer(1, 64, log=True), 1, time_power=-0.1),
    "column_power": Setting(Real(0.2, 1), 0.65),
    "penalty": Setting(Real(1e-4, 1e3, log=True), 0.3, time_power=-0.1),
    "C": Setting(_powers_of_two(-15, 15), 8.0, time_power=0.1, importance=2),
    "gamma": Setting(_powers_of_two(-15, 15), 1.0, importance=3, drift=0.2),
    "epsilon": Setting(Real(0.003, 0.7, log=True), 0.1, time_power=-0.2, needs="regression"),
    "tol": Setting(_powers_of_two(-13, -1), 0.1, time_power=-0.1, importance=0.3),
    "cell_size": Setting(Integer(250, 64_000, log=True), 4000, time_power=0.4),
    "ball_tol": Setting(_powers_of_two(-19, -1), 1e-4, time_power=-0.2),
    "epochs": Setting(Integer(1, 128, log=True), 1, time_power=0.7),
    "basis_size": Setting(Integer(16, 2048, log=True), 32, time_power=1.3),
    "rank": Setting(Integer(16, 2048, log=True), 64, time_power=1),
    "n_landmarks": Setting(Integer(16, 2048, log=True), 128, time_power=1),
    "layers": Setting(Integer(1, 3), 2),
    "units": Setting(Integer(4, 512, log=True), 96, time_power=1),
    "alpha": Setting(Real(1e-9, 1e-2, log=True), 1e-5),
    "optimizer": Setting(Categorical(["gd", "momentum", "adam"]), "adam"),
    "learning_rate_factor": Setting(Real(0.03, 30, log=True), 1.0, importance=3),
    "max_epochs": Setting(Integer(1, 2000, log=True), 30, time_power=1, fidelity=0.3),
    "batch_size": Setting(Integer(32, 8192, log=True), 128, time_power=-0.2),
    "line_search": Setting(Categorical([False, True]), False),
    "growth": Setting(Real(1.05, 2, when=_SEARCHING), 1.5),
    "armijo": Setting(Real(1e-6, 0.9, log=True, when=_SEARCHING), 1e-3),
    "max_step": Setting(Real(1, 4, when=_SEARCHING), 2.0),
    "interval": Setting(Integer(1, 32, log=True, when=_SEARCHING), 4),
    # The default is what the trials of a study without this parameter had.
    "moments": Setting(
        Categorical(["keep", "reset", "extrapolate"], default="keep", when=_SEARCHING), "keep"
    ),
}

BOOSTING = Family(
    "boosting",
    promise=1.0,
    tunability=1.0,
    first_share=0.015,
    starts=(
        {},
        {"leaves": 128, "column_share": 1.0},
        {"leaves": 8, "column_share": 0.4, "bins": 1023},
    ),
    is_trees=True,
)
FOREST = Family("forest", 0.3, 0.5, 0.008, ({"random_splits": True, "column_power": 0.75}, {}), is_trees=True)
LINEAR = Family("linear", 0.15, 0.3, 0.003, ({}, {"penalty": 10.0}))
KERNEL = Family("kernel", 0.8, 1.5, 0.004, ({}, {"gamma": 6.0}, {"gamma": 0.2}, {"gamma": 30.0, "C": 32.0}))
NETWORK = Family("network", 0.25, 1.0, 0.005)


def _renaming(**names: str) -> Callable[[Params], Params]:
    return lambda settings: {names.get(name, name): value for name, value in settings.items()}


def _ridge_arguments(settings: Params) -> Params:
    return {"alpha": settings["penalty"], "max_iter": 200}


def _logistic_arguments(settings: Params) -> Params:
    return {"C": 1 / settings["penalty"], "max_iter": 200}


def _descent_arguments(settings: Params) -> Params:
    from mbmo_solvers import LineSearch

    arguments = dict(settings)
    if "units" in arguments:
        arguments["hidden_layer_sizes"] = (arguments.pop("units"),) * arguments.pop("layers")
    search = {name: arguments.pop(name) for name in _LINE_SEARCH if name in arguments}
    if arguments.pop("line_search", False):
        arguments["line_search"] = LineSearch(**search)
    return arguments


def _svm(
    name: str,
    classifier: str,
    *settings: str,
    regressor: str | None = None,
    time_power: float = 1.6,
    **facts: Any,
) -> Learner:
    own = ("C", "gamma", *settings, *(["epsilon"] if regressor else []))
    estimators = f"mbmo_solvers:{classifier}", regressor and f"mbmo_solvers:{regressor}"
    return Learner(name, KERNEL, own, *estimators, False, time_power=time_power, is_svm=True, **facts)


_LINE_SEARCH = ("growth", "armijo", "max_step", "interval", "moments")
_DESCENT = (
    "alpha",
    "optimizer",
    "learning_rate_factor",
    "max_epochs",
    "batch_size",
    "line_search",
    *_LINE_SEARCH,
)
_BOOSTING = ("learning_rate", "leaves", "leaf_rows", "column_share", "bagging", "l2", "bins", "random_splits")

# The first of each family leads its search.
LEARNERS: Mapping[str, Learner] = {
    learner.name: learner
    for learner in [
        Learner(
            "boosting",
            BOOSTING,
            (*_BOOSTING, "category_splits"),
            "mbmo.tasks.trees:BoostingClassifier",
            "mbmo.tasks.trees:BoostingRegressor",
            steps="trees",
            can_pause=True,
        ),
        Learner(
            "forest",
            FOREST,
            ("tree_leaf_rows", "column_power", "random_splits"),
            "mbmo.tasks.trees:ForestClassifier",
            "mbmo.tasks.trees:ForestRegressor",
            steps="trees",
        ),
        Learner(
            "linear",
            LINEAR,
            ("penalty",),
            "sklearn.linear_model:LogisticRegression",
            "sklearn.linear_model:Ridge",
            arguments=_logistic_arguments,
            regressor_arguments=_ridge_arguments,
        ),
        _svm("cells", "CellSVM", "tol", "cell_size", regressor="CellSVMRegressor", time_power=1.1),
        _svm("smo", "SMO", "tol", regressor="SMORegressor"),
        _svm("libsvm", "LibSVM", "tol", weights=False, extra="libsvm"),
        _svm("lasvm", "LASVM", "tol", "epochs", pair_seconds=0.001),
        _svm(
            "cvm", "CVM", "ball_tol", weights=False, pair_seconds=0.008, arguments=_renaming(ball_tol="tol")
        ),
        _svm(
            "bvm", "BVM", "ball_tol", weights=False, pair_seconds=0.0015, arguments=_renaming(ball_tol="tol")
        ),
        _svm("svmperf", "SVMPerf", "tol", "basis_size", time_power=1.1, pair_seconds=0.03),
        _svm("llsvm", "LLSVM", "rank", time_power=1.1, pair_seconds=0.001),
        Learner(
            "klr",
            KERNEL,
            ("gamma", "n_landmarks", *_DESCENT),
            "mbmo_solvers:KernelLogisticRegression",
            weights=False,
            arguments=_descent_arguments,
        ),
        Learner(
            "mlp",
            NETWORK,
            ("layers", "units", *_DESCENT),
            "mbmo_solvers:NeuralNetwork",
            weights=False,
            steps="epochs",
            can_pause=True,
            fixed={"max_epochs": 2000},  # it stops when epochs gain nothing
            arguments=_descent_arguments,
        ),
    ]
}
SVMS = tuple(name for name, learner in LEARNERS.items() if learner.is_svm)


def named_learners(names: Sequence[str]) -> list[Learner]:
    """The learners with these names, in a fixed order and without repeats. "svm" stands for all installed SVMs."""
    wanted = {name.strip().lower() for name in names} - {""}
    known = [*LEARNERS, "svm"]
    require(wanted and wanted <= set(known), "solvers", f"among {listing(known)}", ",".join(names))
    if "svm" in wanted:
        wanted |= {name for name in SVMS if LEARNERS[name].is_installed}
    learners = [learner for name, learner in LEARNERS.items() if name in wanted]
    for learner in learners:
        if learner.extra:
            require_extras(f"the solver {learner.name}", learner.extra)
    return learners
