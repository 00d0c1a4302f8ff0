"""The shipped learners as one conditional space. A parameter that several have is searched once, for all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import mbmo_solvers
from mbmo.errors import listing, require
from mbmo.space import Categorical, Integer, Parameter, Params, Real

# By their names in mbmo_solvers, which loads a learner only when it is first used.
CLASSES = {
    "libsvm": "LibSVM",
    "smo": "SMO",
    "lasvm": "LASVM",
    "cvm": "CVM",
    "bvm": "BVM",
    "svmperf": "SVMPerf",
    "llsvm": "LLSVM",
    "klr": "KernelLogisticRegression",
    "mlp": "NeuralNetwork",
}
DESCENT = ("klr", "mlp")
SVMS = tuple(name for name in CLASSES if name not in DESCENT)


def _powers_of_two(low: int, high: int) -> Real:
    return Real(2.0**low, 2.0**high, log=True)


_SEARCHING = {"line_search": [True]}

# Each parameter's range, and the learners that have it.
PARAMETERS: dict[str, tuple[Parameter, Sequence[str]]] = {
    "C": (_powers_of_two(-15, 15), SVMS),
    "gamma": (_powers_of_two(-15, 15), (*SVMS, "klr")),
    "tol": (_powers_of_two(-13, -1), ("libsvm", "smo", "lasvm", "svmperf")),
    "ball_tol": (_powers_of_two(-19, -1), ("cvm", "bvm")),
    "epochs": (Integer(1, 128, log=True), ("lasvm",)),
    "basis_size": (Integer(16, 2048, log=True), ("svmperf",)),
    "rank": (Integer(16, 2048, log=True), ("llsvm",)),
    "n_landmarks": (Integer(16, 2048, log=True), ("klr",)),
    "layers": (Integer(1, 3), ("mlp",)),
    "units": (Integer(4, 512, log=True), ("mlp",)),
    "alpha": (Real(1e-9, 1e-2, log=True), DESCENT),
    "optimizer": (Categorical(["gd", "momentum", "adam"]), DESCENT),
    "learning_rate_factor": (Real(0.03, 30, log=True), DESCENT),
    "max_epochs": (Integer(1, 2000, log=True), DESCENT),
    "batch_size": (Integer(32, 8192, log=True), DESCENT),
    "line_search": (Categorical([False, True]), DESCENT),
    "growth": (Real(1.05, 2, when=_SEARCHING), DESCENT),
    "armijo": (Real(1e-6, 0.9, log=True, when=_SEARCHING), DESCENT),
    "max_step": (Real(1, 4, when=_SEARCHING), DESCENT),
    "interval": (Integer(1, 32, log=True, when=_SEARCHING), DESCENT),
}


def check_solvers(names: Sequence[str]) -> tuple[str, ...]:
    """The names in a fixed order, without repeats."""
    wanted = {name.strip().lower() for name in names} - {""}
    require(wanted and wanted <= CLASSES.keys(), "solvers", f"among {listing(CLASSES)}", ",".join(names))
    return tuple(name for name in CLASSES if name in wanted)


def learner_space(solvers: Sequence[str]) -> dict[str, Parameter]:
    space: dict[str, Parameter] = {"solver": Categorical(solvers)}
    for name, (parameter, owners) in PARAMETERS.items():
        if chosen := [solver for solver in solvers if solver in owners]:
            space[name] = replace(parameter, when=parameter.when or {"solver": chosen})
    return space


def usual_values(gamma: float) -> Params:
    """A value of every parameter that works on most data, given a γ that suits this data."""
    return {
        **{"C": 8.0, "gamma": gamma, "tol": 0.1, "ball_tol": 1e-4, "epochs": 1, "basis_size": 32, "rank": 64},
        **{"n_landmarks": 128, "layers": 1, "units": 32, "alpha": 1e-6, "optimizer": "adam"},
        **{"learning_rate_factor": 1.0, "max_epochs": 30, "batch_size": 128, "line_search": False},
    }


def make_learner(params: Params, seed: int) -> Any:
    """The unfitted estimator of a configuration."""
    settings = {name: value for name, value in params.items() if name in PARAMETERS}
    if "ball_tol" in settings:
        settings["tol"] = settings.pop("ball_tol")
    if "units" in settings:
        settings["hidden_layer_sizes"] = (settings.pop("units"),) * settings.pop("layers")
    if settings.pop("line_search", False):
        search = {name: settings.pop(name) for name in ("growth", "armijo", "max_step", "interval")}
        settings["line_search"] = mbmo_solvers.LineSearch(**search)
    return getattr(mbmo_solvers, CLASSES[params["solver"]])(**settings, random_state=seed)
