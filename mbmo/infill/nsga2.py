"""pymoo's NSGA-II as an infill optimiser."""

from dataclasses import dataclass

import numpy as np

from mbmo.arrays import Array
from mbmo.errors import require_count
from mbmo.infill.roles import Score
from mbmo.pareto import nondominated
from mbmo.space import Space


@dataclass(frozen=True)
class NSGA2:
    """The defaults are those that MSPOT was published with."""

    population: int = 100
    generations: int = 90

    def __post_init__(self) -> None:
        require_count("NSGA2's population", self.population, least=2)
        require_count("NSGA2's generations", self.generations)

    def search(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        # pymoo is slow to import, and most studies never need it.
        from pymoo.algorithms.moo import nsga2
        from pymoo.core.problem import Problem
        from pymoo.optimize import minimize

        class Infill(Problem):
            def _evaluate(self, points: Array, out: dict[str, Array]) -> None:
                out["F"] = -score(points)

        problem = Infill(n_var=space.dimension, n_obj=score(starts[:1]).shape[1], xl=0.0, xu=1.0)
        algorithm = nsga2.NSGA2(pop_size=self.population)
        result = minimize(problem, algorithm, ("n_gen", self.generations), seed=int(rng.integers(2**31)))
        points, losses = result.pop.get("X", "F")
        return np.asarray(points[nondominated(losses)])
