"""Find each task's budget and best known front, and write their measures to results/best_known.json.

python -m experiments.learning_curves.best_known
"""

import json

import numpy as np

from experiments.learning_curves.lcbench import EPOCHS, PUBLISHED, TUNING, Task
from experiments.learning_curves.regret import BEST_KNOWN, scaled_hypervolume
from mbmo import Integer
from mbmo.pareto import nondominated
from mbmo.space import Space

TRAININGS = 20  # the budget, in median whole trainings of random configurations


def decoded(space, points):
    """Configurations from the unit cube, a column at a time: `Space.decode` takes longer than the surrogate."""
    columns = []
    for p, units in zip(space.values(), points.T, strict=True):
        values = p.low * (p.high / p.low) ** units if p.log else p.low + (p.high - p.low) * units
        columns.append((values.round() if isinstance(p, Integer) else values).tolist())
    return [dict(zip(space, row, strict=True)) for row in zip(*columns, strict=True)]


def mutated(points, count, rng):
    """Steps of all sizes in some of the coordinates. Clipping reaches the bounds, where many optima are."""
    parents = points[rng.integers(len(points), size=count)]
    steps = rng.standard_normal(parents.shape) * 10 ** rng.uniform(-2.5, 0, (count, 1))
    return np.clip(parents + steps * (rng.random(parents.shape) < 0.4), 0, 1)


def evolve(evaluate, points, rng, generations, size):
    """Mutate the front's points, and as often those at its two ends. Returns its points and values."""
    points, values = evaluate(points)
    for _ in range(generations):
        on_front = nondominated(values)
        points, values = points[on_front], values[on_front]
        ends = points[values.argmin(axis=0)]
        children = evaluate(np.vstack([mutated(each, size // 2, rng) for each in (points, ends)]))
        points, values = map(np.vstack, zip((points, values), children, strict=True))
    on_front = nondominated(values)
    return points[on_front], values[on_front]


def best_front(task, rng):
    """Cheap searches that look at one epoch of each training, then one from there on whole curves."""
    with_epoch = task.space | {"epoch": task.surrogate.space["epoch"]}

    def at_first_epoch(points):
        return points, task.surrogate([params | {"epoch": 1} for params in decoded(task.space, points)])

    def at_one_epoch(points):
        values = task.surrogate(decoded(with_epoch, points))
        # In some corners the surrogate's seconds fall steeply with the epochs, which would lure the search.
        values[:, 1] = np.maximum(values[:, 1], at_first_epoch(points[:, :-1])[1][:, 1])
        return points, values

    def at_all_epochs(points):
        errors, seconds = task.curves(decoded(task.space, points))
        return points.repeat(EPOCHS, axis=0), np.column_stack([errors.ravel(), np.log(seconds).ravel()])

    def search(evaluate, dimension, generations):
        starts = np.clip(rng.uniform(-0.5, 1.5, (6, 3000, dimension)), 0, 1)
        fronts = [evolve(evaluate, start, rng, generations, 300) for start in starts]
        points, values = map(np.vstack, zip(*fronts, strict=True))
        return points[nondominated(values), : len(task.space)]

    # The fastest training can lie in a narrow basin, so the first epoch has a search of its own.
    found = [search(at_one_epoch, len(with_epoch), 35), search(at_first_epoch, len(task.space), 15)]
    return evolve(at_all_epochs, np.vstack(found), rng, 20, 50)[1]


def measure(task, rng):
    space = Space(task.space)
    _, seconds = task.curves(list(map(space.decode, rng.random((1000, space.dimension)))))
    front = best_front(task, rng)
    ideal, nadir = front.min(axis=0), front.max(axis=0)
    return {
        "budget": TRAININGS * np.median(seconds[:, -1]),
        "ideal": ideal.tolist(),
        "nadir": nadir.tolist(),
        "hypervolume": scaled_hypervolume(front, ideal, nadir),
    }


if __name__ == "__main__":
    measured = {name: measure(Task(name), np.random.default_rng(0)) for name in TUNING + PUBLISHED}
    BEST_KNOWN.write_text(json.dumps(measured, indent=1) + "\n")
