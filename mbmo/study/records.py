"""The changes to a study that involve no search."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import TYPE_CHECKING, Any

from mbmo.errors import InputError, require
from mbmo.space import Allowed, Params
from mbmo.study import endings
from mbmo.study.results import Results
from mbmo.trials import Ledger, Outcome, State, Trial

if TYPE_CHECKING:
    import pandas as pd

Values = Mapping[str, Any] | float


class Records(Results):
    """The part of a `Study` that keeps its records."""

    def __init__(self, ledger: Ledger, allowed: Allowed | None) -> None:
        super().__init__(ledger)
        self._allowed = ledger.allowed = allowed
        self.stop_reason = ""  # why the last `tune` or `run` returned
        if allowed or ledger.outside:
            ledger.judge(ledger.trials, self._allows)

    @property
    def clock(self) -> float:
        return self._ledger.clock

    @property
    def queue(self) -> list[Params]:
        """The configurations that `enqueue` has put first, and that have not started yet."""
        return list(self._ledger.queue)

    @property
    def outside(self) -> set[int]:
        """The numbers of the trials that are forbidden, or beyond a narrowed range. They must not run again."""
        return self._ledger.outside

    def add(self, params: Mapping[str, Any], values: Values) -> Trial:
        """Record a result that is known from elsewhere. It counts towards the budget.

        Parameters
        ----------
        params : dict
            A value for each active parameter.
        values : dict or float
            The result, in the form that `tell` takes.

        Returns
        -------
        Trial
            The new, finished trial.
        """
        return self.add_outcomes([(self.space.check(params), Outcome(State.OK, values))])[0]

    def add_frame(self, frame: "pd.DataFrame") -> list[Trial]:
        """Record a table of known results. They count towards the budget.

        Parameters
        ----------
        frame : pandas.DataFrame
            A row for each result. Columns are named as by `to_frame`, as by Optuna's `trials_dataframe`, or just
            after the parameters, objectives and constraints. If there is a `state` column, only the rows that
            have a result, failed or were pruned are taken.

        Returns
        -------
        list of Trial
            The new, finished trials.

        Raises
        ------
        InputError
            If a column is missing or a row is invalid. No row is recorded then.
        """
        from mbmo.study.frames import results_in

        require(hasattr(frame, "columns"), "frame", "a pandas DataFrame", type(frame))
        return self.add_outcomes(results_in(frame, self._ledger))

    def add_outcomes(self, outcomes: Iterable[tuple[Params, Outcome]]) -> list[Trial]:
        """Record how checked configurations ended elsewhere, in one write."""
        trials = self._ledger.add(
            [(params, endings.ending(outcome, self.goals)) for params, outcome in outcomes]
        )
        if self._allowed:
            self._ledger.judge(trials, self._allows)
        return trials

    def repeat(self, trial: Trial | int, values: Values | Outcome) -> None:
        """Record another measurement of a trial, whose `values` become the mean of all its measurements.

        Parameters
        ----------
        trial : Trial or int
            A trial that is `"ok"` and has no reports, or its number.
        values : dict, float or Outcome
            The new result, in the form that `tell` or `record` takes.
        """
        trial = self._own(trial)
        require(trial.state == State.OK, "the state of a trial to repeat", "'ok'", trial.state)
        require(trial.step is None, "a trial to repeat", "one without reports", trial)
        ending = endings.ending(
            values if isinstance(values, Outcome) else Outcome(State.OK, values), self.goals
        )
        self._ledger.record({"event": "repeat", "number": trial.number, **ending})

    def enqueue(self, params: Mapping[str, Any]) -> None:
        """Have a configuration evaluated next, even if it has been evaluated before.

        Parameters
        ----------
        params : dict
            A value for each active parameter.

        Raises
        ------
        InputError
            If it is not in the space, or `allowed` forbids it.
        """
        if not self._allows(checked := self.space.check(params)):
            raise InputError(f"cannot enqueue {checked}: allowed forbids it")
        self._ledger.enqueue(checked)

    def close(self) -> None:
        """Mark the running trials as lost, which frees the journal for another study."""
        self._ledger.abandon("the study was closed")

    # What follows is for those who drive a study: `run`, the command and the integrations.

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other writers out of the journal. The clock goes on from the last record."""
        with self._ledger.held():
            self._ledger.restart()
            yield

    def end_run(self, reason: str) -> None:
        """Record the end of a run, so that its last seconds count towards the time budget."""
        self.stop_reason = reason
        self._ledger.record({"event": "stop", "reason": reason})

    def start(self, params: Params) -> Trial:
        """Note that a checked configuration is being evaluated, which was not asked for."""
        return self._ledger.start(params)

    def adopt(self, other: Trial) -> Trial:
        """Start a trial with the configuration and the marks of one from another study of this space."""
        marks = {"baseline": other.baseline, "outside": not self.space.contains(other.params)}
        trial = self._ledger.start(other.params, **{mark: True for mark, is_set in marks.items() if is_set})
        self._ledger.judge([trial], self._allows)
        return trial

    def discard(self, trial: Trial) -> None:
        """Give up a running trial, which is not to run again."""
        self._ledger.end(trial, State.LOST)
        self._ledger.to_retry.pop(trial.number, None)

    def void(self, trials: list[Trial]) -> None:
        """Mark these trials as costing no budget and teaching the models nothing."""
        self._ledger.void(trials)

    def add_extras(self, trial: Trial, extras: Mapping[str, Any]) -> None:
        self._ledger.record({"event": "extras", "number": trial.number, "extras": extras})

    def set_speed_factors(self, factors: Mapping[str, float]) -> None:
        """Record speed factors by worker or host. Past and future costs from there are divided by them."""
        self._ledger.record(*({"event": "pace", "place": place, "pace": f} for place, f in factors.items()))

    def _allows(self, params: Params) -> bool:
        return not self._allowed or self._allowed.holds_for(params)

    def _own(self, trial: Trial | int) -> Trial:
        """This study's record of a trial, which may be given as a number or as a copy from another process."""
        trials, space = self._ledger.trials, self.space
        number = trial.number if isinstance(trial, Trial) else trial
        known = isinstance(number, Integral) and 0 <= number < len(trials)
        if known and isinstance(trial, Trial) and trial is not trials[number]:
            params = trial.params if number in self.outside else space.check(trial.params)
            mine, theirs = space.keys_of([self._ledger.configurations[number], params])
            known = mine == theirs
        require(known, "trial", "one that this study's ask() returned, or its number", trial)
        return trials[number]
