"""The trials in the space of their objectives."""

import numpy as np

from mbmo.report.scales import good_range
from mbmo.report.specs.common import (
    ALARM,
    CROSS,
    GREY,
    INK,
    IS_CHOSEN,
    IS_COMPARED,
    Chart,
    Spec,
    axis,
    caption_of,
    colour,
    extent,
    layer,
    objective_title,
    opacity,
    ring,
)
from mbmo.report.table import Row, TrialTable

MAX_POINTS = 5000  # in all studies; the front's are drawn beyond it
MAX_FRONT_POINTS = 4000
MIN_IN_VIEW = 10  # of the best entries, if the front is smaller
MIN_SPAN = 0.1  # of an axis, as a share of the range of the good results


def front_chart(table: TrialTable, up: int = 0, across: int = 1) -> Chart | None:
    """One objective against another, or against the trial's number if there is only one."""
    if not (rows := [row for row in table.rows if "v0" in row]):
        return None
    count, studies = len(table.objectives), len(table.subjects)
    drawn = {"y": up, "x": across} if count > 1 else {"y": up}
    position = {
        channel: axis(f"v{j}", objective_title(table, j), table.logs[j], domain={"expr": f"{channel}Range"})
        for channel, j in drawn.items()
    }
    position.setdefault("x", axis("number", "trial", domain={"expr": "xRange"}))
    best = {"x": extent(row["number"] for row in table.rows)}
    best |= {channel: _range_of_the_best(table, j) for channel, j in drawn.items()}
    ranges = best if count > 1 else best | {"y": extent([*best["y"], *(row["v0"] for row in rows)])}

    def points(mark: Spec, where: str, usual: float, **encoding: Spec) -> Spec:
        styles = {"color": colour(table), "opacity": opacity(usual)}
        return layer({"type": "point", "clip": True} | mark, where, **position | styles | encoding)

    sampled = f"{MAX_POINTS // studies} > datum.priority"
    on_front = f"datum.status == 'front' && {MAX_FRONT_POINTS // studies} > datum.priority"
    crowded = len(rows) > 2000
    others = points(
        {"filled": True, "size": 14 if crowded else 30},
        f"(datum.status == 'beaten' || datum.status == 'rough') && {sampled}",
        0.25 if crowded else 0.4 if count > 1 else 0.6,
    )
    # The wheel alone scrolls the page. A pinch on a touchpad counts as Ctrl and the wheel.
    zoom = {"type": "interval", "zoom": "wheel![event.ctrlKey]", "translate": False}
    layers = [
        others | {"params": [{"name": "zoom", "select": zoom, "bind": "scales"}]},
        points(
            {"shape": CROSS, "size": 36, "strokeWidth": 1.2}, f"datum.status == 'beyond' && {sampled}", 0.6
        ),
        *(
            each
            for channel, j in drawn.items()
            for each in _marked_values(table, channel, j, position[channel])
        ),
        *(_staircases(table, across, position) if count <= 2 else []),
        *(_error_bars(table, channel, j, position, on_front) for channel, j in drawn.items()),
        points({"filled": True, "size": 55}, f"datum.own && {IS_COMPARED}", 1),
        points({"filled": True, "size": 45 if crowded else 90}, on_front, 1),
        points(
            {"shape": "diamond", "size": 190},
            "datum.baseline && isValid(datum.v0)",
            0.8,
            color={"value": INK},
        ),
        ring(f"{IS_CHOSEN} && isValid(datum.v0)", position),
    ]
    params = [{"name": f"{channel}Range", "value": ends} for channel, ends in ranges.items()]
    fields = {channel: each["field"] for channel, each in position.items()}
    spec = {"layer": layers, "params": params, "height": 360, "usermeta": {"fields": fields, "best": best}}
    return Chart(spec, _caption(table, rows))


