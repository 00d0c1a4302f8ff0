"""A study's trials as a `Race`: over the steps of their curves, or over the rungs of its fidelity parameters."""

import numpy as np

from mbmo.arrays import Array, Indices, Mask
from mbmo.search.divergence import excesses
from mbmo.search.fidelity import RUNGS, Rungs
from mbmo.search.history_builder import HistoryBuilder
from mbmo.search.race import Race
from mbmo.trials import State, Trial, Trials
from mbmo.trials.steps import smoothed

SHARES = 1.5 ** np.arange(-9, 1)  # the shares of a training's steps at which it is judged
MAX_FIELD = 500  # only this many of the newest trials compete


class Fields:
    """Builds the `Race` of a study's trials."""

    def __init__(self, view: Trials, histories: HistoryBuilder) -> None:
        self._view, self._histories, self.rungs = view, histories, Rungs(view.space)
        # By trial: the state of its curve when its losses were computed, and those losses at the rungs.
        self._losses: dict[int, tuple[object, Array]] = {}

    def trials(self) -> list[Trial]:
        """The trials that compete. A configuration that was trained again competes with its newest run."""
        view, newest = self._view, self._view.trials[-MAX_FIELD:]
        ignored = view.outside | view.voided | {trial.plan.get("extends") for trial in newest}
        return [trial for trial in newest if trial.number not in ignored and trial.state != State.LOST]

    def steps(self) -> Array:
        """The step of each rung. Without `max_steps`, only a trial that has ended shows how long a training is."""
        view, steps = self._view, self._histories.fidelities.steps()
        if not steps or not (view.training.max_steps or view.states[State.OK]):
            return np.empty(0)
        return np.unique(np.rint(steps.last * SHARES).clip(max(steps.first, 1)))

    def over_steps(self, trials: list[Trial], steps: Array) -> Race:
        view = self._view
        losses = np.array([self._at(trial, steps) for trial in trials])
        # A trial on more rows, say, does not beat one on fewer.
        levels = self._histories.points[[trial.number for trial in trials]][:, view.space.fidelities]
        losses = np.concatenate([losses, levels[:, None].repeat(len(steps), axis=1)], axis=2)
        is_out = np.array([trial.state != State.RUNNING for trial in trials])
        return Race(steps / steps[-1], losses, is_out, _are_broad(trials))

    def over_parameters(self, trials: list[Trial]) -> tuple[Race, list[Trial]]:
        """The race over the fidelity parameters, and the first trial of each entry.

        Trials that differ only in their fidelities are one entry.
        """
        view, points = self._view, self._histories.points[[trial.number for trial in trials]]
        first: Indices
        _, first, rows = np.unique(
            view.space.keys(self.rungs.at(points, -1)), return_index=True, return_inverse=True
        )
        results = self._as_losses([{} if t.stopped or not t.values else t.extras | t.values for t in trials])
        losses = np.full((len(first), len(RUNGS), results.shape[1]), np.nan)
        losses[rows, self.rungs.of(points)] = results
        is_out = ~np.isin(np.arange(len(first)), rows[[trial.state == State.RUNNING for trial in trials]])
        entries = [trials[row] for row in first]
        return Race(np.array(RUNGS), losses, is_out, _are_broad(entries)), entries

    def _at(self, trial: Trial, steps: Array) -> Array:
        """The losses (r, m) of a trial, each from its reports up to the first that has passed the rung."""
        goals, curve = self._view.goals, trial.curve
        source = curve and curve.revision, trial.state, steps.tobytes()
        if self._losses.get(trial.number, (None,))[0] != source:
            results: list[dict[str, float]] = [{} for _ in steps]
            if curve and trial.state != State.FAILED and (reported := curve.reported(goals)):
                rows = np.flatnonzero(np.isfinite(curve.table(reported)).all(axis=1))
                ends = np.array(curve.steps)[rows].searchsorted(steps)
                if trial.state == State.OK and not trial.stopped:  # it may have ended early by itself
                    ends = np.minimum(ends, len(rows) - 1)
                table, unreported = curve.table(goals.names), self._histories.fidelities.unreported(trial)
                for k in np.flatnonzero((ends >= 0) & (ends < len(rows))):
                    results[k] = self._worth(table[rows[: ends[k] + 1]], reported) | unreported
            self._losses[trial.number] = source, self._as_losses(results)
        return self._losses[trial.number][1]

    def _worth(self, table: Array, reported: list[str]) -> dict[str, float]:
        """What a training with these reports (k, len(goals.names)) is worth, without its luck."""
        goals = self._view.goals
        values = dict(zip(goals.names, table[-1].tolist(), strict=True))
        for name in reported:
            sign = goals.objectives[name].sign
            losses = smoothed(sign * table[:, goals.names.index(name)])
            values[name] = sign * (losses.min() if self._view.partial_results else losses[-1])
        return values

    def _as_losses(self, results: list[dict[str, float]]) -> Array:
        """The objectives times their signs, and how far each result is beyond each constraint."""
        goals = self._view.goals
        losses = [
            [o.sign * result.get(name, np.nan) for name, o in goals.objectives.items()] for result in results
        ]
        return np.hstack([losses, np.nan_to_num(excesses(goals, results)).clip(0)])


def _are_broad(trials: list[Trial]) -> Mask:
    return np.array([trial.plan.get("is_broad", False) for trial in trials])
