"""A study's trials, as its records have made them. docs/journal.md has the records."""

import secrets
from collections import Counter, deque
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from mbmo.space import Allowed, Params
from mbmo.trials.curve import Curve
from mbmo.trials.definition import Definition
from mbmo.trials.journal import Record
from mbmo.trials.measurements import Measurement, Measurements
from mbmo.trials.steps import BestSteps, smoothed_at
from mbmo.trials.trial import Pause, State, Trial

MAX_ATTEMPTS = 4  # of a configuration whose trials are all lost
TRAINED = State.OK, State.PAUSED, State.STOPPED  # the states of the trials that models can learn from
_ENDING = {
    "values",
    "extras",
    "message",
    "traceback",
    "time_limit",
    "cost_at_least",
    "host",
    "worker",
    "step",
    "stopped",
}


class Trials:
    """The state of a study, which is also the view that its strategy gets."""

    def __init__(self, definition: Definition, seed: int) -> None:
        self.definition, self.space, self.goals = definition, definition.space, definition.goals
        self.training, self.seed = definition.training, seed
        self.allowed: Allowed | None = None
        self.trials: list[Trial] = []
        self.configurations: list[Params] = []  # a running trial's own params are the user's to change
        self.running: dict[int, Trial] = {}
        self.running_since: dict[int, float] = {}  # by trial: when it was last started or resumed
        self.to_retry: dict[int, Trial] = {}  # lost, and not yet running again
        self.queue: deque[Params] = deque()  # configurations that the user wants evaluated next
        self.voided: set[int] = set()  # failures that were the program's fault, and not their configuration's
        self.to_extend: set[int] = set()  # stopped trials that another, longer run may improve on
        self.enqueued: set[int] = set()  # trials that the user has asked for
        self.outside: set[int] = set()  # trials that are forbidden, or beyond a range that was narrowed
        self.states: Counter[State] = Counter()
        self.repeats: Counter[int] = Counter()  # by trial number, including those that gave no result
        self.measurements = Measurements(self.goals)
        self.last_time = 0.0
        self.has_reports = False
        self._returns_what_it_reports = False
        # Without a journal, nothing else tells this study's folders from another's.
        self.root = Path("mbmo-trials", secrets.token_hex(4)).absolute()
        self._best_steps = {now: BestSteps(self.goals, self.measurements, now) for now in (True, False)}

    @property
    def clock(self) -> float:
        """Seconds since the study began, without the time between runs."""
        return self.last_time

    @property
    def ok(self) -> list[Trial]:
        """The trials that have values: the ok ones, and paused ones whose steps are results."""
        return [trial for trial in self.trials if trial.values]

    @property
    def trained(self) -> int:
        """How many of the trials that are not running the models can learn from."""
        outside = sum(self.trials[number].state in TRAINED for number in self.outside)
        return sum(self.states[state] for state in TRAINED) - outside

    @property
    def has_result(self) -> bool:
        return any(self.states[state] for state in TRAINED) or bool(self.best_steps(now=True, max_count=1))

    @property
    def partial_results(self) -> bool:
        """Whether a step before the end, or a fidelity below the top, gives a model that the user could take."""
        has_fidelity = self.space.fidelities.any() and not self.has_reports
        return self.would_count_steps(self._returns_what_it_reports or bool(has_fidelity))

    def would_count_steps(self, returns_its_result: bool) -> bool:
        given = self.training.partial_results
        return bool(self.goals.cost) or not returns_its_result if given is None else given

    def results(self, now: bool) -> list[Trial]:
        """The trials with values, and the reports that are on the front `now`, or else that ever were."""
        results = self.ok + self.best_steps(now)
        counts_all = self.would_count_steps(returns_its_result=True)
        if not results or counts_all or not self.space.fidelities.any():
            return results
        points = self.space.encode([self.configurations[trial.number] for trial in results])
        levels = np.where(self.space.active(points), points, self.space.top)[:, self.space.fidelities].sum(1)
        return [trial for trial, level in zip(results, levels, strict=True) if level == levels.max()]

    def best_steps(self, now: bool, max_count: int | None = None) -> list[Trial]:
        are_results = self.has_reports and self.partial_results
        return self._best_steps[now].of(self.trials, max_count) if are_results else []

    def at_step(self, trial: Trial, step: int) -> Trial:
        assert trial.curve
        return self._best_steps[True].at(trial, list(trial.curve.steps).index(step))

    @property
    def failures(self) -> list[Trial]:
        """The failed and timed-out trials that count against their configuration."""
        states = State.FAILED, State.TIMEOUT
        return [trial for trial in self.trials if trial.state in states and trial.number not in self.voided]

    @property
    def started(self) -> int:
        """How many trials have begun, without the voided ones."""
        return len(self.trials) - len(self.voided)

    @property
    def counted(self) -> int:
        """How many trials count towards the budget."""
        return self.started - self.states[State.RUNNING] - self.states[State.LOST]

    @property
    def evaluations(self) -> int:
        """How much of the budget has been used."""
        return self.counted + self.repeats.total()

    def carry_over(self, carried: Callable[[Params], Params]) -> None:
        """Rewrite every configuration for today's space."""
        self.configurations = list(map(carried, self.configurations))
        self.queue = deque(map(carried, self.queue))
        for trial, params in zip(self.trials, self.configurations, strict=True):
            trial.params = dict(params)
            self._place(trial.number)

    def apply(self, record: Record) -> None:
        self.last_time = record["time"]
        match record["event"]:
            case "start":
                self._start(record)
            case "end":
                self._end(self.trials[record["number"]], record)
            case "report":
                self._report(self.trials[record["number"]], record)
            case "amend":
                self._amend(self.trials[record["number"]], record)
            case "resume":
                self._resume(self.trials[record["number"]], record)
            case "enqueue":
                self.queue.append(self.space.from_json(record["params"]))
            case "repeat":
                self._repeat(self.trials[record["number"]], record)
            case "extras":
                self.trials[record["number"]].extras |= record["extras"]
            case "void":
                self.voided.update(record["numbers"])
            case "dequeue":
                self.queue.popleft()
            case "baseline":
                self._mark_baselines(record["numbers"], True)
            case "forbid" | "allow":
                self._mark_forbidden(record["numbers"], record["event"] == "forbid")
            case "pace":
                self.measurements.set_speed_factor(record["place"], record["pace"], self.trials)

    def _start(self, record: Record) -> None:
        if record["number"] != len(self.trials):
            raise IndexError(record["number"])
        self.configurations.append(self.space.from_json(record["params"]))
        trial = Trial(record["number"], dict(self.configurations[-1]), started=record["time"], root=self.root)
        trial.plan = record.get("plan", {})
        self.to_extend.discard(trial.plan.get("extends", -1))
        self.trials.append(trial)
        self.running[trial.number], self.running_since[trial.number] = trial, record["time"]
        self.states[trial.state] += 1
        if record.get("queued"):
            self.queue.popleft()
            self.enqueued.add(trial.number)
        if record.get("baseline"):
            self._mark_baselines(self.voided, False)
            self._mark_baselines([trial.number], True)
        if record.get("outside"):
            self._place(trial.number)
        if "retry_of" in record:
            lost = self.trials[record["retry_of"]]
            self.to_retry.pop(lost.number, None)
            trial.attempt, trial.plan = lost.attempt + 1, lost.plan
            if lost.baseline:
                self._mark_baselines([lost.number], False)
                self._mark_baselines([trial.number], True)

    def _mark_baselines(self, numbers: Collection[int], baseline: bool) -> None:
        for number in numbers:
            self.trials[number].baseline = baseline
        if baseline:
            self.enqueued.update(numbers)

    def _mark_forbidden(self, numbers: list[int], forbidden: bool) -> None:
        for number in numbers:
            self.trials[number].forbidden = forbidden
            self._place(number)
        for best_steps in self._best_steps.values():
            best_steps.forget()

    def _place(self, number: int) -> None:
        """Note whether a trial is `outside`."""
        params = self.configurations[number]
        if self.trials[number].forbidden or not self.space.contains(params):
            self.outside.add(number)
        else:
            self.outside.discard(number)

    def _resume(self, trial: Trial, record: Record) -> None:
        """Let the trial run again under its own number, and clear its result."""
        step = trial.curve.steps[-1] if trial.curve else 0
        is_stuck = trial.state == State.LOST and step == trial.resume_step
        trial.attempt = trial.attempt + 1 if is_stuck else 1
        pause = Pause(step, trial.finished or record["time"], record["time"], trial.duration, trial.host)
        trial.pauses = [*trial.pauses, pause]
        self._set_state(trial, State.RUNNING)
        trial.resume_step, trial.plan = step, record.get("plan", trial.plan)
        trial.values, trial.smoothed, trial.message = {}, {}, ""
        trial.step = trial.finished = trial.time_limit = None
        trial.stopped = False
        self.measurements.raw.pop(trial.number, None)
        self.running[trial.number], self.running_since[trial.number] = trial, record["time"]
        self.to_retry.pop(trial.number, None)
        self.to_extend.discard(trial.number)

    def _set_state(self, trial: Trial, state: State) -> None:
        self.states[trial.state] -= 1
        self.states[state] += 1
        trial.state = state

    def _end(self, trial: Trial, record: Record) -> None:
        if "duration" in record:
            is_resumed = trial.state == State.RUNNING and trial.resume_step
            trial.duration = record["duration"] + (trial.duration or 0 if is_resumed else 0)
        self._set_state(trial, State(record["state"]))
        trial.finished, trial.message = record["time"], ""
        trial.params = dict(self.configurations[trial.number])
        for name in _ENDING & record.keys():
            setattr(trial, name, record[name])
        self._returns_what_it_reports |= record.get("returned", False)
        if trial.stopped and trial.state in TRAINED and not (trial.time_limit or record.get("final")):
            self.to_extend.add(trial.number)
        self.running.pop(trial.number, None)
        self.to_retry.pop(trial.number, None)
        if "values" in record:
            self.measurements.add(trial, Measurement(trial.values, trial.host, trial.worker))
            if trial.curve and trial.step is not None and self.partial_results:
                trial.smoothed = smoothed_at(trial.curve, trial.curve.row_of(trial.step), self.goals)
        elif trial.state == State.LOST and trial.attempt < MAX_ATTEMPTS:
            self.to_retry[trial.number] = trial

    def _report(self, trial: Trial, record: Record) -> None:
        if trial.curve is None:
            trial.curve, self.has_reports = Curve(), True
        if record.get("rewinds"):
            trial.curve.rewind(record["step"])
        trial.curve.append(record["step"], record["seconds"], record["time"], record["values"])

    def _amend(self, trial: Trial, record: Record) -> None:
        assert trial.curve
        curve, row = trial.curve, trial.curve.row_of(record["step"])
        if "seconds" in record:  # a returned result has no seconds
            curve.seconds[row] = record["seconds"]
        else:
            curve.returned |= record["values"].keys() - curve.columns.keys()
        curve.amend(row, record["values"])

    def _repeat(self, trial: Trial, record: Record) -> None:
        self.repeats[trial.number] += 1
        if record["state"] == State.OK:
            trial.extras = record["extras"] | trial.extras
            place = record.get("host", ""), record.get("worker", "")
            self.measurements.add(trial, Measurement(record["values"], *place))
