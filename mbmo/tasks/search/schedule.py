"""Which family gets the next trial, how long that may take, and whether it serves the accurate end or the rest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mbmo.infill import Front
from mbmo.search import Budgets
from mbmo.space import Params
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.search.accounts import Account
from mbmo.tasks.search.family import FamilySearch, Proposal
from mbmo.tasks.search.observations import Observer
from mbmo.tasks.task import Task
from mbmo.trials import State, Trial

FRONT_SHARE = 0.25  # of the budget, for the front's cheaper part
LAST_PART = 0.5  # of the time budget, in which the leading family waits no longer for its longest trial
# What a trial may take: of the time budget, of what is left of it, and of the time that its account has had.
MIN_FILLING_SHARE, MAX_SHARE = 0.004, 0.35
MAX_SHARE_OF_THE_REST = 0.55
EXPLORING, FILLING, PROMOTING = 0.1, 0.1, 0.6
MAX_SHARE_OF_A_TIMEOUT = 0.4
NOTIONAL_SECONDS = 200.0  # the budget that trials are sized for, if only evaluations are counted
MAX_TRIALS = 1500  # a trial is charged at least what would add up to the time budget in so many
OVERHEAD = 0.02  # seconds that the driver spends on a trial
REACH = 0.12  # the share of the leader's gain on the baseline that tuning may well make up
PATIENCE = 10  # trials without progress that halve a family's weight in the budget


class Decision(NamedTuple):
    params: Params
    seconds: float  # that it is meant to take


def longest_trial(clock: float, budgets: Budgets) -> float:
    left, timeout = budgets.seconds_left or math.inf, budgets.time_limit or math.inf
    return min(
        MAX_SHARE * _total(clock, budgets), MAX_SHARE_OF_THE_REST * left, MAX_SHARE_OF_A_TIMEOUT * timeout
    )


def _total(clock: float, budgets: Budgets) -> float:
    return clock + budgets.seconds_left if budgets.seconds_left else NOTIONAL_SECONDS


@dataclass(frozen=True)
class RunState:
    """The state of a run when a trial is proposed."""

    number: int
    clock: float
    budgets: Budgets
    front: Sequence[Trial]
    rng: np.random.Generator

    @property
    def left(self) -> float:
        return self.budgets.seconds_left or math.inf

    @property
    def total(self) -> float:
        return _total(self.clock, self.budgets)

    @property
    def longest(self) -> float:
        return longest_trial(self.clock, self.budgets)

    def spent(self, account: Account) -> float:
        return account.seconds if self.budgets.seconds_left else account.trials


class Schedule:
    """Each family starts from its first among the `known` configurations, which are other studies' best."""

    def __init__(self, task: Task, known: Sequence[Params] = ()) -> None:
        self._task, self._observer = task, Observer(task)
        families = {learner.family.name: learner.family for learner in task.learners}
        self._searches = {name: FamilySearch(task, family, known) for name, family in families.items()}
        self._accounts, self._front_account = (
            {search: Account() for search in self._searches.values()},
            Account(),
        )
        self._running: dict[int, Account] = {}
        self._min_charge = OVERHEAD

    def propose(self, now: RunState) -> Decision:
        self._min_charge = max(OVERHEAD, now.total / MAX_TRIALS if now.budgets.seconds_left else 0)
        # Leave out the families whose best trial would not fit into the time that a trial may take.
        able = [s for s in self._accounts if not s.observations or now.longest > 0.7 * s.best.seconds]
        if decision := self._last_promotion(now, able):
            return decision
        spent = sum(map(now.spent, [self._front_account, *self._accounts.values()]))
        is_due = now.spent(self._front_account) < FRONT_SHARE * spent and all(
            s.proposed for s in self._accounts
        )
        if now.front and any(search.observations for search in self._accounts) and (is_due or not able):
            return self._for_the_front(now)
        weights = self._budget_weights(now.longest)
        return self._for_accuracy(
            now, min(able or weights, key=lambda s: now.spent(self._accounts[s]) / weights[s])
        )

    def note(self, trial: Trial) -> None:
        """That a trial has ended, in this run or an earlier one."""
        if not self._is_searched(trial):
            return
        search = self._search_of(trial.params)
        if trial.number not in self._running:
            self._decide(trial.number, self._accounts[search], Proposal(trial.params, 0), 0)
            if trial.attempt == 1:  # of an earlier run, where it used up a start
                del search.starts[:1]
        self._running.pop(trial.number).close(trial.number, self._min_charge + (trial.duration or 0))
        if trial.state != State.LOST:
            search.observe(self._observer.observe(trial, search.observations))

    def _last_promotion(self, now: RunState, able: list[FamilySearch]) -> Decision | None:
        known = [search for search in self._accounts if search.observations]
        if (
            not known
            or not all(search.proposed for search in self._accounts)
            or now.left > LAST_PART * now.total
        ):
            return None
        leader = min(known, key=lambda search: search.projected_loss(now.longest, trust=0.35))
        account = self._accounts[leader]
        if leader not in able or account.is_promoting or account.promoted_at > (1 - LAST_PART) * now.total:
            return None
        return self._promote(now, leader, now.longest)

    def _for_accuracy(self, now: RunState, search: FamilySearch) -> Decision:
        account = self._accounts[search]
        # The starts are compared with each other, so they get the same time.
        seconds = max(
            search.family.first_share * now.total, 0 if search.starts else EXPLORING * account.seconds
        )
        seconds = min(seconds, now.longest)
        if not search.observations:
            return self._decide(now.number, account, search.first(seconds, now.rng), seconds)
        if account.may_promote and not search.starts:
            higher = min(max(PROMOTING * account.seconds, seconds), now.longest)
            if decision := self._promote(now, search, higher):
                return decision
        return self._decide(now.number, account, search.exploring(seconds, now.longest, now.rng), seconds)

    def _promote(self, now: RunState, search: FamilySearch, seconds: float) -> Decision | None:
        if not (proposal := search.promotion(seconds, now.longest)):
            return None
        account = self._accounts[search]
        account.last_promotion, account.promoted_at = now.number, now.clock
        return self._decide(now.number, account, proposal, seconds)

    def _for_the_front(self, now: RunState) -> Decision:
        values = np.array([self._observer.relative(trial.values) for trial in now.front])
        enough = self._task.cost.objective.enough
        reference = np.array([1, values[:, 1].max() + 1])
        front = Front(
            values, reference, 1, now.rng, np.array([-np.inf, math.log(enough) if enough else -np.inf])
        )
        minimum = MIN_FILLING_SHARE * now.total
        seconds = min(max(minimum, FILLING * self._front_account.seconds), now.longest)
        known = [search for search in self._accounts if search.observations]
        proposals = {s: s.best_for(front, seconds, self._min_charge + OVERHEAD, now.rng) for s in known}
        # Wide spaces overestimate their gain, so it is weighed by the family's share of the front per trial.
        held = Counter(
            self._search_of(t.params)
            for t in {t.number: t for t in now.front}.values()
            if self._is_searched(t)
        )
        best = proposals[
            max(known, key=lambda s: proposals[s].gain * (held[s] + s.family.promise) / (len(s.proposed) + 5))
        ]
        return self._decide(
            now.number, self._front_account, best, min(seconds, max(minimum, 2 * best.seconds))
        )

    def _budget_weights(self, longest: float) -> dict[FamilySearch, float]:
        """A family's weight falls with its gap to the best family, and with trials that bring no progress."""
        projected = {s: s.projected_loss(longest, trust=0.7) for s in self._accounts if s.observations}
        lead, weights = min(projected.values(), default=0), {}
        for search in self._accounts:
            family, weights[search] = search.family, search.family.promise
            if search.observations and not search.starts:
                reach = REACH * family.tunability * max(-lead, 0.1) / math.sqrt(1 + len(search.observations))
                weights[search] /= 1 + ((projected[search] - lead) / reach) ** 2
                weights[search] /= 1 + search.trials_since_progress / (PATIENCE * family.tunability**2)
        return weights

    def _decide(self, number: int, account: Account, proposal: Proposal, seconds: float) -> Decision:
        self._search_of(proposal.params).proposed.append(proposal.params)
        self._running[number] = account
        account.open(number, proposal.seconds)
        return Decision(proposal.params, seconds)

    def _is_searched(self, trial: Trial) -> bool:
        return any(learner.name == trial.params["solver"] for learner in self._task.learners)

    def _search_of(self, params: Params) -> FamilySearch:
        return self._searches[LEARNERS[params["solver"]].family.name]
