"""Functions of COCO's bbob-biobj suite, of which only f21 helped to choose the defaults.

The suite has 15 groups. These are the second function of every second group, in the first instance.
"""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mbmo import Real

BBOB = [f"bbob-{function}" for function in (4, 8, 21, 25, 36, 40, 49)]
DIMENSION = 5
# Both objectives have their optima in this box, and COCO expects nearly all of the Pareto set in it.
SPACE = {f"x{i}": Real(-5, 5) for i in range(1, DIMENSION + 1)}


class Biobjective:
    def __init__(self, function):
        import cocoex

        self.suite = cocoex.Suite("bbob-biobj", "instances:1", f"dimensions:{DIMENSION}")
        self.problem = self.suite.get_problem_by_function_dimension_instance(function, DIMENSION, 1)

    def __call__(self, configurations):
        return np.array([self.problem([params[name] for name in SPACE]) for params in configurations])

    def ideal(self):
        import cocoex

        parts = re.findall(r"bbob_f(\d+)_i(\d+)", self.problem.name)
        return [cocoex.BareProblem("bbob", int(f), DIMENSION, int(i)).best_value() for f, i in parts]

    def nadir(self):
        return self.problem.largest_fvalues_of_interest.tolist()

    def best_known_hypervolume(self):
        """Of the best front that COCO knows, scaled to [0, 1] and up to the nadir. Only its log tells it."""
        import cocoex

        with TemporaryDirectory() as folder, chdir(folder):
            self.problem.observe_with(cocoex.Observer("bbob-biobj", ""))
            self.problem(np.zeros(DIMENSION))
            self.problem.free()
            log = next(Path(folder).rglob("*_hyp.dat")).read_text()
        return float(re.search(r"reference value = (\S+)", log)[1])
