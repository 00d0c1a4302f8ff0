"""The GOMOP, ZDT and DTLZ test problems, on the unit cube."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.space import Params, Real
from mbmo_solvers.extras import require_extras

Function = Callable[[Array], Array]


@dataclass(frozen=True)
class SyntheticProblem:
    dimension: int
    objective_count: int
    evaluate: Function  # points (n, d) → values (n, m), all minimised

    @property
    def space(self) -> dict[str, Real]:
        return {f"x{i + 1}": Real(0, 1) for i in range(self.dimension)}

    @property
    def objectives(self) -> dict[str, str]:
        return {f"f{j + 1}": "min" for j in range(self.objective_count)}

    def __call__(self, params: Params) -> dict[str, float]:
        point = np.array([[params[f"x{i + 1}"] for i in range(self.dimension)]])
        return dict(zip(self.objectives, self.evaluate(point)[0].tolist(), strict=True))


# The functions take u (d, n): one row per coordinate of the unit cube.


def branin(u: Array) -> Array:
    x, y = 15 * u[0] - 5, 15 * u[1]
    valley = y - 5.1 * x**2 / (4 * np.pi**2) + 5 * x / np.pi - 6
    return np.asarray(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10)


def three_hump_camel(u: Array) -> Array:
    x, y = 4 * u - 2
    return np.asarray(2 * x**2 - 1.05 * x**4 + x**6 / 6 + x * y + y**2)


def six_hump_camel(u: Array) -> Array:
    x, y = 4 * u[0] - 2, 2 * u[1] - 1
    return np.asarray((4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y**2 - 1) * y**2)


def log_goldstein_price(u: Array) -> Array:
    x, y = 4 * u - 2
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 30 + (2 * x - 3 * y) ** 2 * (18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2)
    return np.asarray(np.log(first * second))


def hartman(u: Array) -> Array:
    depths = np.array([1, 1.2, 3, 3.2])
    widths = np.array(
        [[10, 3, 17, 3.5, 1.7], [0.05, 10, 17, 0.1, 8], [3, 3.5, 1.7, 10, 17], [17, 8, 0.05, 10, 0.1]]
    )
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283],
            [2329, 4135, 8307, 3736, 1004],
            [2348, 1451, 3522, 2883, 3047],
            [4047, 8828, 8732, 5743, 1091],
        ]
    )
    d = len(u)
    return np.asarray(-depths @ np.exp(-(widths[:, :d, None] * (u - centres[:, :d, None]) ** 2).sum(axis=1)))


def rastrigin(u: Array) -> Array:
    """The Rastrigin function, shifted, and rotated by 22.5° in each pair of coordinates."""
    x = u - 0.5 + np.linspace(-4, 4, len(u))[:, None]
    cos, sin = np.cos(np.pi / 8), np.sin(np.pi / 8)
    for i, j in combinations(range(len(u)), 2):
        x[i], x[j] = x[i] * cos + x[j] * sin, x[j] * cos - x[i] * sin
    return np.asarray((10 + x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=0))


def rosenbrock(u: Array) -> Array:
    x = 15 * u - 5
    return np.asarray((100 * (x[1:] - x[:-1] ** 2) ** 2 + (x[:-1] - 1) ** 2).sum(axis=0))


def zakharov(u: Array) -> Array:
    x = 2 * u - 1
    slope = 0.5 * np.arange(1, len(x) + 1) @ x
    return np.asarray((x**2).sum(axis=0) + slope**2 + slope**4)


def powell(u: Array) -> Array:
    a, b, c, d = 2 * u[:4] - 1
    return np.asarray((a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4)


def _side_by_side(functions: tuple[Function, ...], points: Array) -> Array:
    return np.column_stack([function(points.T) for function in functions])


def _gomop(dimension: int, *functions: Function) -> SyntheticProblem:
    return SyntheticProblem(dimension, len(functions), partial(_side_by_side, functions))


def _from_pymoo(name: str, **options: int) -> SyntheticProblem:
    """pymoo is optional, so it is loaded on the first evaluation."""

    def evaluate(points: Array) -> Array:
        return np.asarray(_pymoo_problem(name, n_var=5, **options).evaluate(points))

    return SyntheticProblem(5, options.get("n_obj", 2), evaluate)


@cache
def _pymoo_problem(name: str, **options: int) -> Any:
    require_extras(f"the problem {name}", "pymoo")
    from pymoo.problems import get_problem

    return get_problem(name, **options)


# The digits after "gomop" and "dtlz2_" are the numbers of parameters and of objectives.
PROBLEMS = {
    "gomop22": _gomop(2, branin, three_hump_camel),
    "gomop25": _gomop(2, branin, hartman, log_goldstein_price, three_hump_camel, six_hump_camel),
    "gomop52": _gomop(5, hartman, rastrigin),
    "gomop55": _gomop(5, hartman, rosenbrock, rastrigin, zakharov, powell),
    "zdt1": _from_pymoo("zdt1"),
    "zdt2": _from_pymoo("zdt2"),
    "zdt3": _from_pymoo("zdt3"),
    "dtlz2_52": _from_pymoo("dtlz2", n_obj=2),
    "dtlz2_55": _from_pymoo("dtlz2", n_obj=5),
}
