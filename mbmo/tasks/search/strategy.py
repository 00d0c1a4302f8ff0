"""Which family gets the next trial, how long that may take, and whether it serves the accurate end or the rest."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mbmo.methods import Method
from mbmo.search import Budgets, Proposal, Verdict
from mbmo.search.threads import one_thread
from mbmo.space import Params
from mbmo.tasks.ensembles.library import Library
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.search.choosing import Outlook
from mbmo.tasks.search.family import TRUST, FamilySearch
from mbmo.tasks.search.observations import Observer
from mbmo.tasks.search.verdicts import front_now, verdict
from mbmo.tasks.task import Task
from mbmo.trials import State, Trial, Trials

FRONT_SHARE = 0.25  # of the budget, for the front's cheaper part
LAST_PART = 0.5  # of the time budget, in which the leading family waits no longer for its longest trial
RUNNERS_UP = 2  # families behind the leader that get one long trial before the last part
RUNNER_UP_SHARE = 0.1  # of the time budget, for each of these trials
# How long a trial may take.
MIN_FILLING_SHARE = 0.004  # of the time budget: the least for a trial of the front's cheaper part
MAX_SHARE = 0.35  # of the time budget
MAX_SHARE_OF_THE_REST = 0.55  # of what is left of the time budget
SEARCHING_SHARE = 0.1  # of the time that its account has had, for a new configuration
PROMOTING_SHARE = 0.6  # of the time that its account has had, for a promotion
MAX_SHARE_OF_A_TIMEOUT = 0.4  # of the user's time limit for a trial
TIMEOUT_FACTOR = 4.0  # a trial is killed after so many times the time that it may take,
TIMEOUT_SECONDS = 2.0  # plus these seconds
NOTIONAL_SECONDS = 200.0  # the budget that trials are sized for, if only evaluations are counted
MAX_TRIALS = 1500  # each trial is charged at least the time budget divided by this
OVERHEAD = 0.02  # seconds that the driver spends on a trial
REACH = 0.12  # the share of the leader's gain on the baseline that tuning may well make up
PATIENCE = 10  # trials without progress that halve a family's weight in the budget


@dataclass
class Account:
    """What a family, or the front's cheaper part, has had. A promotion is a trial at a higher fidelity."""

    seconds: float = 0.0
    trials: int = 0
    promotion: int | None = None  # the number of the one that is running
    promoted_at: float = -math.inf  # on the study's clock
    exploring_owed: float = 0.0  # seconds, until exploring has had as long as the last promotion took
    was_runner_up: bool = False


@dataclass(frozen=True)
class Now:
    """The state of a run when a trial is proposed."""

    view: Trials
    number: int  # the number that a new trial will get
    budgets: Budgets
    rng: np.random.Generator

    @property
    def left(self) -> float:
        return self.budgets.seconds_left or math.inf

    @property
    def total(self) -> float:
        return self.view.clock + self.left if self.budgets.seconds_left else NOTIONAL_SECONDS

    @property
    def longest(self) -> float:
        timeout = self.budgets.time_limit or math.inf
        return min(
            MAX_SHARE * self.total, MAX_SHARE_OF_THE_REST * self.left, MAX_SHARE_OF_A_TIMEOUT * timeout
        )

    @property
    def min_charge(self) -> float:
        return max(OVERHEAD, self.total / MAX_TRIALS if self.budgets.seconds_left else 0)

    def spent(self, account: Account) -> float:
        return account.seconds if self.budgets.seconds_left else account.trials

    def outlook(self, seconds: float) -> Outlook:
        counted = self.number / (self.number + (self.budgets.evaluations_left or math.inf))
        progress = max(counted, 1 - self.left / self.total, 1 / MAX_TRIALS)
        return Outlook(min(seconds, self.longest), self.longest, progress, self.rng)


