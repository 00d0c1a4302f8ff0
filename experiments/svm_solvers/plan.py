"""Which fits the benchmark times."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from experiments.svm_solvers.contenders import EXACT_PEERS, LINEAR_PEERS, REGRESSION_PEERS

# The parts with less than a minute for a fit.
CAPS = {"large": 15, "regression": 15, "classes": 15, "poker": 20}


class Case(NamedTuple):
    data: str
    rows: int
    C: float
    gamma: float


class Run(NamedTuple):
    part: str
    case: Case
    contender: str
    settings: dict[str, Any]

    @property
    def key(self) -> dict[str, Any]:
        return {
            "part": self.part,
            **self.case._asdict(),
            "contender": self.contender,
            "settings": self.settings,
        }

    @property
    def cap(self) -> int:
        """The seconds after which the fit is stopped."""
        return CAPS.get(self.part, 60)


# The original programs were timed on these.
REFERENCE = [Case("ijcnn1", 20_000, 32, 2), Case("a9a", 20_000, 1, 0.05), Case("cod-rna", 20_000, 8, 0.125)]
# SMO's constants were chosen on a set of cases that includes these hard ones.
TUNED_ON = [
    Case("covtype", 10_000, 32, 0.125),
    Case("cod-rna", 5000, 2**15, 2**-9),
    Case("mnist", 6000, 2, 2**-6),
]
# These were not run before the solvers were finished.
HELD_OUT = [
    Case("a9a", 1000, 4, 2**-3),
    Case("a9a", 8000, 2**9, 2**-9),
    Case("cod-rna", 3000, 2**-3, 2**-1),
    Case("cod-rna", 50_000, 2, 2**-2),
    Case("covtype", 15_000, 2, 2**-5),
    Case("ijcnn1", 5000, 2**7, 2**3),
    Case("ijcnn1", 44_000, 2**7, 2**-1),
    Case("poker", 4000, 2**6, 2**-4),
    Case("shuttle", 50_000, 2**11, 2**-3),
    Case("w8a", 15_000, 2**6, 2**-6),
]
# Nor were any of the following settings, or any generated data.
LARGE = [
    Case("cod-rna.t", 120_000, 16, 2**-1),
    Case("covtype on [0, 1]", 50_000, 2, 4),
    Case("ijcnn1.t", 70_000, 8, 1),
    Case("poker hands", 50_000, 1, 2**-3),
    Case("shuttle", 53_000, 2**6, 1),
]
CELLS = [
    *LARGE,
    Case("cod-rna.t", 250_000, 4, 2**-2),
    Case("covtype on [0, 1]", 80_000, 8, 16),
    Case("a9a", 27_000, 2, 2**-5),
    Case("mnist", 15_000, 4, 2**-5),
]
REGRESSION = [
    Case("friedman", 2000, 8, 2**-1),
    Case("friedman", 20_000, 4, 1),
    Case("elevation", 5000, 16, 2**-4),
    Case("elevation", 20_000, 1, 2**-6),
]
THREADED = [("SMO", CELLS[0]), ("SMO", CELLS[1]), ("CellSVM", CELLS[5]), ("CellSVM", CELLS[6])]
APPROXIMATIONS: dict[str, dict[str, Any]] = {
    "LASVM": {"tol": 1e-3, "epochs": 1},
    "CVM": {"tol": 1e-4},
    "BVM": {"tol": 1e-4},
    "SVMPerf": {"tol": 0.1, "basis_size": 64},
    "LLSVM": {"rank": 512},
}
POKER_SOLVERS = {"LibSVM": {}, "SMO": {}, "CellSVM": {}, **APPROXIMATIONS}
POKER_ROWS = [1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000]


def runs() -> Iterator[Run]:
    for case, name in product(LARGE, ["SMO", *EXACT_PEERS]):
        yield Run("large", case, name, {})
    for case, name in product(CELLS, ["SMO", "CellSVM", "plain cells"]):
        yield Run("cells", case, name, {})
    for rows in (250_000, 500_000, 1_000_000):
        yield Run("million", Case("poker hands", rows, 8, 2**-2), "CellSVM", {})
    for case, name in product(REGRESSION, ["SMORegressor", "CellSVMRegressor", *REGRESSION_PEERS]):
        yield Run("regression", case, name, {})
    for name in ["SVC", "LibSVM", "SMO", "CellSVM", *APPROXIMATIONS]:
        yield Run("classes", Case("150 blobs", 3000, 4, 2**-5), name, {})
    for (name, case), n_jobs in product(THREADED, [1, 2]):
        yield Run("threads", case, name, {"n_jobs": n_jobs})

    for case in REFERENCE:  # together, as these are compared through libsvm-official
        for name in ["SMO", *EXACT_PEERS]:
            yield Run("exact", case, name, {})
        for (name, settings), seed in product(APPROXIMATIONS.items(), range(5)):
            yield Run("approximate", case, name, settings | {"seed": seed})
    for case, name in product(TUNED_ON + HELD_OUT, ["SMO", *EXACT_PEERS]):
        yield Run("exact", case, name, {})
    for case, rank, seed, name in product(REFERENCE, [128, 512], range(3), ["LLSVM", *LINEAR_PEERS]):
        yield Run("linearised", case, name, {"rank": rank, "seed": seed})
    for case, rows, name in product(REFERENCE, [200, 2000], ["LibSVM", "libsvm-official"]):
        yield Run("overhead", case._replace(rows=rows), name, {})

    large = Case("cod-rna.t", 251_617, 8, 0.125)  # all but the test rows
    for name, settings in {"SMO": {}, "CellSVM": {}, **APPROXIMATIONS}.items():
        yield Run("memory", large, name, settings)

    for rows, (name, settings) in product(POKER_ROWS, POKER_SOLVERS.items()):
        yield Run("poker", Case("poker hands", rows, 1, 0.25), name, settings)