def _range_of_the_best(table: TrialTable, j: int) -> list[float]:
    """The range of the front, or of the better half with one objective, and of limits and baselines near it."""
    accepted = sum(entry.accepted for _, entry in table.kept) / len(table.subjects)
    count = max(MIN_IN_VIEW, accepted / 2 if len(table.objectives) == 1 else 0)
    rows = [row for (_, e), row in zip(table.kept, table.rows, strict=True) if e.on_front or e.merit < count]
    values = [row[f"v{j}"] for row in rows or table.rows if "v0" in row]
    # With a converged search, the best results alone would have a speck fill the chart.
    sign, log = table.goals.objectives[table.objectives[j]].sign, table.logs[j]
    results = np.array([row[f"v{j}"] for row in table.rows if "v0" in row])
    span = sign * MIN_SPAN * good_range(sign * (np.log(results) if log else results))
    best = min(values) if sign > 0 else max(values)
    values.append(best * float(np.exp(span)) if log else best + span)
    low, high = extent(values, table.logs[j])
    baselines = [row[f"v{j}"] for row in table.rows if "baseline" in row and "v0" in row]
    near = [
        v for v in (*_marks(table, j), *baselines) if low - (high - low) / 2 <= v <= high + (high - low) / 2
    ]
    return extent([low, high, *near])


def _marks(table: TrialTable, j: int) -> dict[float, str]:
    name = table.objectives[j]
    marks = {s.trivial[name]: "trivial model" for s in table.subjects if name in s.trivial}
    marks |= {s.goals.limits[name]: "limit" for s in table.subjects if name in s.goals.limits}
    return {float(value): text for value, text in marks.items() if value > 0 or not table.logs[j]}


def _marked_values(table: TrialTable, channel: str, j: int, position: Spec) -> list[Spec]:
    layers = []
    for value, text in _marks(table, j).items():
        line = {"data": {"values": [{position["field"]: value}]}, "encoding": {channel: position}}
        style = {"color": ALARM if text == "limit" else INK, "opacity": 0.7, "clip": True}
        place = {"x": "width", "dy": -7} if channel == "y" else {"y": 8, "dx": -5}
        layers.append(line | {"mark": {"type": "rule", "strokeDash": [4, 4]} | style})
        layers.append(line | {"mark": {"type": "text", "text": text, "align": "right"} | style | place})
    return layers


def _staircases(table: TrialTable, across: int, position: dict[str, Spec]) -> list[Spec]:
    """The edge of what the front attains, and that of each group which is compared."""
    single = len(table.objectives) == 1
    rises = not single and table.goals.objectives[table.objectives[across]].sign < 0
    line: Spec = {"type": "line", "interpolate": "step-before" if rises else "step-after", "clip": True}
    several = len(table.subjects) > 1
    compared = f"datum.own && ({IS_COMPARED}{' || !length(compared)' if several else ''})"
    groups = layer(line | {"strokeWidth": 1.6}, compared, **position, color=colour(table))
    if several:
        return [groups]
    line |= {"stroke": GREY, "strokeWidth": 1}
    if single:
        best = "min" if table.goals.objectives[table.objectives[0]].sign > 0 else "max"
        so_far = {"window": [{"op": best, "field": "v0", "as": "best"}], "sort": [{"field": "number"}]}
        position = position | {"y": position["y"] | {"field": "best"}}
        return [layer(line, "datum.own || datum.status == 'beaten'", so_far, **position), groups]
    return [layer(line, "datum.status == 'front'", **position), groups]


def _error_bars(table: TrialTable, channel: str, j: int, position: dict[str, Spec], on_front: str) -> Spec:
    value, error = f"datum.v{j}", f"datum.e{j}"
    low = f"max({value} - {error}, {value} / 10)" if table.logs[j] else f"{value} - {error}"
    ends = {"calculate": low, "as": "low"}, {"calculate": f"{value} + {error}", "as": "high"}
    bar = {channel: position[channel] | {"field": "low"}, f"{channel}2": {"field": "high"}}
    where = f"{error} && !datum.exact && ({on_front} || {IS_CHOSEN})"
    mark = {"type": "rule", "clip": True}
    return layer(mark, where, *ends, **position | bar, color=colour(table), opacity=opacity(0.5))


def _caption(table: TrialTable, rows: list[Row]) -> str:
    def has(key: str) -> bool:
        return any(key in row for row in rows)

    notes = {
        "Large dots are on the front." if len(table.objectives) > 1 else "The line is the best so far.": True,
        "Bars are one standard error.": any(has(f"e{j}") for j in range(len(table.objectives))),
        "× is beyond a limit.": has("broken"),
        "The results are noisy, so these are estimates.": has("measured"),
        "◇ is a baseline.": has("baseline"),
        "Trials of a lower fidelity are drawn, but are no results.": any(
            r["status"] == "rough" for r in rows
        ),
        "Extreme values are drawn at the edge.": has("exact"),
        f"{MAX_POINTS:,} trials are drawn: the best, and a sample of the rest.": len(rows) > MAX_POINTS,
    }
    return caption_of(notes)
