"""What all charts share: the table's rows, the reader's selection, and the look."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from mbmo.report.labels import label
from mbmo.report.table import Row, TrialTable

Spec = dict[str, Any]

ROWS = {"name": "rows"}  # the data set of the table's rows
OWN = {"name": "own"}  # a chart's further data

CROSS = "M-1,-1L1,1M-1,1L1,-1"
INK = "currentColor"  # follows the page's theme, and is black elsewhere
ACCENT, GREY, ALARM = "#4a78e0", "#9498a0", "#e5584f"
# They stand out on white and on black.
PALETTE = [
    *(ACCENT, "#e8a013", "#3ca951", "#ef6351", "#a463f2", "#35b5c4", "#f27db4"),
    *("#9c6b4e", "#a3b52a", "#97bbf5", "#c2388f", "#1f8573", "#d4b483", "#6b5bc4"),
    *("#c46210", "#7fd1a0", "#b83b3b", "#5c7f99", "#d6a5e8", "#7d7d2c"),
]

CONFIG = {
    "aria": False,  # descriptions for screen readers are expressions, which Vega would build from users' titles
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "axis": {
        **{f"{part}Color": INK for part in ("label", "title", "grid", "domain")},
        **{"labelOpacity": 0.7, "titleOpacity": 0.7, "gridOpacity": 0.07, "domainOpacity": 0.25},
        **{"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "titlePadding": 8},
        **{"ticks": False, "labelPadding": 6, "labelOverlap": True, "labelSeparation": 8, "titleLimit": 300},
    },
    "legend": {
        "symbolOpacity": 1,
        "symbolType": "circle",
        "labelColor": INK,
        "titleColor": INK,
        "labelLimit": 0,
    },
    "title": {"fontWeight": "normal", "fontSize": 11, "orient": "bottom", "anchor": "start", "offset": 12},
}

NUMBER = "format(datum.value, datum.value && !inrange(abs(datum.value), [1e-4, 1e7]) ? '.3~e' : ',.8~r')"

# Expressions over `shared_params`.
IS_CHOSEN = "datum.id == chosen.id"
IS_OF_CHOSEN_TRIAL = "datum.number == chosen.number && datum.study == chosen.study"
PASSES = "(!passing || passing[datum.id])"
IS_COMPARED = "indexof(compared, datum.group) >= 0"


@dataclass(frozen=True)
class Chart:
    spec: Spec
    caption: str = ""
    own: list[Row] = field(default_factory=list)


def shared_params(chosen: Row | None) -> list[Spec]:
    """The Vega parameters that the page sets: the chosen row, the filtered rows and the compared groups."""
    row = {key: chosen[key] if chosen else -1 for key in ("id", "study", "number")}
    values = {
        **{"chosen": row, "passing": False, "compared": []},
        "decades": [float(f"1e{power}") for power in range(-40, 41)],
        "thirdsOfDecades": [float(f"{digit}e{power}") for power in range(-20, 21) for digit in (1, 2, 5)],
    }
    return [{"name": name, "value": value} for name, value in values.items()]


def layer(mark: Spec, where: str, *transforms: Spec, data: Spec = ROWS, **encoding: Any) -> Spec:
    return {"data": data, "transform": [{"filter": where}, *transforms], "mark": mark, "encoding": encoding}


def axis(field: str, title: str | None, log: bool = False, ticks: int = 6, **scale: Any) -> Spec:
    kind = {"type": "log"} if log else {"zero": False}
    ticking: Spec = {"tickCount": ticks, "labelExpr": f"datum.label && {NUMBER}"}
    if log:  # Vega would put a tick at every digit, and label them unevenly
        domain = scale["domain"]
        ends = f"domain('{domain['expr'][0]}')" if isinstance(domain, dict) else str(domain)
        ratio = f"{ends}[1] / {ends}[0]"
        values = f"{ratio} > {max(100, 10 ** (ticks // 2))} ? decades : {ratio} > 5 ? thirdsOfDecades : null"
        ticking = {"tickCount": 2 * ticks, "values": {"expr": values}, "labelExpr": NUMBER}
    return {
        "field": field,
        "type": "quantitative",
        "title": title and " ".join(label(title).split()),
        "scale": kind | {"nice": False, "padding": 12} | scale,
        "axis": ticking,
    }


def objective_title(table: TrialTable, j: int) -> str:
    name = table.objectives[j]
    return f"{name} ({'lower' if table.goals.objectives[name].sign > 0 else 'higher'} is better)"


def caption_of(notes: dict[str, bool]) -> str:
    """Join the sentences that apply."""
    return " ".join(note for note, applies in notes.items() if applies)


def colour(table: TrialTable) -> Spec:
    if not table.groups:
        return {"value": ACCENT}
    scale = {"domain": list(table.groups), "range": [PALETTE[i] for i in table.groups.values()]}
    return {"field": "group", "type": "nominal", "title": table.grouping, "scale": scale}


def opacity(usual: float) -> Spec:
    """The opacity encoding, which is faint for the rows that the filters leave out."""
    return {"condition": {"test": PASSES, "value": usual}, "value": 0.07}


def ring(where: str, position: dict[str, Spec], size: int = 300) -> Spec:
    mark = {"type": "point", "size": size, "stroke": INK, "strokeWidth": 1.8, "opacity": 1, "clip": True}
    return layer(mark, where, **position)


def extent(values: Iterable[float], log: bool = False) -> list[float]:
    """A range that has some width, even for one value."""
    values = list(values)
    low, high = min(values), max(values)
    if low < high:
        return [low, high]
    return [low / 2, low * 2] if log else [low - (abs(low) / 10 or 1), low + (abs(low) / 10 or 1)]
