"""One run of the published protocol: 40d evaluations, the first 4d from a design that all methods share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from mbmo.arrays import Array
from mbmo.benchmark.problems import PROBLEMS, SyntheticProblem
from mbmo.infill import EI, LCB, NSGA2, FocusSearch, Mean
from mbmo.methods import EHVI, MSPOT, SMSEGO, EpsEGO, Method, ParEGO, RandomSearch
from mbmo.methods.batch import ModelBased
from mbmo.pareto import nondominated
from mbmo.study import Study

DESIGN_PER_DIMENSION = 4
BUDGET_PER_DIMENSION = 40
BATCH_SIZES = (1, 4)
BASELINES = ("random", "nsga2")
OPTIMIZERS = ("fast", "published")

# Each variant is built from the study's confidence bound.
VARIANTS: dict[str, Callable[[LCB], ModelBased]] = {
    "ehvi": lambda bound: EHVI(),
    "parego-ei": lambda bound: ParEGO(EI()),
    "parego-lcb": ParEGO,
    "mspot-mean": lambda bound: MSPOT(Mean()),
    "mspot-lcb": MSPOT,
    "mspot-ei": lambda bound: MSPOT(EI()),
    "sms-ego": SMSEGO,
    "eps-ego": EpsEGO,
}


@dataclass(frozen=True)
class Run:
    problem: str
    method: str
    points: int  # per batch
    replication: int
    optimizer: str

    def front(self) -> Array:
        """The non-dominated values (p, m) that the run finds."""
        problem = PROBLEMS[self.problem]
        design_size = DESIGN_PER_DIMENSION * problem.dimension
        budget = BUDGET_PER_DIMENSION * problem.dimension
        method = self._method(problem)
        study = Study(
            problem.space, problem.objectives, method=method, seed=self.replication, initial_size=design_size
        )
        design = study.ask(design_size)
        if self.method == "nsga2":
            population = np.array([list(trial.params.values()) for trial in design])
            values = _evolve(problem, population, budget, self.replication)
            return values[nondominated(values)]
        trials = design
        while trials:
            for trial in trials:
                study.tell(trial, problem(trial.params))
            left = budget - trials[-1].number - 1
            trials = study.ask(min(self.points, left), evaluations_left=left) if left else []
        return np.array([list(trial.values.values()) for trial in study.front])

    def _method(self, problem: SyntheticProblem) -> Method:
        if self.method in BASELINES:
            return RandomSearch()
        # λ = −Φ⁻¹(0.5·π^(1/m)), for a probability of improvement π = 0.5.
        method = VARIANTS[self.method](LCB(-ndtri(0.5 * 0.5 ** (1 / problem.objective_count))))
        if self.optimizer == "fast":
            return method
        return replace(method, optimizer=NSGA2() if isinstance(method, MSPOT) else FocusSearch())


def _evolve(problem: SyntheticProblem, population: Array, budget: int, seed: int) -> Array:
    """All values that NSGA-II evaluates, starting from the population."""
    from pymoo.algorithms.moo.nsga2 import NSGA2 as Evolution
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.sbx import SBX
    from pymoo.operators.mutation.pm import PM
    from pymoo.optimize import minimize

    seen: list[Array] = []

    class Recording(Problem):
        def _evaluate(self, points: Array, out: dict[str, Array]) -> None:
            out["F"] = problem.evaluate(points)
            seen.append(out["F"])

    algorithm = Evolution(
        pop_size=len(population),
        sampling=population,
        crossover=SBX(prob=1.0, eta=15),
        mutation=PM(prob=1.0, prob_var=1 / problem.dimension, eta=20),
    )
    task = Recording(n_var=problem.dimension, n_obj=problem.objective_count, xl=0.0, xu=1.0)
    minimize(task, algorithm, ("n_eval", budget), seed=seed)
    return np.vstack(seen)[:budget]
