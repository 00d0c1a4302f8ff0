"""mbmo's methods as an Optuna sampler."""

import secrets
import threading
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from mbmo.errors import require_count
from mbmo.integrations.optuna_studies import (
    Conditions,
    constraints_of,
    legal_params,
    objectives_of,
    observed_space,
    outcome_of,
    parameter_of,
)
from mbmo.methods import Method, as_method
from mbmo.study import Study
from mbmo.trials import State, Trial


class OptunaSampler(BaseSampler):
    """`optuna.create_study(sampler=mbmo.OptunaSampler())`, for one or more objectives.

    The space and its conditions are read from the complete trials. A parameter whose range changes, or whose
    presence no other one explains, is drawn at random. `trial.set_constraint` steers the search.
    """

    def __init__(
        self, method: Method | str = "ehvi", seed: int | None = None, initial_size: int | None = None
    ) -> None:
        if initial_size is not None:
            require_count("initial_size", initial_size)
        self._method, self._initial_size = as_method(method), initial_size
        self._seed = secrets.randbits(32) if seed is None else seed
        self._random = RandomSampler(seed)
        self._lock = threading.Lock()
        self._conditions: Conditions = {}
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_mirror": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        distributions, self._conditions = observed_space(study.get_trials(False, [TrialState.COMPLETE]))
        return distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            trials = [other for other in study.get_trials(deepcopy=False) if other.number != trial.number]
            constraints = sorted({name for other in trials for name in constraints_of(other)})
            conditions = {
                name: when for name, when in self._conditions.items() if when.keys() <= search_space.keys()
            }
            key = study.study_name, study.directions, search_space, conditions, constraints
            if not self._mirror or self._mirror.key != key or self._mirror.is_ahead_of(trial):
                mirrored = Study(
                    {name: parameter_of(d, conditions.get(name)) for name, d in search_space.items()},
                    {
                        f"objective {j}": direction
                        for j, direction in enumerate(objectives_of(study).values())
                    },
                    constraints=dict.fromkeys(constraints, (None, 0)),
                    method=self._method,
                    seed=self._seed,
                    initial_size=self._initial_size,
                )
                self._mirror = _Mirror(key, mirrored)
            self._mirror.catch_up(trials)
            return self._mirror.propose(trial.number)

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)


class _Mirror:
    """A study of ours that follows one of Optuna's, to which other processes may add trials too."""

    def __init__(self, key: object, study: Study) -> None:
        self.key, self._study = key, study
        self._running: dict[int, Trial] = {}  # by Optuna's numbers
        self._ended: set[int] = set()

    def is_ahead_of(self, trial: FrozenTrial) -> bool:
        """As it is if the study was deleted, and another got its name."""
        return trial.number in self._ended

    def propose(self, number: int) -> dict[str, Any]:
        for trial in self._study.ask():
            self._running[number] = trial
            return dict(trial.params)
        # Optuna has no way to say that a space is used up, so it gets a repeat.
        tried = self._study.ledger.configurations
        return dict(tried[number % len(tried)])

    def catch_up(self, trials: list[FrozenTrial]) -> None:
        ledger = self._study.ledger
        for trial in trials:
            finished = trial.state.is_finished()
            if trial.number in self._ended or (trial.number in self._running and not finished):
                continue
            params, ours = legal_params(ledger.space, trial.params), self._running.pop(trial.number, None)
            # Optuna's trial differs from our proposal if the user fixed a parameter, or took another branch.
            if ours and params is not None and params != ours.params:
                ledger.end(ours, State.LOST)
                ledger.to_retry.pop(ours.number)
                ours = None
            ours = ours or (ledger.start(params) if params is not None else None)
            if finished:
                self._ended.add(trial.number)
            if ours and finished:
                met = dict.fromkeys(ledger.goals.constraints, 0.0)  # as Optuna takes one that was not set
                self._study.record(ours, outcome_of(trial, list(ledger.goals.objectives), met))
            elif ours:
                self._running[trial.number] = ours
