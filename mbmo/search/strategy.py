"""The default strategy: trials that are worth continuing, an initial design, and then the method."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.errors import require
from mbmo.infill import Score
from mbmo.methods import History, Method, ModelBased, RandomSearch
from mbmo.methods.fitting import SUSPECTED
from mbmo.pareto import nondominated
from mbmo.search import design
from mbmo.search.divergence import MAX_DEFAULT_DESIGN
from mbmo.search.fields import Fields
from mbmo.search.history_builder import HistoryBuilder
from mbmo.search.horizon import Forecast, Horizon, effort
from mbmo.search.noise import Repeats
from mbmo.search.promotion import Promotion, has_diverged
from mbmo.search.roles import Budgets, Proposal, Verdict
from mbmo.search.starts import Starts
from mbmo.search.threads import one_thread
from mbmo.space import Params, Space
from mbmo.trials import Trial, Trials

logger = logging.getLogger("mbmo")

RECENT = 20  # the number of newest proposals whose times are kept
BROAD_CANDIDATES = 8  # random configurations, of which a broad trial is the best


class ModelSearch:
    """The strategy that searches with a method. `tune` describes the arguments. It serves one study."""

    def __init__(
        self,
        method: Method,
        initial_size: int | None = None,
        earlier: Sequence[Trials] = (),
        check_noise: bool | None = None,
    ) -> None:
        self._given_size, self._earlier, self._check_noise = initial_size, earlier, check_noise
        self._is_bound = False
        self.seconds: deque[float] = deque(maxlen=RECENT)  # the times of the last proposals
        # The seconds between two workers' requests, in a run that need not be reproducible.
        self.pace = np.inf
        self.use(method)

    def use(self, method: Method) -> None:
        self.method = method
        self._is_random = type(method) is RandomSearch  # which needs no history, unlike a subclass
        self._memory: dict[Any, Any] = {}
        self.drop_reserve()

    def bind(self, view: Trials) -> None:
        """Set up the parts that keep summaries of the study, on the first call."""
        if not self._is_bound:
            self._view, self._space, self._allowed, self._is_bound = view, view.space, view.allowed, True
            self._initial_size = self._given_size or min(view.space.dimension + 3, MAX_DEFAULT_DESIGN)
            self._histories = HistoryBuilder(view, self._initial_size, self._earlier)
            self._forecast, self._repeats = Forecast(view), Repeats(view, self._check_noise)
            self._fields = Fields(view, self._histories)
            self._starts = Starts(view, self._histories, self._fields)
            self._promotion = Promotion(
                view, self._histories, self._fields, self._history_to_judge, self._initial_size
            )
            self._horizon = self._forecast.horizon(1, Budgets())

    def judge(self, view: Trials, trial: Trial, budgets: Budgets) -> Verdict:
        """Judge by the horizon of the last proposal, since the study's clock may not be the budget's."""
        self.bind(view)
        assert trial.curve
        if has_diverged(view, trial.curve):
            return Verdict.STOP
        with suppress(np.linalg.LinAlgError), one_thread():
            return self._promotion.judge(trial, self._horizon) if self._cuts_short else Verdict.GO_ON
        return Verdict.GO_ON

    @property
    def _cuts_short(self) -> bool:
        return not isinstance(self.method, RandomSearch)

    def drop_reserve(self) -> None:
        self._reserve: list[Array] = []  # points that were proposed ahead of need, and are no trials yet
        self._ahead: Future[Array] | None = None  # more such points, from a search in the background

    def _is_modelling(self, chosen: int = 0) -> bool:
        """Whether the method proposes the next point, given that `chosen` trials are about to start."""
        enough = self._view.trained >= max(2, self._initial_size // 2)
        return enough and not self._is_random and self._design_left <= chosen and bool(self._view.ok)

    def propose(self, view: Trials, n: int, budgets: Budgets, rng: np.random.Generator) -> list[Proposal]:
        self.bind(view)
        self._horizon = self._forecast.horizon(n, budgets)
        chosen = self._continuations(n)
        if budgets.evaluations_left == 0 and view.training.resumable:
            return chosen
        chosen += self._unseen(self._design(), min(n - len(chosen), self._design_left), chosen)
        chosen += self._due_repeats(n - len(chosen), budgets)
        chosen += self._unseen(self._broad(n - len(chosen), budgets, rng, chosen), n - len(chosen), chosen)
        chosen += self._unseen(self._from_reserve(), n - len(chosen), chosen)
        if modelled := len(chosen) < n and self._is_modelling(len(chosen)):
            history = self._history_for(n - len(chosen), budgets, chosen)
            points = _propose(self.method, history, n - len(chosen), rng, self.seconds)
            chosen += self._unseen(map(self._planned, points), n - len(chosen), chosen)

        missing = n - len(chosen)
        anything = design.anything(missing, self._space, self._allowed, rng, self._is_random)
        filler = self._unseen((Proposal(params, is_broad=True) for params in anything), missing, chosen)
        if filler and modelled:
            numbers = [len(view.trials) + len(chosen) + k for k in range(len(filler))]
            logger.warning("trials %s are random: the method had no new point to propose", numbers)
        chosen += filler
        rest = self._continuations(n, is_used_up=True) if len(chosen) < n else []
        return (chosen + [proposal for proposal in rest if proposal not in chosen])[:n]

    def _continuations(self, n: int, is_used_up: bool = False) -> list[Proposal]:
        return self._promotion.continuations(n, self._horizon, is_used_up) if self._cuts_short else []

    def _broad(
        self, n: int, budgets: Budgets, rng: np.random.Generator, chosen: list[Proposal]
    ) -> Iterator[Proposal]:
        """Some of the next n trials, each of which the method picks among a few random configurations."""
        if not (isinstance(self.method, ModelBased) and self._is_modelling(len(chosen))):
            return
        if count := self._starts.broad_count(n, self._horizon, rng):
            method = replace(self.method, optimizer=_AmongRandom())
            points = _propose(method, self._history_for(count, budgets, chosen), count, rng, deque())
            yield from (replace(self._planned(point), is_broad=True) for point in points)

    def propose_ahead(self, n: int, budgets: Budgets, thread: Executor) -> None:
        """Have n more points found in the background, unless more than that are in reserve or on their way."""
        self._take_delivery(wait=False)
        held = len(self._reserve)
        missing = n if budgets.evaluations_left is None else min(n, budgets.evaluations_left - held)
        if missing > 0 and held <= n and not self._ahead and self._is_modelling():
            rng = np.random.default_rng([self._view.seed, 4, len(self._view.trials) + held])
            self._ahead = thread.submit(
                _propose, self.method, self._history_for(missing, budgets), missing, rng, self.seconds
            )

    def _take_delivery(self, wait: bool) -> None:
        if self._ahead and (wait or self._ahead.done()):
            ahead, self._ahead = self._ahead, None
            self._reserve += list(ahead.result())

    def _history_for(self, n: int, budgets: Budgets, chosen: Sequence[Proposal] = ()) -> History:
        """The history for n new points. A search reads nothing else of the study, so another thread may run it."""
        pending = [*self._reserve, *self._space.encode([self._params(each) for each in chosen])]
        horizon = self._forecast.horizon(n, budgets)
        history = self._histories.history(horizon, self._memory, pending)
        return replace(history, effort=effort(self.pace, horizon, budgets))

    def _history_to_judge(self, horizon: Horizon) -> History:
        return self._histories.history(horizon, self._memory)

    @property
    def _design_left(self) -> int:
        return self._initial_size - self._view.counted - len(self._view.running)

    def _design(self) -> Iterator[Proposal]:
        """The initial design. It changes after trials were voided, in case their configurations were at fault."""
        rng = np.random.default_rng([self._view.seed, 0, len(self._view.voided)])
        sources = [] if self._is_random else self._histories.sources
        points = design.initial(self._initial_size, self._space, self._allowed, rng, sources)
        yield from (Proposal(self._space.decode(point), is_broad=True) for point in points)

    def _due_repeats(self, n: int, budgets: Budgets) -> list[Proposal]:
        is_due = n > 0 and self._view.trained >= self._initial_size
        if not is_due or not self._repeats.are_wanted(self._memory.get(SUSPECTED, ())):
            return []
        return self._repeats.due(n, self._forecast.horizon(n, budgets))

    def _from_reserve(self) -> Iterator[Proposal]:
        while self._reserve or self._ahead:
            self._take_delivery(wait=not self._reserve)
            if self._reserve:
                yield self._planned(self._reserve.pop(0))

    def _planned(self, point: Array) -> Proposal:
        """The proposal for a point. A coordinate beyond the parameters is the step that it is meant for."""
        steps = self._histories.fidelities.steps() if len(point) > self._space.dimension else None
        return Proposal(self._space.decode(point), steps.decode(point[-1]) if steps else None)

    def _params(self, proposal: Proposal) -> Params:
        what = proposal.what
        return self._view.configurations[what.number] if isinstance(what, Trial) else what

    def _unseen(self, candidates: Iterator[Proposal], n: int, chosen: list[Proposal]) -> list[Proposal]:
        """Up to n candidates that are neither repeats nor forbidden. Every new configuration passes here."""
        if n <= 0:
            return []
        found: list[Proposal] = []
        horizon = self._horizon if self._cuts_short else replace(self._horizon, seconds=None)
        own, histories = set(self._space.keys_of([self._params(each) for each in chosen])), self._histories
        taken = histories.taken(horizon)
        unfinished = {histories.keys[k]: self._view.trials[k] for k in histories.open_trials(horizon)}
        while len(found) < n and (candidate := next(candidates, None)) is not None:
            for proposal in self._starts.of(candidate, horizon, chosen + found):
                (key,) = self._space.keys_of([params := self._params(proposal)])
                # The design goes through its points anew each time, and means none of them to be continued.
                is_new = key not in own and key not in taken and not (proposal.is_broad and key in unfinished)
                if is_new and (not self._allowed or self._allowed.holds_for(params)):
                    own.add(key)
                    found.append(
                        self._promotion.longer_run(unfinished[key]) if key in unfinished else proposal
                    )
                    break
        return found


class _AmongRandom:
    """An infill optimiser that looks at so few points that the trials stay spread over the space."""

    def search(self, score: Score, space: Space, starts: Array, rng: np.random.Generator) -> Array:
        points = rng.random((BROAD_CANDIDATES, space.dimension))
        return np.asarray(points[nondominated(-score(points))])


def _propose(method: Method, history: History, n: int, rng: np.random.Generator, log: deque[float]) -> Array:
    dimension, began = history.space.dimension, time.perf_counter()
    with one_thread():
        try:
            points = np.asarray(method.propose(history, n, rng), dtype=float)
        except np.linalg.LinAlgError as error:
            logger.warning("the surrogate could not be fitted: %s", error)
            return np.empty((0, dimension))
    log.append(time.perf_counter() - began)
    legal = points.ndim == 2 and points.shape[1] == dimension and np.isfinite(points).all()
    require(legal, "a method's proposal", f"an array of finite numbers of shape ({n}, {dimension})", points)
    points = np.asarray(points.clip(0, 1))
    return history.allowed.repaired(points) if history.allowed else points
