"""Proposing in the background, for trials so short that workers would spend much of their time waiting.

A point that is proposed ahead is chosen without the newest results, so few are held, and none for long trials.
"""

import math
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

from mbmo.search import Budgets, ModelSearch
from mbmo.study import Study
from mbmo.tuning.plan import Plan

RECENT = 20  # the number of newest trials whose times predict the next ones'
MIN_WAITING = 0.02  # propose ahead only if a proposal takes at least this share of a trial's time
MAX_WAITING = 3  # if a proposal takes more trials' time than this, workers wait anyway
# Beyond one for each slot, this share of the evaluations so far may be proposed ahead: the more there are, the
# less the newest few matter.
STALE_SHARE = 0.02
MAX_AHEAD = 32  # the most points that are proposed ahead at once


class Lookahead:
    def __init__(self, study: Study, plan: Plan) -> None:
        self._study, self._plan = study, plan
        self._search = study.strategy if isinstance(study.strategy, ModelSearch) else None
        self._thread = ThreadPoolExecutor(1, "mbmo-proposals")
        self.trial_seconds: deque[float] = deque(maxlen=RECENT)

    def top_up(self, slots: int, budgets: Budgets) -> None:
        """Tell the search how quickly the workers need points, and have it find some ahead if they would wait."""
        plan = self._plan
        is_reproducible = plan.batch_size or (slots == 1 and not plan.time_budget)
        if not self._search or is_reproducible or not self.trial_seconds:
            return
        self._search.pace = fmean(self.trial_seconds) / max(slots, 1)
        if wanted := self._wanted(slots, list(self._search.seconds)):
            self._search.propose_ahead(wanted, budgets, self._thread)

    def _wanted(self, slots: int, proposals: list[float]) -> int:
        """How many points to propose ahead: as many as the workers use up during a slow proposal."""
        if not proposals:
            return 0
        trial = fmean(self.trial_seconds) + 1e-9
        waiting = min(proposals) / trial
        if waiting < MIN_WAITING or (waiting > MAX_WAITING and not self._plan.time_budget):
            return 0
        used_up = 2 * slots * max(proposals) / trial
        return math.ceil(min(used_up, slots + STALE_SHARE * self._study.evaluations, MAX_AHEAD))

    def close(self) -> None:
        """Stop proposing, and drop the points in reserve, since the next run may have other limits."""
        self._thread.shutdown()
        if self._search:
            self._search.drop_reserve()
            self._search.pace = math.inf
