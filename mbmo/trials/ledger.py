"""A study's trials. Each change goes to the journal first, and opening a journal replays them."""

import os
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from mbmo.errors import InputError, MbmoError
from mbmo.space import Params, Space
from mbmo.trials.goals import Goals
from mbmo.trials.journal import Journal, Record
from mbmo.trials.trial import State, Trial, plain

MOST_ATTEMPTS = 4  # of a configuration whose trials are all lost
_ENDING = ("values", "extras", "message", "traceback", "time_limit", "cost_at_least")


class Ledger:
    def __init__(self, space: Space, goals: Goals, seed: int, fingerprint: Mapping[str, Any]) -> None:
        self.space, self.goals, self.seed, self.fingerprint = space, goals, seed, plain(fingerprint)
        self.trials: list[Trial] = []
        self.configurations: list[
            Params
        ] = []  # each trial's own params are the user's to change while it runs
        self.running: dict[int, Trial] = {}
        self.to_retry: dict[int, Trial] = {}  # lost, and not yet running again
        self.queue: deque[Params] = deque()  # configurations that the user wants evaluated next
        self._journal: Journal | None = None
        self._introduced = False
        self._held = False
        self._last_time = 0.0
        self.restart_clock()

    def restart_clock(self) -> None:
        """Go on from the last record, so that the time between runs does not count."""
        self._clock_start = time.monotonic() - self._last_time

    @property
    def clock(self) -> float:
        """Seconds since the study began, without the time between runs."""
        return time.monotonic() - self._clock_start

    def open(self, path: str | os.PathLike[str], keep_seed: bool) -> None:
        """Take over a journal's trials, and record to it from now on."""
        self._journal = Journal(path)
        with self.held():
            for record in self._journal.read():
                try:
                    self._replay(record, keep_seed)
                except InputError as error:
                    raise InputError(f"cannot resume {path}: {error}") from None
                except (LookupError, TypeError, ValueError, AttributeError):
                    raise InputError(f"the journal {path} has a damaged record: {record}") from None
            self.restart_clock()
            self.abandon("the run ended before this trial did")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out. Outside this block, that lasts only while trials are running."""
        if self._journal:
            self._journal.lock()
        was_held, self._held = self._held, True
        try:
            yield
        except MbmoError:
            if not self._introduced:  # a refused journal: its running trials are not ours
                self.running.clear()
            raise
        finally:
            self._held = was_held
            self._unlock_if_idle()

    def enqueue(self, params: Params) -> None:
        self._record({"event": "enqueue", "params": self._to_json(params)})

    def start(self, params: Params, **origin: Any) -> Trial:
        self._record(self._start_record(params) | origin)
        return self.trials[-1]

    def start_waiting(self) -> Trial | None:
        """Start the next configuration that is due without a proposal: a queued one, or else a lost one."""
        if self.queue:
            return self.start(self.queue[0], queued=True)
        lost = next(iter(self.to_retry.values()), None)
        return lost and self.start(self.configurations[lost.number], retry_of=lost.number)

    def end(self, trial: Trial, state: State, **ending: Any) -> None:
        self._record({"event": "end", "number": trial.number, "state": state, **ending})

    def add(self, params: Params, state: State, **ending: Any) -> Trial:
        """Record a trial that ran elsewhere."""
        end = {"event": "end", "number": len(self.trials), "state": state, **ending}
        self._record(self._start_record(params), end)
        return self.trials[-1]

    def abandon(self, reason: str) -> None:
        for trial in list(self.running.values()):
            self.end(trial, State.LOST, message=reason)

    def note_stop(self, reason: str) -> None:
        """Record the end of a run, so that its last seconds count towards the time budget."""
        self._record({"event": "stop", "reason": reason})

    def _start_record(self, params: Params) -> Record:
        return {"event": "start", "number": len(self.trials), "params": self._to_json(params)}

    def _record(self, *records: Record) -> None:
        stamped = [record | {"time": round(self.clock, 6)} for record in records]
        if self._journal:
            self._journal.append(*([] if self._introduced else [self._introduction()]), *stamped)
            self._introduced = True
        for record in stamped:
            self._apply(record)
        self._unlock_if_idle()

    def _apply(self, record: Record) -> None:
        self._last_time = record["time"]
        if record["event"] == "enqueue":
            self.queue.append(self._from_json(record["params"]))
        elif record["event"] == "start":
            if record["number"] != len(self.trials):
                raise IndexError(record["number"])
            self.configurations.append(self._from_json(record["params"]))
            trial = Trial(record["number"], dict(self.configurations[-1]), started=record["time"])
            self.trials.append(trial)
            self.running[trial.number] = trial
            if record.get("queued"):
                self.queue.popleft()
            if "retry_of" in record:
                self.to_retry.pop(record["retry_of"], None)
                trial.attempt = self.trials[record["retry_of"]].attempt + 1
        elif record["event"] == "end":
            trial = self.trials[record["number"]]
            trial.state, trial.finished, trial.message = State(record["state"]), record["time"], ""
            trial.params = dict(self.configurations[trial.number])
            vars(trial).update({name: record[name] for name in _ENDING if name in record})
            self.running.pop(trial.number, None)
            self.to_retry.pop(trial.number, None)
            if trial.state == State.LOST and trial.attempt < MOST_ATTEMPTS:
                self.to_retry[trial.number] = trial

    def _replay(self, record: Record, keep_seed: bool) -> None:
        if record["event"] == "open":
            self._check_comparable(record)
            self.seed = self.seed if keep_seed else record["seed"]
            return
        ok = record.get("state") == State.OK
        if ok and (fault := self.goals.fault(self.goals.read(record["extras"] | record["values"]))):
            raise InputError(f"in trial {record['number']}, {fault}")
        self._apply(record)

    def _introduction(self) -> Record:
        return {
            "event": "open",
            "writer": Journal.writer(),
            "seed": self.seed,
            "space": plain(self.space.describe()),
            "objectives": plain({name: asdict(o) for name, o in self.goals.objectives.items()}),
            "fingerprint": self.fingerprint,
        }

    def _check_comparable(self, earlier: Record) -> None:
        old = {name: objective["direction"] for name, objective in earlier["objectives"].items()}
        new = {name: objective.direction for name, objective in self.goals.objectives.items()}
        if old != new:
            raise InputError(f"its objectives are {old}, not {new}")
        for name in earlier["fingerprint"] | self.fingerprint:
            was, now = earlier["fingerprint"].get(name), self.fingerprint.get(name)
            if was != now:
                raise InputError(f"its results are for other {name} ({was}, now {now})")

    def _to_json(self, params: Params) -> Record:
        return {name: self.space.parameters[name].to_json(value) for name, value in params.items()}

    def _from_json(self, stored: Record) -> Params:
        known = self.space.parameters
        params = {name: known[name].from_json(v) if name in known else v for name, v in stored.items()}
        checked = self.space.check(params)
        for name in params.keys() - checked.keys():
            raise InputError(f"parameter {name!r} was active in {params}, and no longer is")
        return checked

    def _unlock_if_idle(self) -> None:
        if self._journal and not self._held and not self.running:
            self._journal.unlock()
