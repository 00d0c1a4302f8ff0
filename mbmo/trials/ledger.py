"""Changes to a study's trials. Each goes to the journal first, and opening a journal replays them."""

import gc
import itertools
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from mbmo.errors import InputError
from mbmo.space import Params
from mbmo.trials.definition import Definition
from mbmo.trials.journal import Journal, Record
from mbmo.trials.migration import SpaceMigration
from mbmo.trials.trial import State, Trial
from mbmo.trials.trials import Trials

logger = logging.getLogger("mbmo")


@contextmanager
def _without_collector() -> Iterator[None]:
    """Pause the garbage collector, which would double the time of a replay: a million objects, and no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Ledger(Trials):
    """A study's trials together with the methods that change them, and that write to the journal."""

    def __init__(self, definition: Definition, seed: int) -> None:
        super().__init__(definition, seed)
        self._journal: Journal | None = None
        self._introduced = False
        self._held = False
        self._clock_start = time.monotonic()

    @classmethod
    @_without_collector()
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """A journal as it stands, without a lock or a write: its run may be going on."""
        journal = Journal(path)
        records = journal.read(only="open")
        with _blaming(path):
            introductions = list(records)
            if not introductions:
                raise InputError("it has no trial yet")
            ledger = cls(Definition.described_by(introductions[-1]), introductions[-1]["seed"])
            ledger.root = journal.trials_folder
            ledger._replay(journal.read())
        return ledger

    @classmethod
    def open(cls, path: str | os.PathLike[str], definition: Definition, seed: int, keep_seed: bool) -> Self:
        """Take over a journal's trials, and record to it from now on.

        A journal of another study is refused, unless that has no result: then a mistake in it has been mended.
        """
        try:
            return cls(definition, seed)._take_over(path, keep_seed)
        except InputError:
            if not cls._set_aside_if_fruitless(path):
                raise
        return cls(definition, seed)._take_over(path, keep_seed)

    @classmethod
    def _set_aside_if_fruitless(cls, path: str | os.PathLike[str]) -> bool:
        journal = Journal(path)
        try:
            journal.lock()
            if cls.read(path).has_result:
                return False
            logger.warning("%s held another study without a result, now in %s", path, journal.set_aside())
            return True
        except (InputError, OSError):
            return False
        finally:
            journal.unlock()

    @_without_collector()
    def _take_over(self, path: str | os.PathLike[str], keep_seed: bool) -> Self:
        self._journal, seed = Journal(path), self.seed
        self.root = self._journal.trials_folder
        with self.held():
            records = self._journal.read()
            with _blaming(path):
                self._replay(records)
            self.seed = seed if keep_seed else self.seed
            self._set_aside_foreign_folders()
            self.abandon("the run ended before this trial did")
            self.restart()
        return self

    def _set_aside_foreign_folders(self) -> None:
        """A journal that was deleted or cut short leaves checkpoints, which new trials must not find."""
        folders = self.root.iterdir() if self.root.is_dir() else ()
        if foreign := [f for f in folders if f.name.isdecimal() and int(f.name) >= len(self.trials)]:
            names = (self.root.with_name(f"{self.root.name}-old-{n}") for n in itertools.count(1))
            aside = next(name for name in names if not name.exists())
            aside.mkdir()
            for folder in foreign:
                folder.rename(aside / folder.name)
            logger.warning("%s held folders of trials that the journal lacks, now in %s", self.root, aside)

    def restart(self) -> None:
        """Go on from the last record, so that the time between runs does not count.

        A study that has never had a result starts afresh, since its program may have been mended.
        """
        has_result = self.has_result
        self._clock_start = time.monotonic() - (self.last_time if has_result else 0)
        if not has_result:
            self.void(self.failures)

    def void(self, failures: list[Trial]) -> None:
        """Mark these trials as costing no budget and teaching nothing. Their configurations may be tried again."""
        if failures:
            self.record({"event": "void", "numbers": [trial.number for trial in failures]})

    @property
    def clock(self) -> float:
        """Seconds since the study began, without the time between runs."""
        return round(time.monotonic() - self._clock_start, 6)  # as in the records, so never behind them

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out. Outside this block, that lasts only while trials are running."""
        if self._journal:
            self._journal.lock()
        was_held, self._held = self._held, True
        try:
            yield
        except BaseException:
            if self._journal and not was_held:  # nobody may be left to end the running trials
                self._journal.unlock()
            raise
        finally:
            self._held = was_held
            self._unlock_if_idle()

    def record(self, *records: Record, sync: bool = True) -> None:
        stamped = [record | {"time": self.clock} for record in records]
        if self._journal:
            self._journal.append(*([] if self._introduced else [self._introduction()]), *stamped, sync=sync)
            self._introduced = True
        for record in stamped:
            self.apply(record)
        self._unlock_if_idle()

    def enqueue(self, params: Params) -> None:
        self.record({"event": "enqueue", "params": self.space.to_json(params)})

    def start(self, params: Params, **origin: Any) -> Trial:
        self.record(self._start_record(len(self.trials), params) | origin)
        return self.trials[-1]

    def resume(self, trial: Trial, **origin: Any) -> Trial:
        self.record({"event": "resume", "number": trial.number, **origin})
        return trial

    def report(self, trial: Trial, record: Record) -> None:
        """Record a report. It outlasts this process at once, but is synced only with the next record or second."""
        self.record(record | {"number": trial.number}, sync=False)

    def end(self, trial: Trial, state: State, **ending: Any) -> None:
        self.record({"event": "end", "number": trial.number, "state": state, **ending})

    def add(self, results: list[tuple[Params, Record]]) -> list[Trial]:
        """Record trials that ran elsewhere, each with its ending, in one write."""
        first, records = len(self.trials), []
        for number, (params, ending) in enumerate(results, first):
            records += [self._start_record(number, params), {"event": "end", "number": number, **ending}]
        self.record(*records)
        return self.trials[first:]

    def judge(self, trials: Iterable[Trial], is_allowed: Callable[[Params], bool]) -> None:
        """Record where the verdicts have changed, so that those who only read the journal get the same front."""
        changed: dict[str, list[int]] = {"forbid": [], "allow": []}
        for trial in trials:
            params = self.configurations[trial.number]
            try:
                if is_allowed(params) == trial.forbidden:
                    changed["allow" if trial.forbidden else "forbid"].append(trial.number)
            except InputError:
                if self.space.contains(params):  # the predicate need not work beyond today's ranges
                    raise
        if records := [{"event": event, "numbers": numbers} for event, numbers in changed.items() if numbers]:
            self.record(*records)

    def abandon(self, reason: str) -> None:
        for trial in list(self.running.values()):
            self.end(trial, State.LOST, message=reason)

    def _start_record(self, number: int, params: Params) -> Record:
        return {"event": "start", "number": number, "params": self.space.to_json(params)}

    def _introduction(self) -> Record:
        return {"event": "open", "writer": Journal.writer(), "seed": self.seed, **self.definition.describe()}

    def _replay(self, records: Iterable[Record]) -> None:
        description, changed = self.definition.describe(), True
        migration, space_changed = SpaceMigration(self.space), False
        for record in records:
            if record["event"] == "open":
                self.definition.check_comparable(record)
                migration.note(record["space"])
                space_changed |= record["space"] != description["space"]
                self.seed, changed = record["seed"], not description.items() <= record.items()
                continue
            if changed:  # otherwise the record was checked when it was written
                self._check_still_legal(record)
            self.apply(record)
        if space_changed:
            self.carry_over(migration.carried)
        self._clock_start = time.monotonic() - self.last_time

    def _check_still_legal(self, record: Record) -> None:
        if record["event"] not in ("end", "repeat") or "values" not in record:
            return
        if fault := self.goals.fault(self.goals.read(record["extras"] | record["values"])):
            raise InputError(f"in trial {record['number']}, {fault}")

    def _unlock_if_idle(self) -> None:
        if self._journal and not self._held and not self.running:
            self._journal.unlock()


@contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot use the journal {path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the journal {path} has a damaged record ({error!r})") from None
