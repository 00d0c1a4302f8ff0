"""Whether a training goes on, and which ended ones are taken further. race.py has the rule.

On a front with a cost, the models decide alone. A race compares equal steps, whatever they cost, and would spend
the budget on slow trainings that quicker ones have long beaten.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mbmo.arrays import Array
from mbmo.methods import History
from mbmo.methods.stopping import is_worth_continuing
from mbmo.search import costs
from mbmo.search.fidelity import RUNGS
from mbmo.search.fields import Fields
from mbmo.search.history_builder import HistoryBuilder
from mbmo.search.horizon import Horizon
from mbmo.search.race import MIN_FIELD, Race
from mbmo.search.roles import Proposal, Verdict
from mbmo.trials import State, Trial, Trials
from mbmo.trials.curve import Curve

FIRST_SHARE = 1 / 30  # of a training: the least that the first rung counts as
PATIENCE = 0.25  # of that share, so that a fifth of the trials pass the first rung at the start of a run
LEAD = 0.6  # the margin within which a trial goes on against the models, or is continued
SECOND_RUN = 3  # a configuration that is trained again gets at least this many times its steps
MIN_UNDEFINED = 10  # steps without a finite value that are a divergence, before any training has ended

Candidate = tuple[float, Proposal]  # a proposal and its margin, which is at most 1 if it is due


class Promotion:
    def __init__(
        self,
        view: Trials,
        histories: HistoryBuilder,
        fields: Fields,
        history: Callable[[Horizon], History],
        design_size: int,
    ) -> None:
        """`history` gives what the models learn from, once `design_size` trials have ended."""
        self._view, self._histories, self._fields, self._history = view, histories, fields, history
        self._design_size = max(design_size, MIN_FIELD)
        self._judged: dict[int, int] = {}  # by trial: the rung of the last decision

    def judge(self, trial: Trial, horizon: Horizon) -> Verdict:
        steps = self._fields.steps()
        if (rung := self._due_rung(trial, steps, horizon)) is None:
            return Verdict.GO_ON
        self._judged[trial.number] = rung
        if self._histories.fills_a_front(horizon):
            # Every other trial of the design takes a second rung, which shows the models what steps bring.
            takes_more = rung < trial.number % 2
            goes_on = self._is_cheap(trial, horizon) or self._is_promising(trial, horizon, takes_more)
        else:
            trials = [*(other for other in self._fields.trials() if other is not trial), trial]
            margin = self._margins(self._fields.over_steps(trials, steps), rung, horizon)[-1]
            goes_on = not margin > 1
            if horizon.seconds and not trial.plan.get("is_broad") and margin > LEAD:
                goes_on = self._is_promising(trial, horizon, without_models=goes_on)
        return Verdict.GO_ON if goes_on else Verdict.PAUSE

    def continuations(self, n: int, horizon: Horizon, is_used_up: bool = False) -> list[Proposal]:
        """Up to n ended trials that are now among the best, to take further. In a used-up space, any will do."""
        if n <= 0 or not (horizon.seconds or self._view.training.resumable):
            return []
        if self._histories.fills_a_front(horizon) and not is_used_up:
            return []  # the method proposes them
        found = sorted([*self._longer(horizon), *self._higher(horizon)], key=lambda pair: pair[0])
        return [proposal for margin, proposal in found if margin <= 1 or is_used_up][:n]

    def longer_run(self, trial: Trial) -> Proposal:
        """The proposal that gives more steps to a trial that was cut short."""
        view, is_broad = self._view, trial.plan.get("is_broad", False)
        if trial.state == State.PAUSED and view.training.resumable:
            return Proposal(trial, is_broad=is_broad)
        until = SECOND_RUN * max(trial.curve.steps[-1] if trial.curve else 0, 1)
        return Proposal(
            view.configurations[trial.number], until=until, extends=trial.number, is_broad=is_broad
        )

    def _due_rung(self, trial: Trial, steps: Array, horizon: Horizon) -> int | None:
        """The rung that a trial has just passed with a result, unless it is not to be cut there."""
        assert trial.curve
        curve, reported = trial.curve, trial.curve.reported(self._view.goals)
        # Without a time budget a stop saves no evaluation, and the initial design is the measure of the rest.
        is_spared = trial.plan.get("is_whole" if horizon.seconds else "is_broad")
        if is_spared or trial.number in self._view.enqueued or curve.steps[-1] < trial.plan.get("until", 0):
            return None
        rung = int(steps.searchsorted(curve.steps[-1], side="right")) - 1
        is_new = (
            self._judged.get(trial.number, -1) < rung < len(steps) - 1 and steps[rung] > trial.resume_step
        )
        return rung if is_new and reported and curve.is_finite(-1, reported) else None

    def _margins(self, race: Race, rung: int, horizon: Horizon) -> Array:
        if not horizon.seconds:
            return race.margins(rung, None)
        # The patience doubles during the run, since later trials are more alike. What a trial takes besides its
        # training makes a new one dearer, and so adds to it.
        patience = max(FIRST_SHARE, race.shares[0]) * PATIENCE * 2**horizon.spent
        patience += costs.overhead_share(self._view)
        # In the first half, a leader is likely to be overtaken by a trial that is yet to come.
        return race.margins(rung, patience, doubt=max(1 - 2 * horizon.spent, 0))

    def _is_cheap(self, trial: Trial, horizon: Horizon) -> bool:
        assert trial.curve and horizon.seconds
        return trial.curve.seconds[-1] < costs.min_seconds(horizon.seconds, self._view.counted)

    def _is_promising(self, trial: Trial, horizon: Horizon, without_models: bool) -> bool:
        """The models' verdict, or `without_models` until the initial design has ended."""
        view, steps = self._view, self._histories.fidelities.steps()
        assert trial.curve and steps
        if view.trained < self._design_size or not view.ok:
            return without_models
        step = trial.curve.steps[-1]
        # The time that is left for a new trial is no limit on one that started earlier.
        history = self._history(replace(horizon, time_limit=None))
        point = np.r_[self._histories.points[trial.number], steps.encode(step)]
        rng = np.random.default_rng([view.seed, 2, trial.number, step])
        return is_worth_continuing(history, point, float(steps.encode(trial.plan.get("step", 0))), rng)

    def _longer(self, horizon: Horizon) -> Iterator[Candidate]:
        """The trials that were cut short, each with how it would get more steps."""
        view, steps, trials = self._view, self._fields.steps(), self._fields.trials()
        rows = [row for row, trial in enumerate(trials) if trial.number in view.to_extend]
        if not rows or len(steps) < 2:
            return
        race = self._fields.over_steps(trials, steps)
        for rung in set(race.reached[rows].tolist()) - {len(steps) - 1}:
            # A trial that has reached no rung was cut off by the end of a run.
            margins = self._margins(race, rung, horizon) if rung >= 0 else np.zeros(len(trials))
            margins /= LEAD
            for row in np.intersect1d(rows, np.flatnonzero(race.reached == rung)):
                proposal = self.longer_run(trials[row])
                # A second run pays for its first steps twice, so it needs more of a lead.
                yield margins[row] * (1 if proposal.extends is None else 2), proposal

    def _higher(self, horizon: Horizon) -> Iterator[Candidate]:
        """The configurations below the top of the fidelity parameters, each on its next rung."""
        view, space, histories = self._view, self._view.space, self._histories
        if not (space.fidelities.any() and histories.aims_at_the_top and horizon.seconds and view.trained):
            return
        race, entries = self._fields.over_parameters(self._fields.trials())
        points = histories.points[[trial.number for trial in entries]]
        for rung in range(len(RUNGS) - 1):
            margins, higher = self._margins(race, rung, horizon), self._fields.rungs.at(points, rung + 1)
            is_due = (race.reached == rung) & ~np.isin(space.keys(higher), histories.taken(horizon))
            for row in np.flatnonzero(is_due & view.allowed(higher) if view.allowed else is_due):
                is_whole, is_broad = entries[row].plan.get("is_whole", False), bool(race.is_broad[row])
                proposal = Proposal(space.decode(higher[row]), is_broad=is_broad, is_whole=is_whole)
                yield 0 if is_whole else margins[row], proposal


def has_diverged(view: Trials, curve: Curve) -> bool:
    """Whether the curve has lacked a finite value for twice as long as any training that had one again.

    Many programs validate only now and then, and report NaN or nothing between.
    """
    names = curve.reported(view.goals) or [view.goals.main]
    if curve.is_finite(-1, names):
        return False

    def gaps(curve: Curve) -> Array:
        """The steps from the start to each finite report, and on to the last report."""
        finite = np.array(curve.steps)[np.isfinite(curve.table(names)).all(axis=1)]
        return np.asarray(np.diff(np.r_[0, finite, curve.steps[-1]]))

    *earlier, newest = gaps(curve)
    whole = [t.curve for t in view.trials if t.curve and t.state == State.OK and not t.stopped][-3:]
    usual = max([*earlier, *(gaps(each).max() for each in whole)], default=np.inf)
    # Before any training has ended, the next validation may be further off than the first was.
    is_long = bool(whole) or newest >= max(MIN_UNDEFINED, (view.training.max_steps or 0) / 2)
    return bool(newest > 2 * usual and is_long)
