"""Charts of how a run went: its progress, its trials' learning curves and its workers."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mbmo.pareto.extremes import winsorised
from mbmo.report.labels import label, time_unit
from mbmo.report.progress import RECENT, Progress
from mbmo.report.scales import EARLY
from mbmo.report.specs.common import (
    ACCENT,
    ALARM,
    CROSS,
    GREY,
    INK,
    IS_CHOSEN,
    IS_OF_CHOSEN_TRIAL,
    OWN,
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
from mbmo.trials import State, Trial

ALWAYS_IN_VIEW = 0.9  # a share of the hypervolume, so that a tiny gain looks tiny
BARS = "M-0.5,-1V1M0.5,-1V1"
MAX_CURVES = 150
MAX_CURVE_POINTS, MAX_ALL_CURVE_POINTS = 60, 100_000
MAX_BARS = 3000
MAX_NAMED_LANES, MAX_HOST_LENGTH = 24, 24
STATE_COLOURS = {
    **{"ok": ACCENT, "paused": "#97bbf5", "stopped": "#5c7f99", "running": "#3ca951"},
    **{"failed": ALARM, "timeout": "#e8a013", "lost": GREY},
}


def progress_chart(table: TrialTable, progress: Progress) -> Chart | None:
    if not progress.growths:
        return None
    own: list[Row] = []
    drawn = [row["v0"] for row in table.rows if "v0" in row]
    for study, growth in progress.growths.items():
        levels = growth.levels
        if progress.single and any("exact" in row for row in table.rows):
            levels = np.clip(levels, min(drawn), max(drawn)).tolist()
        steps = zip([*growth.spent, growth.end], [*levels, levels[-1]], strict=True)
        own += [
            {"spent": spent, "level": level, "group": table.subjects[study].name} for spent, level in steps
        ]
    end, several = max(row["spent"] for row in own), len(table.subjects) > 1
    x = axis("spent", progress.unit, domain=[0, end], padding=0)
    if progress.single:
        domain = extent([*(row["level"] for row in own), float(np.median(drawn[:EARLY]))], table.logs[0])
        y = axis("level", f"best {table.objectives[0]} so far", table.logs[0], ticks=4, domain=domain)
    else:
        # The first steps are huge, and would flatten the ones that tell whether to go on.
        early = 0.9 * min(row["spent"] for row in own) + 0.1 * end
        late = [row["level"] for row in own if row["spent"] >= early]
        before = [row["level"] for row in own if row["spent"] < early][-1:]
        domain = extent([*late, *before, ALWAYS_IN_VIEW])
        y = axis("level", f"share of {'best' if several else 'final'} hypervolume", domain=domain)
        y["axis"] = {"tickCount": 4, "format": ".2~%"}

    line = {"type": "line", "interpolate": "step-after", "strokeWidth": 2, "clip": True}
    recent = {
        "data": {"values": [{"spent": (1 - RECENT) * end, "end": end}]},
        "mark": {"type": "rect", "color": INK, "opacity": 0.045},
        "encoding": {"x": x, "x2": {"field": "end"}},
    }
    layers = [
        *([] if several else [recent]),
        layer(line, "true", data=OWN, x=x, y=y, color=colour(table) if several else {"value": ACCENT}),
        layer(
            {"type": "rule", "color": INK, "strokeDash": [2, 3]},
            "datum.id == chosen.id",
            x=x,
        ),
    ]
    return Chart({"layer": layers, "height": 190}, "The dotted line is where the chosen trial ended.", own)


def curves_chart(table: TrialTable, study: int) -> Chart | None:
    """The reports of the main objective, which is the first that is no cost."""
    name, j = table.goals.main, table.objectives.index(table.goals.main)
    reporting = [
        (e, table.row_of(e.trial)) for s, e in table.kept if s == study and e.trial.curve and not e.is_step
    ]
    points = min(MAX_CURVE_POINTS, max(MAX_ALL_CURVE_POINTS // max(len(reporting), 1), 3))
    own = [curve for entry, row in reporting if (curve := _curve(table, entry.trial, row, points))]
    if not own:
        return None
    ends = winsorised(np.array([[row["value"]] for row in own]))[:, 0] * table.goals.objectives[name].sign
    best = [row[f"v{j}"] for row in table.rows if row["study"] == study and row["status"] == "front"]
    in_view = (np.quantile(ends, [0, 0.9]) * table.goals.objectives[name].sign).tolist()
    first, last = extent(step for row in own for step in (row["steps"][0], row["step"]))
    # A few long trials would leave no room for the many short ones.
    log = bool(first > 0 and last > 10 * np.median([row["step"] for row in own]))
    x = axis("step", "step", log, domain=[first, last])
    x["axis"] |= {"tickMinStep": 1}
    y = axis("value", objective_title(table, j), table.logs[j], domain=extent(in_view + best, table.logs[j]))
    flat: list[Spec] = [
        {"calculate": f"datum.reports[{j}]", "as": "values"},
        {"flatten": ["steps", "values"], "as": ["step", "value"]},
    ]

    def lines(where: str, usual: float, **style: object) -> Spec:
        mark = {"type": "line", "clip": True, "strokeWidth": 1.2} | style
        return layer(mark, where, *flat, data=OWN, x=x, y=y, detail={"field": "id"}, opacity=opacity(usual))

    chosen = {"x": x, "y": y | {"field": f"v{j}"}}
    sampled = f"{MAX_CURVES} > datum.priority"
    cross = {"type": "point", "shape": CROSS, "size": 36, "strokeWidth": 1.4, "color": INK, "clip": True}
    bars, arrow = cross | {"shape": BARS}, cross | {"shape": "triangle-right", "filled": True}
    resumed = {"filter": "indexof(datum.pauses, datum.step) >= 0"}
    layers = [
        lines(f"!datum.good && {sampled}", 0.45, color=GREY),
        lines("datum.good", 0.7, color=ACCENT),
        layer(cross, f"datum.stopped && (datum.good || {sampled})", data=OWN, x=x, y=y, opacity=opacity(0.6)),
        layer(bars, f"datum.paused && (datum.good || {sampled})", data=OWN, x=x, y=y, opacity=opacity(0.6)),
        layer(arrow, f"datum.pauses && (datum.good || {sampled})", *flat, resumed, data=OWN, x=x, y=y),
        lines(IS_OF_CHOSEN_TRIAL, 1, color=INK, strokeWidth=2.5),
        ring(f"{IS_CHOSEN} && datum.study == {study} && isValid(datum.step)", chosen, size=120),
    ]
    notes = {
        "A ring marks the chosen step.": True,
        "Blue curves are the best trials.": any("good" in row for row in own),
        "× is where one was stopped.": any("stopped" in row for row in own),
        "‖ is where one is paused.": any("paused" in row for row in own),
        "▸ is where one was resumed.": any("pauses" in row for row in own),
        f"About {MAX_CURVES} curves are drawn.": len(own) > MAX_CURVES,
    }
    return Chart({"layer": layers, "height": 280}, caption_of(notes), own)


def _curve(table: TrialTable, trial: Trial, row: Row, max_points: int) -> Row | None:
    """Evenly spaced reports of a trial, with a list of values for each objective."""
    assert trial.curve
    main, columns = table.objectives.index(table.goals.main), trial.curve.table(table.objectives).T
    usable = np.flatnonzero(np.isfinite(columns[main]) & ((columns[main] > 0) | (not table.logs[main])))
    if not len(usable):
        return None
    kept = usable[np.linspace(0, len(usable) - 1, min(len(usable), max_points)).round().astype(int)]
    pauses = [pause.step for pause in trial.pauses]
    kept = np.union1d(kept, usable[np.isin(np.array(trial.curve.steps)[usable], pauses)])
    steps = [trial.curve.steps[i] for i in kept]
    reports = [[float(f"{v:.5g}") if np.isfinite(v) else None for v in column[kept]] for column in columns]
    shared: Row = {
        key: row[key]
        for key in ("id", "study", "number", "priority", "stopped", "paused", "good")
        if key in row
    }
    shared |= {"pauses": pauses} if pauses else {}
    return shared | {"steps": steps, "reports": reports, "step": steps[-1], "value": reports[main][-1]}


class _Span(NamedTuple):
    start: float
    end: float
    host: str
    state: State
    trial: Trial


def _spans(trial: Trial, now: float) -> Iterator[_Span]:
    """The times during which a trial ran, between its pauses. Each begins after any wait for a worker."""
    ends = [(pause.began, pause.duration, pause.host, State.PAUSED) for pause in trial.pauses]
    ends.append((now if trial.finished is None else trial.finished, trial.duration, trial.host, trial.state))
    starts, spent = [trial.started, *(pause.ended for pause in trial.pauses)], 0.0
    for start, (end, duration, host, state) in zip(starts, ends, strict=True):
        took, spent = (duration or spent) - spent, duration or spent
        yield _Span(max(start, end - took) if took > 0 else start, end, host, state, trial)


def timeline_chart(table: TrialTable, study: int) -> Chart | None:
    """A lane for each slot: a trial takes the one of its host that has been free for longest."""
    now = table.subjects[study].clock
    size, unit = time_unit(now)
    trials = (entry.trial for s, entry in table.kept if s == study and not entry.is_step)
    spans = [span for trial in trials for span in _spans(trial, now)]
    if not spans:
        return None
    spans = sorted(spans, key=lambda span: span.start)[-MAX_BARS:]
    lanes: dict[str, list[tuple[float, int]]] = defaultdict(list)
    own: list[Row] = []
    for start, end, host, state, trial in spans:
        free = lanes[host]
        lane = heapq.heappop(free)[1] if free and free[0][0] <= start else len(free)
        heapq.heappush(free, (end, lane))
        own.append(
            {key: table.row_of(trial)[key] for key in ("id", "study", "number")}
            | {"lane": f"{label(host, MAX_HOST_LENGTH) or 'slot'} {lane + 1}", "state": str(state)}
            | {"start": round(start / size, 5), "end": round(end / size, 5)}
        )
    count, states = sum(map(len, lanes.values())), sorted({row["state"] for row in own})
    y: Spec = {"field": "lane", "type": "nominal", "title": None, "sort": None}
    y["axis"] = {"labels": count <= MAX_NAMED_LANES, "domain": False, "labelLimit": 0}
    position = {"x": axis("start", unit, padding=0), "x2": {"field": "end"}, "y": y}
    scale = {"domain": states, "range": [STATE_COLOURS[state] for state in states]}
    colours = {
        "field": "state",
        "type": "nominal",
        "title": None,
        "scale": scale,
        "legend": {"orient": "top"},
    }
    layers = [
        layer({"type": "bar"}, "true", data=OWN, **position, color=colours, opacity=opacity(0.8)),
        layer(
            {"type": "bar", "color": INK, "stroke": INK},
            IS_OF_CHOSEN_TRIAL,
            data=OWN,
            **position,
        ),
    ]
    latest = f" These are the last {MAX_BARS:,} bars." if len(own) == MAX_BARS else ""
    caption = f"Gaps are start-up, proposals, repeats and waiting.{latest}"
    return Chart({"layer": layers, "height": min(22 * count + 10, 400)}, caption, own)