class TableSearch:
    """The strategy of `mbmo tune`. It shares the budget among the families, in each of which `method` proposes.

    Each family starts from its first among the `known` configurations, which are other studies' best.
    """

    def __init__(self, task: Task, method: Method, known: Sequence[Params] = ()) -> None:
        self.task, self._observer = task, Observer(task)
        families = {learner.family.name: learner.family for learner in task.learners}
        self._searches = {
            name: FamilySearch(task, family, method, known) for name, family in families.items()
        }
        self._accounts = {search: Account() for search in self._searches.values()}
        self._front_account = Account()
        self._open: dict[int, tuple[Account, float]] = {}  # by unfinished trial: who has paid how much
        self._seen = 0  # how many of the study's trials are known here
        self.library: Library | None = None  # set for each run

    def propose(self, view: Trials, n: int, budgets: Budgets, rng: np.random.Generator) -> list[Proposal]:
        self._catch_up(Now(view, len(view.trials), budgets, rng))
        proposals: list[Proposal] = []
        for _ in range(0 if budgets.evaluations_left == 0 else n):  # the study would start no new trial
            with one_thread():
                proposals.append(self._next(Now(view, self._seen, budgets, rng)))
        return proposals

    def judge(self, view: Trials, trial: Trial, budgets: Budgets) -> Verdict:
        return verdict(self.task, view, trial, budgets)

    def _catch_up(self, now: Now) -> None:
        """Learn from the trials that have ended, in this run or an earlier one."""
        view = now.view
        if self.library:
            self.library.update(view)
        for trial in view.trials[self._seen :]:  # trials that this strategy has not proposed
            if (search := self._search_of(trial)) and trial.number not in view.voided:
                search.proposed[trial.number] = trial.params
                self._open[trial.number] = self._accounts[search], 0
                self._accounts[search].trials += 1
                if trial.attempt == 1:  # it has used up a start
                    del search.starts[:1]
        self._seen = len(view.trials)
        for number in [each for each in self._open if each not in view.running and each not in view.to_retry]:
            (account, paid), trial = self._open.pop(number), view.trials[number]
            seconds = now.min_charge + (trial.duration or 0)
            account.seconds += seconds - paid
            account.exploring_owed -= seconds
            if number == account.promotion:
                account.promotion, account.exploring_owed = None, seconds
            if trial.state != State.LOST and (search := self._search_of(trial)):
                search.observe(self._observer.observe(trial, search.observations.values()))

    def _next(self, now: Now) -> Proposal:
        known = [search for search in self._accounts if search.observations]
        # Leave out the families whose best trial would not fit into the time that a trial may take.
        able = [s for s in self._accounts if s not in known or now.longest > 0.7 * s.best.seconds]
        if known and all(search.proposed for search in self._accounts):
            if now.left <= LAST_PART * now.total and (proposal := self._last_promotion(now, known, able)):
                return proposal
            if proposal := self._runner_up_promotion(now, known):
                return proposal
            spent = sum(map(now.spent, [self._front_account, *self._accounts.values()]))
            is_due = now.spent(self._front_account) < FRONT_SHARE * spent
            if (is_due or not able) and (front := front_now(now.view)):
                return self._for_the_front(now, known, front)
        weights = self._budget_weights(now.longest)
        return self._for_accuracy(
            now, min(able or weights, key=lambda s: now.spent(self._accounts[s]) / weights[s])
        )

    def _last_promotion(
        self, now: Now, known: list[FamilySearch], able: list[FamilySearch]
    ) -> Proposal | None:
        leader = min(known, key=lambda search: search.projected_loss(now.longest, TRUST / 2))
        account, outlook = self._accounts[leader], now.outlook(now.longest)
        if account.promotion is not None:
            return None
        is_due = leader in able and account.promoted_at <= (1 - LAST_PART) * now.total
        proposal = (is_due and leader.promotion(outlook)) or leader.resumption(leader.best, outlook)
        return proposal and self._promoted(now, leader, proposal, outlook.seconds)

    def _runner_up_promotion(self, now: Now, known: list[FamilySearch]) -> Proposal | None:
        """A long trial for a family just behind the leader, if one is due.

        On few rows a family cannot show what it would add to an ensemble.
        """
        begins = (1 - LAST_PART - RUNNERS_UP * RUNNER_UP_SHARE) * now.total
        if not begins <= now.total - now.left <= (1 - LAST_PART) * now.total:
            return None
        outlook = now.outlook(RUNNER_UP_SHARE * now.total)
        for search in sorted(known, key=lambda s: s.projected_loss(now.longest, TRUST))[1 : 1 + RUNNERS_UP]:
            account = self._accounts[search]
            if account.promotion is None and not account.was_runner_up:
                account.was_runner_up = True
                if proposal := search.promotion(outlook):
                    return self._promoted(now, search, proposal, outlook.seconds)
        return None

    def _for_accuracy(self, now: Now, search: FamilySearch) -> Proposal:
        account = self._accounts[search]
        # The starts are compared with each other, so they get the same time.
        seconds = max(
            search.family.first_share * now.total, 0 if search.starts else SEARCHING_SHARE * account.seconds
        )
        may_promote = search.observations and account.promotion is None and account.exploring_owed <= 0
        higher = now.outlook(max(PROMOTING_SHARE * account.seconds, seconds))
        if may_promote and not search.starts and (proposal := search.promotion(higher)):
            return self._promoted(now, search, proposal, higher.seconds)
        outlook = now.outlook(seconds)
        proposal = search.exploring(outlook) if search.observations else search.first(outlook)
        return self._booked(now, search, account, proposal, outlook.seconds)

    def _promoted(self, now: Now, search: FamilySearch, proposal: Proposal, seconds: float) -> Proposal:
        account = self._accounts[search]
        account.promotion = proposal.what.number if isinstance(proposal.what, Trial) else now.number
        account.promoted_at = now.view.clock
        return self._booked(now, search, account, proposal, seconds)

    def _for_the_front(self, now: Now, known: list[FamilySearch], front: list[Trial]) -> Proposal:
        """A trial for the front's cheaper part.

        It goes to the family that has put the greatest share of its trials on the front.
        """
        held = Counter(map(self._search_of, {entry.number: entry for entry in front}.values()))
        search = max(
            known,
            key=lambda s: (s.has_untried_learners, (held[s] + s.family.promise) / (len(s.proposed) + 5)),
        )
        minimum = MIN_FILLING_SHARE * now.total
        outlook = now.outlook(max(minimum, SEARCHING_SHARE * self._front_account.seconds))
        rivals = np.array([self._observer.relative(entry.values) for entry in front])
        proposal = search.filling(outlook, rivals, now.min_charge + OVERHEAD)
        seconds = min(outlook.seconds, max(minimum, 2 * (proposal.seconds or 0)))
        return self._booked(now, search, self._front_account, proposal, seconds)

    def _budget_weights(self, longest: float) -> dict[FamilySearch, float]:
        """A family's prior weight, times the likelihood of its gap to the leader if it were in fact as good.

        That is a Cauchy density, whose scale shrinks with its trials as a standard error does. The weight also
        falls with the trials that bring no progress. A family that lags but makes other mistakes than the leader
        is as likely as its share in their blend says.
        """
        projected = {s: s.projected_loss(longest, TRUST) for s in self._accounts if s.observations}
        lead, weights = min(projected.values(), default=0), {}
        shares = {each.family: share for each, share in self.library.leading} if self.library else {}
        for search in self._accounts:
            family, weights[search] = search.family, search.family.promise
            if search.observations and not search.starts:
                reach = REACH * family.tunability * max(-lead, 0.1) / math.sqrt(1 + len(search.observations))
                likelihood = 1 / (1 + ((projected[search] - lead) / reach) ** 2)
                weights[search] *= max(
                    likelihood, shares.get(family.name, 0) / max(shares.values(), default=1)
                )
                weights[search] /= 1 + search.trials_since_progress / (PATIENCE * family.tunability**2)
        return weights

    def _booked(
        self, now: Now, search: FamilySearch, account: Account, proposal: Proposal, seconds: float
    ) -> Proposal:
        """Charge a proposal's expected time to the account, and return it with the `seconds` that it may take."""
        expected = proposal.seconds or 0
        if isinstance(proposal.what, Trial):
            self._open[proposal.what.number] = account, expected + (proposal.what.duration or 0)
        else:
            self._open[now.number], search.proposed[now.number] = (account, expected), proposal.what
            self._seen += 1
        account.seconds += expected
        account.trials += 1
        is_limited = now.budgets.seconds_left and not now.budgets.time_limit
        limit = round(TIMEOUT_FACTOR * seconds + TIMEOUT_SECONDS, 2) if is_limited else None
        return replace(proposal, seconds=seconds, time_limit=limit)

    def _search_of(self, trial: Trial) -> FamilySearch | None:
        """The search of a trial's family. None for an ensemble, or a learner of an earlier run only."""
        learner = LEARNERS.get(trial.params["solver"])
        return self._searches[learner.family.name] if learner and learner in self.task.learners else None
