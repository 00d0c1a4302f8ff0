"""The charts by name, for notebooks and pictures."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mbmo.errors import InputError, listing, require
from mbmo.report.labels import shown
from mbmo.report.pictures import save_picture
from mbmo.report.progress import Progress
from mbmo.report.specs.common import CONFIG, Chart, Spec, shared_params
from mbmo.report.specs.effects import effect_panels
from mbmo.report.specs.front import front_chart
from mbmo.report.specs.over_time import curves_chart, progress_chart, timeline_chart
from mbmo.report.specs.parallel import parallel_chart
from mbmo.report.strengths import effects_of
from mbmo.report.subject import Studies, Subject, subjects_of
from mbmo.report.table import Row, TrialTable

WIDTH, PANEL_WIDTH = 640, 170
MAX_TIP_PARAMETERS = 20


def charts(results: Studies) -> dict[str, Any]:
    """Draw a study as Altair charts, which a notebook displays.

    With the `pictures` extra, `chart.save("front.png")` saves one as PNG, SVG or PDF.

    Parameters
    ----------
    results
        As for `write_report`.

    Returns
    -------
    dict
        The charts `"front"`, `"parallel"`, `"hypervolume"`, `"effects"`, `"curves"` and `"timeline"`, except those
        that have nothing to show. Of several studies, the last three show the one with the best result.
    """
    drawers = _drawers(subjects_of(results))
    return {name: chart for name, draw in drawers.items() if (chart := draw()) is not None}


def write_picture(subjects: list[Subject], name: str, path: Path) -> None:
    drawers = _drawers(subjects)
    require(name in drawers, "the chart", f"one of {listing(drawers)}", name)
    chart = drawers[name]()
    if chart is None:
        raise InputError(f"this study has no data for the {name} chart")
    save_picture(chart, path)


def _drawers(subjects: list[Subject]) -> dict[str, Callable[[], Any]]:
    """A function for each chart's name that draws it. A chart with room for only one study shows the best."""
    table = TrialTable(subjects)
    progress = Progress(table)
    study = progress.leader
    chosen = table.row_of(subjects[study].pick()) if subjects[study].front else None
    rows = [row | {"tip": _tip(table, row)} for row in table.rows]

    def drawn(chart: Chart | None) -> Any:
        if chart is None:
            return None
        spec = _with_tips(chart.spec) | {"params": [*shared_params(chosen), *chart.spec.get("params", [])]}
        own = [row | {"tip": rows[row["id"]]["tip"]} if "id" in row else row for row in chart.own]
        return _as_altair(spec | {"title": chart.caption, "config": CONFIG}, {"rows": rows, "own": own})

    return {
        "front": lambda: drawn(front_chart(table)),
        "parallel": lambda: drawn(parallel_chart(table)),
        "hypervolume": lambda: drawn(progress_chart(table, progress)),
        "effects": lambda: drawn(_all_effects(table, study)),
        "curves": lambda: drawn(curves_chart(table, study)),
        "timeline": lambda: drawn(timeline_chart(table, study)),
    }


def _all_effects(table: TrialTable, study: int) -> Chart | None:
    blocks, params, own, caption = [], dict[str, Spec](), list[Row](), ""
    for objective, each in effects_of(table.subjects[study]).items():
        panels = []
        for chart in effect_panels(table, study, objective, each):
            params |= {param["name"]: param for param in chart.spec["params"]}
            # The panels' curves share one data set, and each has only the fields of its own panel.
            own, caption = own + chart.own, chart.caption
            layers = {key: value for key, value in chart.spec.items() if key not in ("params", "usermeta")}
            panels.append(_with_tips(layers) | {"width": PANEL_WIDTH})
        if panels:
            blocks.append({"concat": panels, "columns": 3})
    return Chart({"vconcat": blocks, "params": list(params.values())}, caption, own) if blocks else None


def _with_tips(spec: Spec) -> Spec:
    if "layer" not in spec:
        return spec
    tip = {"tooltip": {"expr": "datum.tip"}}
    return spec | {"layer": [each | {"mark": each["mark"] | tip} for each in spec["layer"]], "width": WIDTH}


def _tip(table: TrialTable, row: Row) -> str:
    trial = table.kept[row["id"]][1].trial
    params = list(trial.params.items())[:MAX_TIP_PARAMETERS]
    values = ", ".join(f"{name} {shown(value)}" for name, value in trial.values.items())
    step = "" if trial.step is None else f" at step {trial.step}"
    settings = ", ".join(f"{name} = {shown(value)}" for name, value in params)
    return f"trial {trial.number}{step}: {values or trial.state}; {settings}"


def _as_altair(spec: Spec, datasets: dict[str, list[Row]]) -> Any:
    """The Altair chart of a specification and its data.

    Each data set is one string, which Altair neither validates value by value nor limits in rows.
    """

    def harmless(value: Any) -> str:
        # A notebook puts a chart into a script element unescaped, so no text may hold the tag that ends one.
        return json.dumps(value, separators=(",", ":")).replace("<", "<\\u200b")

    text = harmless(spec)
    used = set(re.findall(r"\w+", text))
    strings = {
        name: harmless([{key: value for key, value in row.items() if key in used} for row in rows])
        for name, rows in datasets.items()
    }
    return _built(json.loads(text) | {"datasets": strings})


def _built(spec: Spec) -> Any:
    """Build Altair's objects by hand. `from_dict` would try each part against every class, which takes seconds."""
    import altair as alt  # slow to import, and a page needs none of it

    kinds = {
        "layer": alt.LayerChart,
        "concat": alt.ConcatChart,
        "vconcat": alt.VConcatChart,
        "mark": alt.Chart,
    }
    chart = next(kind for key, kind in kinds.items() if key in spec)()
    for key, value in spec.items():
        if key == "encoding":
            chart[key] = alt.FacetedEncoding(**value)
        elif key == "params":
            chart[key] = [
                (alt.TopLevelSelectionParameter if "select" in p else alt.VariableParameter)(**p)
                for p in value
            ]
        else:
            chart[key] = list(map(_built, value)) if key in kinds and key != "mark" else value
    return chart
