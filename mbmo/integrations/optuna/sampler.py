"""mbmo's methods as an Optuna sampler."""

import secrets
import threading
from contextlib import suppress
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import FrozenTrial, TrialState

from mbmo.errors import InputError, require_count
from mbmo.integrations.optuna.spaces import ObservedSpace, observed_space, parameter_of, storable
from mbmo.integrations.optuna.studies import constraints_of, outcome_of
from mbmo.methods import Method, as_method
from mbmo.space import Params
from mbmo.study import Study
from mbmo.trials import Trial


class OptunaSampler(BaseSampler):
    """An Optuna sampler that proposes trials with mbmo's methods, for one or more objectives.

    The space and its conditions are read from the complete and pruned trials, so a parameter's first value is
    random. If a parameter's range depends on another value, the position within the range is searched.
    Constraints from `trial.set_constraint` steer the search.

    Parameters
    ----------
    method
        As for `tune`.
    seed : int, default=None
        Seeds the search. By default it is random.
    initial_size
        As for `tune`.

    Examples
    --------
    >>> import optuna
    >>> import mbmo
    >>> def objective(trial):
    ...     x = trial.suggest_float("x", 0, 1)
    ...     return x, 1 - x
    >>> study = optuna.create_study(directions=["minimize", "minimize"], sampler=mbmo.OptunaSampler())
    >>> study.optimize(objective, n_trials=3)
    >>> len(study.best_trials)
    3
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
        self._observed = ObservedSpace()
        self._positions: dict[tuple[str, int], dict[str, float]] = {}  # proposed, by study and running trial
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
        trials = [t for t in _trials_of(study) if t.state in (TrialState.COMPLETE, TrialState.PRUNED)]
        self._observed = observed_space(trials)
        return dict(self._observed.distributions)

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            trials = [other for other in _trials_of(study) if other.number != trial.number]
            constraints = sorted({name for other in trials for name in constraints_of(other)})
            space = self._observed.within(search_space)
            key = study.study_name, study.directions, space.parameters(), constraints
            if not self._mirror or self._mirror.key != key or self._mirror.is_ahead_of(trial):
                mirrored = Study(
                    space.parameters(),
                    {f"objective {j}": d.name[:3].lower() for j, d in enumerate(study.directions)},
                    constraints=dict.fromkeys(constraints, (None, 0)),
                    method=self._method,
                    seed=self._seed,
                    initial_size=self._initial_size,
                )
                self._mirror = _Mirror(key, mirrored, space.dependent)
            self._mirror.catch_up(trials)
            params = self._mirror.propose(trial.number)
            self._positions[study.study_name, trial.number] = self._mirror.positions(params)
            return {
                name: storable(value, search_space[name])
                for name, value in params.items()
                if name not in space.dependent
            }

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """Sample a parameter that has no proposed value, or one outside the range that it turns out to have."""
        position = self._positions.get((study.study_name, trial.number), {}).get(param_name)
        if position is None:
            return self._random.sample_independent(study, trial, param_name, param_distribution)
        return storable(parameter_of(param_distribution).decode(position), param_distribution)

    def after_trial(self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Any) -> None:
        self._positions.pop((study.study_name, trial.number), None)


def _trials_of(study: optuna.Study) -> list[FrozenTrial]:
    """All trials of a study. Hyperband hands its samplers a subclass that shows only those of one bracket."""
    return optuna.Study.get_trials(study, deepcopy=False)


class _Mirror:
    """A study of ours that follows one of Optuna's, to which other processes may add trials too."""

    def __init__(self, key: object, study: Study, dependent: set[str]) -> None:
        self.key, self._study, self._dependent = key, study, dependent
        self._space = study.space
        self._running: dict[int, Trial] = {}  # by Optuna's numbers
        self._ended: set[int] = set()

    def is_ahead_of(self, trial: FrozenTrial) -> bool:
        """Whether a trial of this number has ended, as when the study was deleted and another got its name."""
        return trial.number in self._ended

    def propose(self, number: int) -> dict[str, Any]:
        for trial in self._study.ask():
            self._running[number] = trial
            return dict(trial.params)
        # Optuna has no way to say that a space is used up, so it gets a repeat.
        tried = self._study.trials
        return dict(tried[number % len(tried)].params)

    def positions(self, params: Params) -> dict[str, float]:
        point = dict(zip(self._space.parameters, self._space.encode([params])[0].tolist(), strict=True))
        return {name: point[name] for name in params}

    def catch_up(self, trials: list[FrozenTrial]) -> None:
        study = self._study
        for trial in trials:
            finished = trial.state.is_finished()
            if trial.number in self._ended or (trial.number in self._running and not finished):
                continue
            ours = self._running.pop(trial.number, None)
            params = self._configuration(trial, ours.params if ours else {})
            # Optuna's trial differs from our proposal if the user fixed a parameter, or took another branch.
            if ours and params is not None and params != ours.params:
                study.discard(ours)
                ours = None
            ours = ours or (study.start(params) if params is not None else None)
            if finished:
                self._ended.add(trial.number)
            if ours and finished:
                met = dict.fromkeys(study.goals.constraints, 0.0)  # as Optuna takes one that was not set
                study.record(ours, outcome_of(trial, list(study.goals.objectives), met))
            elif ours:
                self._running[trial.number] = ours

    def _configuration(self, trial: FrozenTrial, proposed: Params) -> Params | None:
        """An Optuna trial's configuration in our space, or None if it has none.

        A parameter that the trial never asked for had no effect on it, so any value will do there.
        """
        params = {name: value for name, value in trial.params.items() if name in self._space.parameters}
        for name in params.keys() & self._dependent:
            own = parameter_of(trial.distributions[name])
            as_proposed = name in proposed and own.decode(proposed[name]) == params[name]
            params[name] = proposed[name] if as_proposed else float(own.encode([params[name]])[0])
        if trial.values is not None:
            proposed = {name: p.decode(0.5) for name, p in self._space.parameters.items()} | proposed
        with suppress(InputError):
            return self._space.check(proposed | params)
        return None
