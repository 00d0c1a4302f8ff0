"""The front in more than two objectives."""

from mbmo.report.labels import label
from mbmo.report.specs.common import INK, IS_CHOSEN, OWN, Chart, Spec, axis, colour, extent, layer, opacity
from mbmo.report.table import Row, TrialTable

MAX_LINES = 600
MAX_NAME_LENGTH, LETTER_WIDTH = 30, 7  # in letters and in pixels


def parallel_chart(table: TrialTable) -> Chart | None:
    """A line for each entry of the front through all objectives, with each one's best value at the top."""
    front = [row for row in table.rows if row["status"] == "front"]
    if len(table.objectives) <= 2 or not front:
        return None
    heights: list[Spec] = []
    ends: list[Row] = []
    for j, name in enumerate(table.objectives):
        best, worst = extent((row[f"v{j}"] for row in front), table.logs[j])[
            :: table.goals.objectives[name].sign
        ]
        f = "log" if table.logs[j] else ""
        height = f"({f}(datum.v{j}) - {f}({worst!r})) / ({f}({best!r}) - {f}({worst!r}))"
        heights.append({"calculate": f"clamp({height}, -0.04, 1.04)", "as": f"h{j}"})
        ends += [
            {"key": f"h{j}", "value": at, "end": end, "foot": 0, "head": 1}
            for at, end in ((1.1, best), (-0.1, worst))
        ]
    keys = [each["as"] for each in heights]
    labels = [label(name, MAX_NAME_LENGTH) for name in table.objectives]
    angle = {"expr": f"(width > {LETTER_WIDTH * len(keys) * max(map(len, labels))} ? 0 : -40)"}
    names = {"labelExpr": "names[toNumber(slice(datum.value, 1))]", "labelAngle": angle}
    x: Spec = {"field": "key", "type": "nominal", "title": None, "scale": {"domain": keys, "padding": 0.25}}
    x["axis"] = names | {"domain": False, "labelOverlap": False, "labelLimit": 0}
    y = axis("value", None, domain=[-0.1, 1.1]) | {"axis": None}

    def lines(mark: Spec, where: str, **encoding: Spec) -> Spec:
        return layer(mark, where, *heights, {"fold": keys}, x=x, y=y, detail={"field": "id"}, **encoding)

    shown = f"datum.status == 'front' && {MAX_LINES // len(table.subjects)} > datum.priority"
    styles = {"color": colour(table), "opacity": opacity(0.55)}
    text = {"field": "end", "type": "quantitative", "format": ",.4~g"}
    spine = {"y": y | {"field": "foot"}, "y2": {"field": "head"}}
    layers = [
        layer({"type": "rule", "color": INK, "opacity": 0.15}, "true", data=OWN, x=x, **spine),
        lines({"type": "line", "strokeWidth": 1.3}, shown, **styles),
        lines({"type": "circle", "size": 20}, shown, **styles),
        lines(
            {"type": "line", "stroke": INK, "strokeWidth": 2.5},
            f"{IS_CHOSEN} && isValid(datum.v0)",
        ),
        layer({"type": "text", "color": INK, "opacity": 0.7}, "true", data=OWN, x=x, y=y, text=text),
    ]
    spec = {"layer": layers, "params": [{"name": "names", "value": labels}], "height": 240}
    return Chart(
        spec, "A line for each trial of the front. The best value of each objective is at the top.", ends
    )
