"""How a new configuration starts under a time budget: what it is sure to get before it can be cut short.

A race learns only from the trials that it lets finish, and a model only from where it has looked. So some trials
are drawn broadly, and some are trained to the end however they look on the way.
"""

from dataclasses import replace

import numpy as np

from mbmo.search.fidelity import RUNGS
from mbmo.search.fields import Fields
from mbmo.search.history_builder import HistoryBuilder
from mbmo.search.horizon import Horizon
from mbmo.search.roles import Proposal
from mbmo.trials import State, Trial, Trials

BROAD_SHARE = 0.4  # of a race's seconds: smooth objectives do better with less, and rugged ones with more
# The chance that a new trial is broad while those are below their share. A wide batch still has aimed ones.
BROAD_CHANCE = 0.85
WHOLE_SHARE = 0.1  # of the seconds, for trainings that nothing stops
FIRST_WHOLE = 2  # such trainings open a race: the fewest that can show the first steps to mislead
MAX_WHOLE = 3  # whole trainings that run at once


class Starts:
    def __init__(self, view: Trials, histories: HistoryBuilder, fields: Fields) -> None:
        self._view, self._histories, self._fields = view, histories, fields

    def _is_a_race(self, horizon: Horizon) -> bool:
        """Whether cheap results are only a means to find the configurations that are best at the top."""
        has_fidelity = self._histories.fidelities.steps() or self._view.space.fidelities.any()
        return bool(has_fidelity and horizon.seconds) and not self._histories.fills_a_front(horizon)

    def broad_count(self, n: int, horizon: Horizon, rng: np.random.Generator) -> int:
        """How many of n new trials are to be broad."""
        is_due = self._is_a_race(horizon) and self._has_less(BROAD_SHARE, "is_broad")
        return int(rng.binomial(n, BROAD_CHANCE)) if is_due else 0

    def of(self, proposal: Proposal, horizon: Horizon, chosen: list[Proposal]) -> list[Proposal]:
        """The ways to start a new configuration after those that are `chosen`, the cheapest first."""
        space = self._view.space
        if horizon.seconds and (proposal.is_broad or not self._is_a_race(horizon)):
            proposal = replace(proposal, is_whole=self._is_whole_due(horizon, chosen))
        if isinstance(proposal.what, Trial) or not (
            space.fidelities.any() and self._histories.aims_at_the_top
        ):
            return [proposal]
        point, rungs = space.encode([proposal.what]), range(len(RUNGS)) if horizon.seconds else [-1]
        return [replace(proposal, what=space.decode(self._fields.rungs.at(point, rung)[0])) for rung in rungs]

    def _is_whole_due(self, horizon: Horizon, chosen: list[Proposal]) -> bool:
        view = self._view
        if not (view.training.max_steps or view.has_reports or view.space.fidelities.any()):
            return False
        whole = [trial for trial in view.trials if trial.plan.get("is_whole")]
        new = sum(proposal.is_whole for proposal in chosen)
        if sum(trial.number in view.running for trial in whole) + new >= MAX_WHOLE:
            return False
        if self._histories.fills_a_front(horizon):  # where an early whole training would delay the quick end
            return horizon.spent > WHOLE_SHARE and self._has_less(WHOLE_SHARE, "is_whole")
        return len(whole) + new < FIRST_WHOLE or self._has_less(WHOLE_SHARE, "is_whole")

    def _has_less(self, share: float, mark: str) -> bool:
        """Whether the trials with this mark in their plan have had no more than their share of the work."""
        view = self._view
        if view.has_reports:
            work = np.array([trial.curve.seconds[-1] if trial.curve else 0 for trial in view.trials])
        else:
            work = np.take(RUNGS, self._fields.rungs.of(self._histories.points))
            work *= [trial.state != State.RUNNING for trial in view.trials]
        return bool(work @ [trial.plan.get(mark, False) for trial in view.trials] <= share * work.sum())
