"""A panel for each parameter: its effect on one objective, over the trials that it was found from."""

import textwrap
from typing import Any

import numpy as np

from mbmo.report.labels import is_numeric, label
from mbmo.report.specs.common import (
    ACCENT,
    ALARM,
    CROSS,
    INK,
    IS_CHOSEN,
    OWN,
    Chart,
    Spec,
    axis,
    caption_of,
    extent,
    layer,
    opacity,
    ring,
)
from mbmo.report.strengths import condition_of, is_alike
from mbmo.report.table import Row, TrialTable
from mbmo.space import Categorical
from mbmo.study.effects import Effect

MAX_PANELS = 6
MAX_POINTS = 400  # in a panel
MAX_CHOICES = 25
HEIGHT = 130
MIN_IMPORTANCE = 0.005  # a less important parameter gets no panel
LINE_LENGTH, MAX_LINES = 22, 3  # of a name
NARROW = 10  # letters: a panel whose choices are longer takes a whole row
FAILED = ["failed", "timeout"]


def effect_panels(table: TrialTable, study: int, objective: str, found: dict[str, Effect]) -> list[Chart]:
    """An objective's panels, the most important first. All have one scale, so that a weak effect looks weak."""
    subject, j = table.subjects[study], table.objectives.index(objective)
    strong = {name: e for name, e in list(found.items())[:MAX_PANELS] if e.importance >= MIN_IMPORTANCE}
    if not strong:
        return []
    domain = extent(
        (row[f"v{j}"] for row in table.rows if row["study"] == study and "v0" in row), table.logs[j]
    )
    level = axis(f"v{j}", objective, table.logs[j], ticks=4, domain=domain, padding=8)
    ended = [
        (entry.trial, row)
        for (s, entry), row in zip(table.kept, table.rows, strict=True)
        if s == study and not entry.is_step and ("v0" in row or row["status"] in FAILED)
    ]
    ended.sort(key=lambda pair: pair[1]["priority"])
    dots = {}
    for name in strong:
        condition = condition_of(subject, name)
        dots[name] = [row for trial, row in ended if is_alike(subject, trial, condition)]
    count, effects = len(subject.trials), subject.effects()
    assert effects
    start = effects.trial
    notes = {
        f"The line is the prediction for trial {start.number} as one parameter changes, with a 95% band.": True,
        "Dots are trials, which differ in other parameters too.": True,
        "A choice without a mark was not tried near that trial.": any(
            not is_numeric(subject.space.parameters[name])
            and len({row[table.fields[name]] for row in dots[name]}) > len(effect.values)
            for name, effect in strong.items()
        ),
        "× is a trial that failed.": any("v0" not in row for _, row in ended),
        f"Up to {MAX_POINTS} of the {count:,} are drawn.": any(
            len(rows) > MAX_POINTS for rows in dots.values()
        ),
    }
    return [
        _panel(table, study, name, effect, level, dots[name][:MAX_POINTS], caption_of(notes))
        for name, effect in strong.items()
    ]


def _panel(
    table: TrialTable, study: int, name: str, effect: Effect, level: Spec, dots: list[Row], caption: str
) -> Chart:
    """One parameter's panel. Numbers run across, and choices down, where there is room for their names."""
    parameter, field = table.subjects[study].space.parameters[name], table.fields[name]
    params = [{"name": f"{field}Trials", "value": [row["number"] for row in dots]}]
    mine = f"datum.study == {study} && isValid(datum.{field})"
    drawn = f"{mine} && indexof({field}Trials, datum.number) >= 0"
    size: Spec = {"height": HEIGHT}
    line: Spec
    band: Spec
    if is_numeric(parameter):
        values = effect.values
        place, up, across = _numbers(parameter, field, [*values, *(row[field] for row in dots)]), "y", "x"
        band, line = {"type": "area"}, {"type": "line", "strokeWidth": 1.8}
    else:
        values = list(map(label, effect.values))
        choices = list(dict.fromkeys([*values, *(row[field] for row in dots)]))[:MAX_CHOICES]
        lines = list(map(_wrapped, choices))
        params += [{"name": f"{field}Choices", "value": choices}, {"name": f"{field}Lines", "value": lines}]
        mine += f" && indexof({field}Choices, datum.{field}) >= 0"
        drawn += f" && {mine}"
        place, up, across = _choices(field, choices), "x", "y"
        size = {"height": max(HEIGHT, len(choices) * (6 + 12 * max(map(len, lines))))}
        size["usermeta"] = {"wide": max(map(len, choices)) > NARROW}
        band, line = {"type": "bar", "size": 12}, {"type": "tick", "thickness": 2, "size": 14, "opacity": 1}

    position = {across: place | {"title": _wrapped(name)}, up: level}
    ends = {up: level | {"field": "low"}, f"{up}2": {"field": "high"}}
    own = f"isValid(datum.{field}) && isValid(datum.{level['field']})"
    dot = {"type": "circle", "size": 20, "color": ACCENT, "clip": True}
    edge = {"y": 4} if up == "y" else {"x": {"expr": "width - 4"}}
    cross = {"type": "point", "shape": CROSS, "size": 24, "strokeWidth": 1, "color": ALARM} | edge
    layers = [
        layer(band | {"color": INK, "opacity": 0.12, "clip": True}, own, data=OWN, **position | ends),
        layer(dot, f"{drawn} && isValid(datum.v0) && !datum.further", **position, opacity=opacity(0.45)),
        layer(cross, f"{drawn} && indexof({FAILED}, datum.status) >= 0", **{across: position[across]}),
        layer(line | {"color": INK, "clip": True}, own, data=OWN, **position),
        ring(f"{drawn if parameter.when else mine} && isValid(datum.v0) && {IS_CHOSEN}", position, size=150),
    ]
    # Far beyond the axis, a prediction could overflow, or have no logarithm.
    low, high = level["scale"]["domain"]
    reach = (low / 10, high * 10) if level["scale"].get("type") == "log" else (2 * low - high, 2 * high - low)
    levels = np.clip([effect.medians, *effect.band], *reach).tolist()
    curve = [
        {field: value, level["field"]: median, "low": low, "high": high}
        for value, median, low, high in zip(values, *levels, strict=True)
    ]
    return Chart({"layer": layers, "params": params, **size}, caption, curve)


def _numbers(parameter: Any, field: str, values: list[Any]) -> Spec:
    low, high = extent(values)
    log = low > 0 and (high >= 16 * low if isinstance(parameter, Categorical) else parameter.log)
    place = axis(field, None, log, ticks=3, domain=[low, high], padding=8)
    place["axis"] |= {"grid": False} | ({"tickMinStep": 1} if isinstance(low, int) and not log else {})
    return place


def _choices(field: str, choices: list[str]) -> Spec:
    lines = f"{field}Lines[indexof({field}Choices, datum.value)]"
    labels = {"labelExpr": lines, "labelOffset": {"expr": f"6 - 6 * length({lines})"}, "labelLineHeight": 12}
    place = {"field": field, "type": "nominal", "scale": {"domain": choices}}
    return place | {"axis": labels | {"labelLimit": 0, "labelOverlap": False}}


def _wrapped(name: str) -> list[str]:
    """A name as a few short lines. Its end is kept, since names may differ only there."""
    return textwrap.wrap(label(name, LINE_LENGTH * MAX_LINES), LINE_LENGTH) or [""]
