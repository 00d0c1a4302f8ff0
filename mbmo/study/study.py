"""The engine, driven by hand: ask for trials, and tell their results."""

import logging
import math
import os
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mbmo.errors import InputError, is_number, require, require_count
from mbmo.methods import Method, as_method
from mbmo.search import Budgets, ModelSearch, Proposal, Strategy, Verdict
from mbmo.space import Allowed, Predicate, Space
from mbmo.study import endings
from mbmo.study.baselines import Initial, baselines_of
from mbmo.study.records import Records, Values
from mbmo.study.results import Results
from mbmo.study.waiting import Waiting
from mbmo.study.warm_start import WarmStart, earlier_studies
from mbmo.trials import Bounds, Definition, Goals, Ledger, Objective, Outcome, State, Training, Trial
from mbmo.trials.curve import MAX_STEP
from mbmo.trials.trials import TRAINED

logger = logging.getLogger("mbmo")


class Study(Records):
    """A search that you drive yourself: ask for trials, evaluate them, and tell their results.

    `tune` returns one, and `run` evaluates one on workers. It has all the members of `Results`, such as `front`
    and `pick`.

    Parameters
    ----------
    space, objectives, method, constraints, storage, seed, initial_size, fingerprint, max_steps
        As for `tune`.
    min_steps, resumable, partial_results, initial, allowed, warm_start, check_noise
        As for `tune`.
    strategy : Strategy, default=None
        For mbmo's own interfaces, such as the search of `mbmo tune`. It takes the place of `method`,
        `initial_size`, `warm_start` and `check_noise`. The parameters' defaults are then evaluated only if
        there is an `initial` too.

    Attributes
    ----------
    stop_reason : str
        Why the last `tune` or `run` ended, such as `"the budget is spent"` or `"interrupted"`.

    Raises
    ------
    InputError
        If an argument is invalid, or the journal belongs to another study.

    Examples
    --------
    >>> import mbmo
    >>> study = mbmo.Study({"n": mbmo.Integer(1, 4)}, {"loss": "min"})
    >>> for trial in study.ask(4):
    ...     study.tell(trial, {"loss": abs(trial.params["n"] - 3)})
    >>> study.best.params
    {'n': 3}
    """

    def __init__(
        self,
        space: Mapping[str, Any],
        objectives: Mapping[str, Objective | str],
        *,
        method: Method | str = "ehvi",
        constraints: Mapping[str, Bounds] | None = None,
        storage: str | os.PathLike[str] | None = None,
        seed: int | None = None,
        initial_size: int | None = None,
        fingerprint: Mapping[str, Any] | None = None,
        max_steps: int | None = None,
        min_steps: int | None = None,
        resumable: bool = False,
        partial_results: bool | None = None,
        initial: Initial = None,
        allowed: Predicate | None = None,
        warm_start: WarmStart = None,
        check_noise: bool | None = None,
        strategy: Strategy | None = None,
    ) -> None:
        for name, count in (("seed", seed), ("initial_size", initial_size)):
            if count is not None:
                require_count(name, count, minimum=0 if name == "seed" else 1)
        require(isinstance(storage, str | os.PathLike | None), "storage", "a file's path", storage)
        require(isinstance(fingerprint, Mapping | None), "fingerprint", "a dict", fingerprint)
        require(check_noise in (True, False, None), "check_noise", "True, False or None", check_noise)
        chosen_seed = secrets.randbits(32) if seed is None else int(seed)
        training = Training(max_steps, min_steps, resumable, partial_results)
        definition = Definition(Space(space), Goals(objectives, constraints), fingerprint or {}, training)
        method = as_method(method, len(objectives))
        region = None if allowed is None else Allowed(definition.space, allowed)
        # With a strategy of its own, a default only says what a parameter was before it was added.
        baselines = [] if strategy and not initial else baselines_of(definition.space, initial, region)
        earlier = earlier_studies(warm_start, definition, storage)
        if storage is None:
            ledger = Ledger(definition, chosen_seed)
        else:
            ledger = Ledger.open(storage, definition, chosen_seed, keep_seed=seed is not None)
        if region:
            known = definition.space.encode([*ledger.configurations, *(each.params for each in baselines)])
            region.explore(known, np.random.default_rng([ledger.seed, 3]))
        super().__init__(ledger, region)
        self._waiting = Waiting(ledger, baselines, region)
        views = [study._ledger for study in earlier]
        self._strategy = strategy or ModelSearch(method, initial_size, views, check_noise)
        if isinstance(self._strategy, ModelSearch):
            self._strategy.bind(ledger)
        self._budgets, self._asked_at = Budgets(), 0.0  # the budgets and the clock at the last `ask`
        self._verdicts: dict[int, Verdict] = {}  # on the running trials that were told to stop

    @property
    def strategy(self) -> Strategy:
        return self._strategy

    def without_strategy(self) -> Results:
        """The results alone, for when the strategy holds data that are not to be pickled with them."""
        return Results(self._ledger)

    @property
    def method(self) -> Method:
        """The method that proposes trials. You can set it to a name or an object, for the next proposals."""
        return self._search.method

    @method.setter
    def method(self, method: Method | str) -> None:
        self._search.use(as_method(method, len(self.goals.objectives)))

    @property
    def _search(self) -> ModelSearch:
        if not isinstance(self._strategy, ModelSearch):
            raise AttributeError("a study with a strategy of its own has no method")
        return self._strategy

    def ask(
        self,
        n: int = 1,
        *,
        evaluations_left: int | None = None,
        seconds_left: float | None = None,
        time_limit: float | None = None,
    ) -> list[Trial]:
        """Start trials. Baselines, enqueued configurations and lost trials come before new proposals.

        Parameters
        ----------
        n : int, default=1
            The number of trials.
        evaluations_left : int, default=None
            What is left of your budget of evaluations, which the method uses to plan. With 0, a `resumable`
            study only continues paused trials, since each counts once.
        seconds_left : float, default=None
            What is left of your time budget. If time will run out before evaluations do, cheap trials are
            preferred at first.
        time_limit : float, default=None
            The seconds after which you will stop a trial. The search avoids trials predicted to take longer.

        Returns
        -------
        list of Trial
            The running trials. There are fewer than `n` if a finite space is used up. In a `resumable` study,
            some may be paused or lost trials, which are to carry on after their `resume_step`.
        """
        require_count("the number of trials to ask for", n)
        budgets = self._budgets = Budgets(evaluations_left, seconds_left, time_limit)
        self._asked_at = self.clock
        if evaluations_left == 0 and self.resumable:
            return self._start_new(n, budgets, only_paused=True)
        trials: list[Trial] = []
        while len(trials) < n and (trial := self._waiting.start()):
            trials.append(trial)
        return trials + self._start_new(n - len(trials), budgets)

    def _start_new(self, n: int, budgets: Budgets, only_paused: bool = False) -> list[Trial]:
        ledger = self._ledger
        # Seeded by position, so that a resumed study does not draw its earlier numbers again.
        rng = np.random.default_rng([ledger.seed, 1, len(ledger.trials)])
        proposals = self._strategy.propose(ledger, n, budgets, rng) if n else []
        return [self._start(each) for each in proposals if isinstance(each.what, Trial) or not only_paused]

    def _start(self, proposal: Proposal) -> Trial:
        if isinstance(proposal.what, Trial):
            return self._ledger.resume(self._own(proposal.what), plan=proposal.plan)
        return self._ledger.start(proposal.what, **({"plan": proposal.plan} if proposal.plan else {}))

    def report(self, trial: Trial | int, step: int, values: Values, seconds: float | None = None) -> None:
        """Record a running trial's values at a step of its training.

        Parameters
        ----------
        trial : Trial or int
            A trial from `ask`, or its number.
        step, values
            As for `LiveTrial.report`.
        seconds : float, default=None
            The training time so far. By default it is the time since `ask`, plus that before a pause.

        Raises
        ------
        InputError
            If the trial is not running, the step is below the last one, or a value is no number.
        """
        trial = self._own(trial)
        require(trial.state == State.RUNNING, "the state of a trial that reports", "'running'", trial.state)
        step = int(step) if is_number(step) and step == int(step) else step
        last = trial.curve.steps[-1] if trial.curve else -1
        # A checkpoint may be older than the last report, and then the steps since are trained again.
        rewinds = 0 < trial.resume_step == last
        require_count("a report's step", step, minimum=0 if rewinds else max(last, 0))
        require(step <= MAX_STEP, "a report's step", "at most 2⁵²", step)
        if seconds is None:
            seconds = trial.resume_seconds + (self.clock - self._ledger.running_since[trial.number])
        require(is_number(seconds) and seconds >= 0, "a report's seconds", "a number, at least 0", seconds)
        record = endings.report(step, values, float(seconds), self.goals)
        if step <= last:
            record |= {"event": "amend"} if step == last else {"rewinds": True}
        self._ledger.report(trial, record)

    def should_stop(self, trial: Trial | int) -> bool:
        """Decide whether a trial that reports its steps should be stopped.

        Parameters
        ----------
        trial : Trial or int
            A trial from `ask`, or its number.

        Returns
        -------
        bool
            True if it has reached `max_steps`, if further steps are not worth their time, or if it has ended.
        """
        trial = self._own(trial)
        training, step = self._ledger.training, trial.curve.steps[-1] if trial.curve else -1
        if (
            trial.state != State.RUNNING
            or trial.number in self._verdicts
            or step >= (training.max_steps or math.inf)
        ):
            return True
        if step <= trial.resume_step or step < (training.min_steps or 0):
            return False
        budgets = self._budgets
        if budgets.seconds_left is not None:
            budgets = replace(budgets, seconds_left=budgets.seconds_left - (self.clock - self._asked_at))
        if (verdict := self._strategy.judge(self._ledger, trial, budgets)) != Verdict.GO_ON:
            self._verdicts[trial.number] = verdict
        return verdict != Verdict.GO_ON

    def tell(self, trial: Trial | int, values: Values | None = None) -> None:
        """End a trial with its result. In a `resumable` study, one that `should_stop` has stopped is paused.

        Parameters
        ----------
        trial : Trial or int
            A trial from `ask`, or its number.
        values : dict or float, default=None
            A number for each objective and constraint, or just the number if there is only one. Other keys are
            kept in `trial.extras`. NaN or infinity fails the trial. A trial that has reported needs only
            those values that its reports have left out.

        Raises
        ------
        InputError
            If a value is missing, or the trial has a result already.
        """
        self.record(trial, Outcome(State.OK, values))

    def fail(self, trial: Trial | int, message: str | BaseException = "failed") -> None:
        """End a trial without a result. The search learns to avoid similar configurations.

        Parameters
        ----------
        trial : Trial or int
            A trial from `ask`, or its number.
        message : str or exception, default="failed"
            The cause, which is kept as `trial.message`.
        """
        text = f"{type(message).__name__}: {message}" if isinstance(message, BaseException) else str(message)
        self.record(trial, Outcome(State.FAILED, message=text))

    def record(self, trial: Trial | int, outcome: Outcome) -> None:
        """End a trial in any state, such as a timeout. `tell` and `fail` cover the usual two.

        Parameters
        ----------
        trial : Trial or int
            A trial from `ask`, or its number.
        outcome : Outcome
            How it ended.
        """
        trial = self._own(trial)
        if trial.state in TRAINED:
            raise InputError(f"trial {trial.number} has a result already; study.repeat records another")
        if trial.state != State.RUNNING and trial.number not in self._ledger.to_retry:
            logger.warning(
                "trial %d was given up as %s, so its late result is ignored", trial.number, trial.state
            )
        else:
            endings.end(self._ledger, trial, outcome, self._verdicts.get(trial.number, Verdict.GO_ON))
            self._verdicts.pop(trial.number, None)

    def stop(self, reason: str = "a callback has stopped it") -> None:
        """End the run from a callback. No new trial starts, and those that are running may finish.

        Parameters
        ----------
        reason : str, default="a callback has stopped it"
            Becomes the study's `stop_reason`.
        """
        self.stop_reason = reason
