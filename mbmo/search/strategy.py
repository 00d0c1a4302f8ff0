"""The default strategy: an initial design, then the method, and a repeat only to test for noise."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.errors import require
from mbmo.methods import History, Method, RandomSearch
from mbmo.methods.fitting import SUSPECTED
from mbmo.search import design
from mbmo.search.divergence import MAX_DEFAULT_DESIGN
from mbmo.search.history_builder import HistoryBuilder
from mbmo.search.horizon import Forecast, effort
from mbmo.search.noise import Repeats
from mbmo.search.roles import Budgets, Proposal, Verdict
from mbmo.search.stopper import Stopper
from mbmo.search.threads import one_thread
from mbmo.space import Params
from mbmo.trials import Trial, Trials

logger = logging.getLogger("mbmo")

RECENT = 20  # proposals, whose times are kept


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
        self.seconds: deque[float] = deque(maxlen=RECENT)  # that the last proposals took
        self.pace = (
            np.inf
        )  # the seconds between two workers' requests, in a run that need not be reproducible
        self.use(method)

    def use(self, method: Method) -> None:
        self.method = method
        self._is_random = type(method) is RandomSearch  # which needs no history, unlike a subclass
        self._memory: dict[Any, Any] = {}
        self.drop_reserve()

    def bind(self, view: Trials) -> None:
        """Set up the parts that keep summaries of the study, at the first sight of it."""
        if not self._is_bound:
            self._view, self._space, self._allowed, self._is_bound = view, view.space, view.allowed, True
            self._initial_size = self._given_size or min(view.space.dimension + 3, MAX_DEFAULT_DESIGN)
            self._histories = HistoryBuilder(view, self._initial_size, self._earlier)
            self._forecast, self._repeats = Forecast(view), Repeats(view, self._check_noise)
            self._stopper = Stopper(view, self._histories, self._forecast, self._initial_size)

    def judge(self, view: Trials, trial: Trial, budgets: Budgets) -> Verdict:
        self.bind(view)
        return self._stopper.judge(trial, budgets, not isinstance(self.method, RandomSearch))

    def drop_reserve(self) -> None:
        self._reserve: list[Array] = []  # points that were proposed ahead of need, and are no trials yet
        self._ahead: Future[Array] | None = None  # more of them

    def _is_modelling(self, chosen: int = 0) -> bool:
        """Whether the next point is the method's, after so many that are about to start."""
        enough = self._view.trained >= max(2, self._initial_size // 2)
        return enough and not self._is_random and self._design_left <= chosen

    def propose(self, view: Trials, n: int, budgets: Budgets, rng: np.random.Generator) -> list[Proposal]:
        self.bind(view)
        chosen: list[Proposal] = []
        chosen += self._unseen(map(Proposal, self._design()), min(n, self._design_left), chosen)
        chosen += self._due_repeats(n - len(chosen), budgets)
        chosen += self._unseen(self._from_reserve(), n - len(chosen), chosen)
        if modelled := len(chosen) < n and self._is_modelling(len(chosen)):
            points = self._search(n - len(chosen), budgets, rng, chosen)()
            chosen += self._unseen(map(self._planned, points), n - len(chosen), chosen)

        missing = n - len(chosen)
        anything = design.anything(missing, self._space, self._allowed, rng, self._is_random)
        filler = self._unseen(map(Proposal, anything), missing, chosen)
        if filler and modelled:
            numbers = [len(view.trials) + len(chosen) + k for k in range(len(filler))]
            logger.warning("trials %s are random: the method had no new point to propose", numbers)
        return chosen + filler

    def propose_ahead(self, n: int, budgets: Budgets, thread: Executor) -> None:
        """Have n more points found in the background, unless more than that are in reserve or on their way."""
        self._take_delivery(wait=False)
        held = len(self._reserve)
        missing = n if budgets.evaluations_left is None else min(n, budgets.evaluations_left - held)
        if missing > 0 and held <= n and not self._ahead and self._is_modelling():
            rng = np.random.default_rng([self._view.seed, 4, len(self._view.trials) + held])
            self._ahead = thread.submit(self._search(missing, budgets, rng))

    def _take_delivery(self, wait: bool) -> None:
        if self._ahead and (wait or self._ahead.done()):
            ahead, self._ahead = self._ahead, None
            self._reserve += list(ahead.result())

    def _search(
        self, n: int, budgets: Budgets, rng: np.random.Generator, chosen: Sequence[Proposal] = ()
    ) -> Callable[[], Array]:
        """The search for n points. It reads nothing more of the study, so another thread may carry it out."""
        pending = [*self._reserve, *self._space.encode([self._params(each) for each in chosen])]
        horizon = self._forecast.horizon(n, budgets)
        history = self._histories.history(horizon, self._memory, pending)
        history = replace(history, effort=effort(self.pace, horizon, budgets))
        return partial(_propose, self.method, history, n, rng, self.seconds)

    @property
    def _design_left(self) -> int:
        return self._initial_size - self._view.counted - len(self._view.running)

    def _design(self) -> Iterator[Params]:
        """Another one after trials were voided, in case their configurations were at fault after all."""
        rng = np.random.default_rng([self._view.seed, 0, len(self._view.voided)])
        sources = [] if self._is_random else self._histories.sources
        points = design.initial(self._initial_size, self._space, self._allowed, rng, sources)
        stopped = self._histories.keys[list(self._view.to_extend)]
        yield from map(
            self._space.decode, points[~np.isin(self._space.keys(self._space.snap(points)), stopped)]
        )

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
        """A coordinate beyond the parameters is the step that the configuration is meant for."""
        steps = self._histories.fidelities.steps() if len(point) > self._space.dimension else None
        return Proposal(self._space.decode(point), steps.decode(point[-1]) if steps else None)

    def _params(self, proposal: Proposal) -> Params:
        what = proposal.what
        return self._view.configurations[what.number] if isinstance(what, Trial) else what

    def _unseen(self, candidates: Iterator[Proposal], n: int, chosen: list[Proposal]) -> list[Proposal]:
        """Every new configuration passes here, so this is what keeps out repeats and forbidden ones."""
        if n <= 0:
            return []
        found: list[Proposal] = []
        own, taken = set(self._space.keys_of([self._params(each) for each in chosen])), self._histories.taken
        while len(found) < n and (proposal := next(candidates, None)) is not None:
            (key,) = self._space.keys_of([params := self._params(proposal)])
            if key not in own and key not in taken and (not self._allowed or self._allowed.holds_for(params)):
                own.add(key)
                found.append(proposal)
        return found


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
