"""The problems that tuners are compared on: test functions, real ones, and awkward and large variants."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from experiments.data import data_file
from experiments.peers import bbob
from experiments.peers.lookups import LOOKUPS, Lookup
from mbmo import Categorical, Integer, Real
from mbmo.benchmark import PROBLEMS
from mbmo.space import Space

REAL = [f"lcbench-{task}" for task in (167152, 167185, 189873)]
REAL += [f"rbv2_rpart-{task}" for task in (41163, 1476, 40499)]
# By name: the problem whose front it has, and its number of parameters.
LARGE = {f"few-of-{d}": ("lcbench-167185", d) for d in (50, 100)}
LARGE |= {f"all-of-{d}": ("dtlz2_52", d) for d in (50, 100)}


@dataclass
class Case:
    """`truth` maps a list of configurations to their values (n, m), with NaN where an evaluation fails."""

    space: dict
    truth: object
    objective_count: int = 2
    budget: int = 100
    noise: float = 0.0  # the standard deviation of what a tuner is told; regret is on the truth

    def observe(self, configurations, rng):
        values = self.truth(configurations)
        return values + self.noise * rng.standard_normal(values.shape)

    def at(self, points):
        return self.truth(list(map(Space(self.space).decode, points)))


def case(name):
    if name in PROBLEMS:
        problem = PROBLEMS[name]
        budget = 80 if problem.dimension == 2 else 100
        return Case(problem.space, _on_columns(name, problem.space), problem.objective_count, budget)
    if name in AWKWARD:
        return AWKWARD[name]()
    if name in LARGE:
        return _large(*LARGE[name])
    if name in LOOKUPS:
        table = Lookup(name)
        return Case(table.space, table)
    if name in bbob.BBOB:
        return Case(bbob.SPACE, bbob.Biobjective(int(name.removeprefix("bbob-"))))
    scenario, task = name.split("-")
    surrogate = Yahpo(scenario, task)
    return Case(surrogate.space, surrogate)


def _on_columns(name, columns):
    return lambda rows: PROBLEMS[name].evaluate(np.array([[row[c] for c in columns] for row in rows]))


class Yahpo:
    """Error and log seconds from one of YAHPO Gym's surrogates of real tuning runs."""

    INPUTS = {  # noqa: RUF012
        "lcbench": (
            ["OpenML_task_id"],
            "epoch batch_size learning_rate momentum weight_decay num_layers max_units max_dropout",
        ),
        "rbv2_rpart": (
            ["task_id", "num.impute.selected.cpo"],
            "cp maxdepth minbucket minsplit trainsize repl",
        ),
    }

    def __init__(self, scenario, task):
        self.scenario = scenario
        self.categorical, numeric = self.INPUTS[scenario]
        self.numeric = numeric.split()
        self.fixed = {self.categorical[0]: task, "repl": 10}
        self.codes = json.loads(self._file("encoding.json").read_text())
        described = json.loads(self._file("config_space.json").read_text())["hyperparameters"]
        self.space = {p["name"]: _parameter(p) for p in described if p["name"] not in self.fixed}

    def _file(self, name):
        return data_file(f"yahpo/{self.scenario}/{name}")

    @cached_property
    def session(self):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return onnxruntime.InferenceSession(self._file("model.onnx"), options)

    def __call__(self, configurations):
        rows = [params | self.fixed for params in configurations]
        inputs = {
            "x_cat": np.array([[self.codes[c][row[c]] for c in self.categorical] for row in rows], np.int32),
            "x_cont": np.array([[row[c] for c in self.numeric] for row in rows], np.float32),
        }
        out = self.session.run(None, inputs)[0].astype(float)
        accuracy, seconds = (out[:, 1] / 100, out[:, 0]) if self.scenario == "lcbench" else out.T[[0, 6]]
        return np.column_stack([1 - accuracy, np.log(seconds)])


def _parameter(described):
    if described["type"] == "categorical":
        return Categorical(described["choices"])
    kind = Integer if described["type"] == "uniform_int" else Real
    return kind(described["lower"], described["upper"], log=described["log"])


def _large(name, dimension):
    """A real problem with idle parameters added, or DTLZ2 in all parameters with its optimum off the centre."""
    if name in REAL:
        real = case(name)
        idle = {f"idle{i}": Real(0, 1) for i in range(dimension - len(real.space))}
        return Case(real.space | idle, real.truth)
    space = {f"x{i}": Real(0, 1) for i in range(dimension)}
    optimum = np.random.default_rng(dimension).uniform(0.1, 0.9, dimension - 1)

    def truth(rows):
        x = np.array([[row[name] for name in space] for row in rows])
        radius = 1 + 4 * ((x[:, 1:] - optimum) ** 2).mean(axis=1)  # as large as with five parameters
        return radius[:, None] * np.column_stack([np.cos(np.pi / 2 * x[:, 0]), np.sin(np.pi / 2 * x[:, 0])])

    return Case(space, truth)


# Four variants of DTLZ2 with two objectives, all with its front.

_FIVE = PROBLEMS["dtlz2_52"].space
_dtlz2 = _on_columns("dtlz2_52", _FIVE)


def _idle():
    """30 parameters, of which 25 do nothing."""
    return Case({f"x{i}": Real(0, 1) for i in range(1, 31)}, _dtlz2)


def _failing():
    """Half of the space fails, and the edge of that half passes close to the front."""

    def truth(rows):
        fails = np.array([row["x2"] + row["x3"] > 1.1 or row["x4"] < 0.2 for row in rows])
        return np.where(fails[:, None], np.nan, _dtlz2(rows))

    return Case(_FIVE, truth)


def _conditional():
    """Three branches with two parameters of their own each. Only the second reaches the front."""
    space = {"branch": Categorical(["a", "b", "c"]), "x1": Real(0, 1), "x2": Real(0, 1), "x3": Integer(0, 10)}
    space |= {f"{branch}{i}": Real(0, 1, when={"branch": [branch]}) for branch in "abc" for i in (4, 5)}
    shifts, penalties = {"a": 0.2, "b": -0.25, "c": 0.0}, {"a": 0.1, "b": 0.0, "c": 0.2}

    def flat(row):
        own = {f"x{i}": row[f"{row['branch']}{i}"] + shifts[row["branch"]] for i in (4, 5)}
        return row | own | {"x3": row["x3"] / 10}

    return Case(space, lambda rows: _dtlz2(map(flat, rows)) + [[penalties[row["branch"]]] for row in rows])


AWKWARD = {
    "idle": _idle,
    "noisy": lambda: Case(_FIVE, _dtlz2, noise=0.05),
    "failing": _failing,
    "conditional": _conditional,
}
