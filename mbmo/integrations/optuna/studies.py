"""Optuna's trials in mbmo's terms."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from mbmo.errors import InputError, listing, require
from mbmo.integrations.optuna.spaces import observed_space
from mbmo.methods import Method
from mbmo.space import Parameter, Predicate
from mbmo.study import Study
from mbmo.study.baselines import Initial
from mbmo.study.warm_start import WarmStart
from mbmo.trials import Bounds, Outcome, State

logger = logging.getLogger("mbmo")


def from_optuna(
    study: optuna.Study,
    space: Mapping[str, Parameter] | None = None,
    objectives: Mapping[str, Any] | None = None,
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
) -> Study:
    """Import the finished trials of an Optuna study into a new `Study`.

    User attributes become extras. A pruned trial has no final value, so it counts as failed, and its reports are
    in `extras["intermediate_values"]`. Unfinished trials are left out with a warning.

    Parameters
    ----------
    study : optuna.Study
        The study to import. It is not changed.
    space : dict, default=None
        The parameters by name. By default they are read from the trials.
    objectives : dict, default=None
        The objectives, in Optuna's order and with its directions. By default they have the study's metric names,
        or else `"value"` for one and `"values_0"`, `"values_1"` and so on for several.
    method
        As for `tune`.
    constraints : dict, default=None
        Bounds `(low, high)` on user attributes, in addition to the constraints that the trials have set.
    storage, seed, initial_size, fingerprint, max_steps, min_steps, resumable, partial_results
        As for `tune`.
    initial, allowed, warm_start, check_noise
        As for `tune`.

    Returns
    -------
    Study
        A study with those trials, which count towards its budget. `run` continues it.

    Raises
    ------
    InputError
        If the trials do not show a parameter's range or condition, or a complete trial does not fit `space`.
    """
    trials = study.get_trials(deepcopy=False)
    space = _space_of(study, trials) if space is None else space
    objectives = objectives or objectives_of(study)
    require(
        len(objectives) == len(study.directions), "objectives", "as many as the Optuna study has", objectives
    )
    met = {name: 0.0 for trial in trials for name in constraints_of(trial)}
    imported = Study(
        space,
        objectives,
        method=method,
        constraints={**dict.fromkeys(met, (None, 0)), **(constraints or {})},
        storage=storage,
        seed=seed,
        initial_size=initial_size,
        fingerprint=fingerprint,
        max_steps=max_steps,
        min_steps=min_steps,
        resumable=resumable,
        partial_results=partial_results,
        initial=initial,
        allowed=allowed,
        warm_start=warm_start,
        check_noise=check_noise,
    )
    directions = [objective.direction for objective in imported.goals.objectives.values()]
    require(
        directions == list(objectives_of(study).values()), "the directions", "the Optuna study's", directions
    )
    results, left_out = [], []
    for trial in trials:
        try:
            require(trial.state.is_finished(), "its state", "a final one", trial.state)
            params = imported.space.check(trial.params)
        except InputError as error:
            if trial.state == TrialState.COMPLETE:
                raise InputError(f"Optuna's trial {trial.number}: {error}") from None
            left_out.append(trial.number)
            continue
        if trial.state == TrialState.PRUNED:
            results.append((params, _pruned(trial)))
        else:
            outcome = outcome_of(trial, list(objectives), trial.user_attrs | met)
            results.append((params, outcome))
    if left_out:
        logger.warning(
            "Optuna's trials %s are left out: they have not ended, or ended without a configuration of the space",
            left_out,
        )
    known = {repr(trial.params) for trial in imported.trials}  # from an earlier import to its journal
    imported.add_outcomes([result for result in results if repr(result[0]) not in known])
    return imported


def _space_of(study: optuna.Study, trials: list[FrozenTrial]) -> dict[str, Parameter]:
    """The space that the trials show.

    It has the branches that only pruned trials took, if their conditions are clear.
    """
    ambiguous: set[str] = set()
    for states in ([TrialState.COMPLETE, TrialState.PRUNED], [TrialState.COMPLETE]):
        observed = observed_space([trial for trial in trials if trial.state in states])
        unclear = observed.edited | observed.dependent | observed.unexplained
        if observed.distributions and not unclear:
            return observed.parameters()
        ambiguous = unclear or ambiguous
    require(
        ambiguous, "the Optuna study", "one with a complete trial, or come with a space", study.study_name
    )
    raise InputError(
        f"cannot tell the range or the condition of {listing(sorted(ambiguous))} from the trials; pass a space"
    )


def _pruned(trial: FrozenTrial) -> Outcome:
    extras = trial.user_attrs | {"intermediate_values": trial.intermediate_values}
    return Outcome(State.FAILED, extras, "pruned in Optuna")


def objectives_of(study: optuna.Study) -> dict[str, str]:
    count = len(study.directions)
    names = study.metric_names or (["value"] if count == 1 else [f"values_{j}" for j in range(count)])
    return {name: d.name[:3].lower() for name, d in zip(names, study.directions, strict=True)}


def outcome_of(trial: FrozenTrial, objectives: Sequence[str], extras: Mapping[str, Any]) -> Outcome:
    """A finished Optuna trial's outcome. A pruned trial counts with its last value, if it has one."""
    if trial.values is None:
        return Outcome(State.FAILED, message=f"{trial.state.name.lower()} in Optuna")
    values = dict(zip(objectives, trial.values, strict=True))
    return Outcome(State.OK, {**extras, **constraints_of(trial), **values})


def constraints_of(trial: FrozenTrial) -> dict[str, float]:
    """A trial's constraints, under names that keep them apart from the objectives and the user's attributes."""
    return {f"constraint {name}": value for name, value in trial.constraints.items()}
