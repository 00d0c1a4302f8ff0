"""The parameters that matter, as the page lists them."""

from collections import Counter
from typing import Any

import numpy as np

from mbmo.report.labels import counted, is_numeric, label, listed, shown
from mbmo.report.subject import Subject
from mbmo.study.effects import MIN_COVERAGE, Effect, Effects
from mbmo.trials import State, Trial
from mbmo.trials.trials import TRAINED

MAX_OBJECTIVES = 4  # effects are shown for so many of the first objectives
MAX_SHOWN = 12  # parameters in the table
MAX_NOTED = 6  # names in each list of the note on the table
MIN_NAMED = 0.1  # the importance of a parameter that the answer names

Found = dict[str, dict[str, Effect]]  # by objective, then by parameter


def effects_of(subject: Subject) -> Found:
    effects, objectives = subject.effects(), list(subject.goals.objectives)[:MAX_OBJECTIVES]
    return {name: effects.on(name) for name in objectives} if effects and effects.has_enough_trials else {}


def condition_of(subject: Subject, name: str) -> dict[str, Any]:
    """The values that make a parameter active in the trial that the effects start from."""
    effects = subject.effects()
    assert effects
    return {parent: effects.trial.params[parent] for parent in subject.space.conditions.of[name]}


def is_alike(subject: Subject, trial: Trial, condition: dict[str, Any]) -> bool:
    among = subject.space.conditions.is_among
    return all(among(parent, [value], trial.params) for parent, value in condition.items())


def strengths(subject: Subject) -> dict[str, Any]:
    effects, found = subject.effects(), effects_of(subject)
    greatest: dict[str, float] = {}
    for each in found.values():
        for name, effect in each.items():
            greatest[name] = max(greatest.get(name, 0), effect.importance)
    if not (effects and greatest):
        return {"answer": _answer(found), "objectives": [], "parameters": [], "meaning": "", "note": ""}
    ranked = sorted(greatest, key=lambda name: -greatest[name])
    first = next(each for each in found.values() if each)
    parameters = [
        {
            "name": name,
            "whose": " and ".join(f"{p} = {label(v)}" for p, v in condition_of(subject, name).items()),
            "strengths": [each[name].importance if name in each else None for each in found.values()],
            "tried": _tried(subject, name),
            "value": shown(effects.trial.params[name]),
        }
        for name in sorted(
            ranked[:MAX_SHOWN], key=lambda name: -first[name].importance if name in first else 0
        )
    ]
    best = "the best" + (f" in {subject.goals.main}" if len(subject.goals.objectives) > 1 else "")
    return {
        "answer": _answer(found),
        "objectives": list(found),
        "trial": effects.trial.number,
        "parameters": parameters,
        "meaning": f"Starting from trial {effects.trial.number}, {best}, each parameter alone is moved over the "
        "values that were tried, and its percentage is its share of the variance that these changes cause.",
        "note": _note(subject, effects, ranked),
    }


def _answer(found: Found) -> str:
    clauses: list[str] = []
    for objective, each in found.items():
        names = [name for i, name in enumerate(list(each)[:3]) if not i or each[name].importance >= MIN_NAMED]
        if names:
            clauses.append(f"{objective} {'on' if clauses else 'depends most on'} {listed(names, 'and')}")
    unclear = [objective for objective, each in found.items() if not each]
    sentences = ["; ".join(clauses), unclear and f"The trials cannot tell what matters for {listed(unclear)}"]
    return " ".join(f"{each}." for each in sentences if each) or "There are too few results to say."


def _note(subject: Subject, effects: Effects, ranked: list[str]) -> str:
    """Account for each parameter that the table lacks, and for the trials that the model does."""
    names, used = list(subject.space.parameters), effects.trial.params
    held = [name for name, is_held in zip(names, effects.held, strict=True) if is_held and name in used]
    missing = {
        "Less important: {}.": ranked[MAX_SHOWN:],
        "Tried too little to tell: {}.": [name for name in used if name not in (*ranked, *held)],
        "Not varied, as a fidelity: {}.": held,
        f"Trial {effects.trial.number} does not use {{}}.": [name for name in names if name not in used],
    }
    notes = [text.format(listed(each, "and", MAX_NOTED)) for text, each in missing.items() if each]
    if failed := subject.counts[State.FAILED] + subject.counts[State.TIMEOUT]:
        notes.append(f"The percentages leave out {counted(failed, 'trial')} that failed or ran out of time.")
    return " ".join(notes)


def _tried(subject: Subject, name: str) -> str:
    condition = condition_of(subject, name)
    trials = (
        trial
        for trial in subject.trials
        if trial.state in TRAINED or (trial.curve and trial.state != State.FAILED)
    )
    values = [trial.params[name] for trial in trials if is_alike(subject, trial, condition)]
    if not is_numeric(subject.space.parameters[name]):
        return listed([choice for choice, _ in Counter(map(label, values)).most_common()], "and", 3)
    parameter, tried = subject.space.parameters[name], _range([min(values), max(values)])
    is_narrow = np.ptp(parameter.encode(values)) < MIN_COVERAGE
    return f"only {tried}, of {_range([parameter.decode(0), parameter.decode(1)])}" if is_narrow else tried


def _range(ends: list[Any]) -> str:
    return " to ".join(shown(float(f"{end:.2g}") if isinstance(end, float) else end) for end in ends)
