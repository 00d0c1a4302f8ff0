"""What a study knows of its noise: only what its own repeats of a configuration have shown.

A model cannot tell roughness from noise, so a suspicion of noise only triggers a repeat.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.pareto import ranks
from mbmo.search.horizon import Horizon
from mbmo.search.roles import Proposal
from mbmo.trials import State, Trial, Trials

REPEAT_OF = "repeat_of"  # the extra that names the trial which one repeats
MAX_REPEATS = 3  # in a study: enough to tell noise that matters from noise that does not
ROUNDING = 1e-9  # a relative difference below this is no noise


def repeated(view: Trials) -> list[tuple[Trial, Trial]]:
    """The pairs (original, repeat) of ok trials, for the repeats that the search has asked for."""
    pairs = []
    for trial in view.trials:
        number = trial.extras.get(REPEAT_OF)
        if type(number) is int and 0 <= number < trial.number:
            first = view.trials[number]
            if first.state == trial.state == State.OK and first.params == trial.params:
                pairs.append((first, trial))
    return pairs


def noisy_objectives(view: Trials, pairs: Sequence[tuple[Trial, Trial]]) -> list[str]:
    """The objectives in which a repeat differed. Timings always do, so the cost alone makes no study noisy."""
    goals = view.goals
    names = [
        name
        for name in goals.objectives
        if any(abs(a.values[name] - b.values[name]) > ROUNDING * abs(a.values[name]) for a, b in pairs)
    ]
    return [] if names == [goals.cost] or view.has_reports else names


def deviations(view: Trials, numbers: Indices, values: Array) -> Array | None:
    """The noise's standard deviation (m,) in values (n, m) of the trials with these numbers, if there is any."""
    pairs = repeated(view)
    if not (names := noisy_objectives(view, pairs)):
        return None
    row = {number: row for row, number in enumerate(numbers.tolist())}
    rows = [(row[a.number], row[b.number]) for a, b in pairs if a.number in row and b.number in row]
    squares = np.reshape([(values[a] - values[b]) ** 2 / 2 for a, b in rows], (-1, values.shape[1]))
    variances = np.nansum(squares, axis=0) / np.maximum(np.isfinite(squares).sum(axis=0), 1)
    return np.where([name in names for name in view.goals.objectives], np.sqrt(variances), 0)


class Repeats:
    """Chooses the trials to evaluate again, once the models suspect noise or the user does."""

    def __init__(self, view: Trials, check_noise: bool | None) -> None:
        self._view, self._check_noise = view, check_noise
        self._begun: list[int] = []  # the numbers of the trials that were repeated

    def are_wanted(self, suspected: Iterable[int]) -> bool:
        """Whether trials should be repeated, given the objectives that the models suspect of noise."""
        view, names = self._view, list(self._view.goals.objectives)
        if view.has_reports or len(self._begun) >= MAX_REPEATS or self._check_noise is False:
            return False
        if self._check_noise:
            return True
        # An objective that states its own error has it from fixed rows or folds, which a repeat would use again.
        is_suspected = any(names[j] != view.goals.cost for j in suspected)
        return is_suspected and f"{view.goals.main}_se" not in view.ok[0].extras

    def due(self, n: int, horizon: Horizon) -> list[Proposal]:
        """The repeats that are due, n at the most."""
        view = self._view
        pairs = repeated(view)
        missing = self._wanted(pairs) - len(pairs) - sum("repeat_of" in t.plan for t in view.running.values())
        if missing <= 0 or self._will_be_used_up(horizon.evaluations):
            return []
        numbers = [first.number for first in self._candidates(pairs, horizon.time_limit)[: min(n, missing)]]
        self._begun += numbers
        return [Proposal(view.configurations[number], repeat_of=number) for number in numbers]

    def _candidates(self, pairs: list[tuple[Trial, Trial]], time_limit: float | None) -> list[Trial]:
        view = self._view
        done = {repeat.number for _, repeat in pairs}
        if noisy_objectives(view, pairs):
            done |= {first.number for first, _ in pairs} | set(self._begun)
        trials = [
            trial
            for trial in view.ok
            if trial.number not in done
            and trial.number not in view.outside
            and trial.finished != trial.started  # a result that was added may be from another program
            and (trial.duration or 0) < (time_limit or np.inf) / 2
        ]
        if not trials:
            return []
        # The best in the main objective: a cheap trial may always give the same, useless result.
        losses = view.goals.minimised([trial.values for trial in trials])
        main = losses[:, list(view.goals.objectives).index(view.goals.main)]
        is_rejected = np.array([not view.goals.accepts(trial) for trial in trials])
        order = np.lexsort((main, ranks(losses), is_rejected))
        return [trials[row] for row in order]

    def _wanted(self, pairs: list[tuple[Trial, Trial]]) -> int:
        """The number of repeats that the study needs.

        Where different configurations often tie, as in an error rate, one equal repeat may be chance.
        """
        if noisy_objectives(self._view, pairs):
            return MAX_REPEATS
        values = [trial.values[self._view.goals.main] for trial in self._view.ok]
        return 2 if pairs and values.count(pairs[0][0].values[self._view.goals.main]) > 2 else 1

    def _will_be_used_up(self, evaluations_left: int) -> bool:
        """Whether the budget covers the whole of a small space, which a repeat must not prevent."""
        space, reach = self._view.space, self._view.started + evaluations_left
        if not all(parameter.discrete for parameter in space.parameters.values()):
            return False
        reach = min(reach, 10_000)
        return next(islice(space.configurations(np.random.default_rng(0)), reach, None), None) is None
