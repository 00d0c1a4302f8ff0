"""Optuna's trials in mbmo's terms."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from mbmo.errors import InputError, require
from mbmo.space import Categorical, Integer, Parameter, Params, Real, Space
from mbmo.study import Study
from mbmo.trials import Outcome, State

Conditions = dict[str, dict[str, list[Any]]]  # each conditional parameter's `when`


def from_optuna(
    study: optuna.Study,
    space: Mapping[str, Parameter] | None = None,
    objectives: Mapping[str, Any] | None = None,
    **options: Any,
) -> Study:
    """A `Study` that holds an Optuna study's complete and failed trials. The options are those of `Study`.

    By default the space is read from the trials, and the objectives have the study's metric names, or else
    "value" or "values_0", "values_1" and so on.
    """
    trials = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.FAIL))
    if space is None:
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        require(
            complete, "the Optuna study", "one with a complete trial, or come with a space", study.study_name
        )
        distributions, conditions = observed_space(complete)
        for name in {name for trial in complete for name in trial.params} - distributions.keys():
            raise InputError(
                f"cannot tell the range or the condition of {name!r} from the trials; pass a space"
            )
        space = {name: parameter_of(d, conditions.get(name)) for name, d in distributions.items()}
    objectives = objectives or objectives_of(study)
    require(
        len(objectives) == len(study.directions), "objectives", "as many as the Optuna study has", objectives
    )
    met = {name: 0.0 for trial in trials for name in constraints_of(trial)}
    options["constraints"] = dict.fromkeys(met, (None, 0)) | (options.get("constraints") or {})
    imported = Study(space, objectives, **options)
    directions = [objective.direction for objective in imported.ledger.goals.objectives.values()]
    require(
        directions == list(objectives_of(study).values()), "the directions", "the Optuna study's", directions
    )
    results = []
    for trial in trials:
        try:
            params = imported.ledger.space.check(trial.params)
        except InputError as error:
            if trial.state == TrialState.FAIL:  # it may have failed before it had all its parameters
                continue
            raise InputError(f"Optuna's trial {trial.number}: {error}") from None
        results.append((params, imported.ending(outcome_of(trial, list(objectives), trial.user_attrs | met))))
    known = set(map(repr, imported.ledger.configurations))  # from an earlier import to its journal
    imported.ledger.add([result for result in results if repr(result[0]) not in known])
    return imported


def objectives_of(study: optuna.Study) -> dict[str, str]:
    count = len(study.directions)
    names = study.metric_names or (["value"] if count == 1 else [f"values_{j}" for j in range(count)])
    return {name: d.name[:3].lower() for name, d in zip(names, study.directions, strict=True)}


def outcome_of(trial: FrozenTrial, objectives: Sequence[str], extras: Mapping[str, Any]) -> Outcome:
    """A pruned trial counts with its last value, if it has one."""
    if trial.values is None:
        return Outcome(State.FAILED, message=f"{trial.state.name.lower()} in Optuna")
    values = dict(zip(objectives, trial.values, strict=True))
    return Outcome(State.OK, {**extras, **constraints_of(trial), **values})


def constraints_of(trial: FrozenTrial) -> dict[str, float]:
    """Under names that keep them apart from the objectives and the user's attributes."""
    return {f"constraint {name}": value for name, value in trial.constraints.items()}


def parameter_of(distribution: BaseDistribution, when: Mapping[str, Any] | None = None) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        return Categorical(
            list({repr(choice): choice for choice in distribution.choices}.values()), when=when
        )
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    if distribution.single():
        return Categorical([distribution.low], when=when)
    if isinstance(distribution, IntDistribution):
        return Integer(
            distribution.low, distribution.high, log=distribution.log, step=distribution.step, when=when
        )
    return Real(distribution.low, distribution.high, log=distribution.log, step=distribution.step, when=when)


def observed_space(trials: Sequence[FrozenTrial]) -> tuple[dict[str, BaseDistribution], Conditions]:
    """The parameters that keep one range, and that every trial has or whose presence another one explains."""
    distributions: dict[str, BaseDistribution] = {}
    changing = set()
    for trial in trials:
        for name, distribution in trial.distributions.items():
            if distributions.setdefault(name, distribution) != distribution:
                changing.add(name)
    explained: dict[str, BaseDistribution] = {}
    conditions: Conditions = {}
    for name, distribution in distributions.items():  # a parent is suggested before its children
        having = [trial.params for trial in trials if name in trial.params]
        lacking = [trial.params for trial in trials if name not in trial.params]
        when = _condition(explained, having, lacking) if lacking else {}
        if name not in changing and when is not None:
            explained[name] = distribution
            conditions |= {name: when} if when else {}
    return explained, conditions


def legal_params(space: Space, params: Params) -> Params | None:
    """Those that the space knows, if they make a configuration of it."""
    with suppress(InputError):
        return space.check({name: value for name, value in params.items() if name in space.parameters})
    return None


def _condition(
    parents: Mapping[str, BaseDistribution], having: Iterable[Params], lacking: list[Params]
) -> dict[str, list[Any]] | None:
    """By the discrete parameter with the fewest values that tells the two kinds of trial apart."""
    found = []
    for parent, distribution in parents.items():
        if not isinstance(distribution, FloatDistribution) and all(parent in params for params in having):
            values = {repr(params[parent]): params[parent] for params in having}
            if not any(parent in params and repr(params[parent]) in values for params in lacking):
                found.append(
                    (not isinstance(distribution, CategoricalDistribution), len(values), parent, values)
                )
    return {min(found)[2]: list(min(found)[3].values())} if found else None
