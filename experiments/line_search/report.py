"""Print the results as Markdown tables, and draw the loss curves."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import altair as alt
import pandas as pd
from cases import OPTIMIZERS
from results import FOLDER, Results

IMAGES = Path(__file__).parents[2] / "docs/images"
VARIANTS = ["published", "default", "tuned"]
Table = Iterator[list[Any]]


def kernel(results: dict[str, Any]) -> Table:
    yield [
        "data",
        "penalty",
        "plain s",
        "default: epochs",
        "share of time",
        "published: epochs",
        "share of time",
    ]
    for penalty in ("rkhs", "l2"):
        for data, by_penalty in results.items():
            costs = by_penalty[penalty]
            row = [data, penalty, f"{costs['plain'][1]:.2f}"]
            for cost in (costs["default"], costs["published"]):
                row += [cost[0], f"{cost[1] / costs['plain'][1]:.0%}"] if cost else ["not reached", ""]
            yield row


def network(results: dict[str, Any]) -> Table:
    columns = [(variant, dtype) for variant in ("default", "matched") for dtype in ("float64", "float32")]
    yield ["data/layers", "peer s, float64", *(f"{variant}, {dtype}" for variant, dtype in columns)]
    for name, runs in results.items():
        row = [name, f"{median(run['peer'][1] for run in runs['float64']):.2f}"]
        for variant, dtype in columns:
            speed_ups = [run["peer"][1] / run[variant][1] if run[variant] else 0 for run in runs[dtype]]
            row.append(f"{median(speed_ups):.1f}×")
        yield row


def scale(results: dict[str, Any]) -> Table:
    yield ["rows", "CPU s", "µs per row", "peak GB"]
    for rows, cost in results.items():
        per_row = 1e6 * cost["seconds"] / int(rows)
        yield [
            f"{int(rows):,}",
            f"{cost['seconds']:.1f}",
            f"{per_row:.0f}",
            f"{cost['peak bytes'] / 1e9:.2f}",
        ]


def moments(results: dict[str, Any]) -> Table:
    """Geometric means over the data sets and seeds, of the runs that did not diverge."""
    policies = ["keep", "reset", "extrapolate"]
    groups: dict[tuple[str, ...], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, by_policy in results.items():
        _, model, optimizer, rate = name.split("/")
        for policy, speed_ups in by_policy.items():
            groups[model, optimizer][f"{rate}: {policy}"] += speed_ups
            if optimizer != "gd":
                groups["all", "momentum, adam"][f"{rate}: {policy}"] += speed_ups

    def summary(speed_ups: list[float]) -> str:
        finished = list(filter(None, speed_ups))
        return f"{geometric_mean(finished):.2f}" + "†" * (len(speed_ups) - len(finished)) if finished else ""

    columns = [f"{rate}: {policy}" for rate in ("best rate", "an eighth of it") for policy in policies]
    yield ["model", "optimiser", *columns]
    for key in sorted(groups, key=lambda key: key[0] == "all"):
        yield [*key, *(summary(groups[key][column]) for column in columns)]


def tuned(results: dict[str, Any]) -> Table:
    names = ["growth", "armijo", "max_step", "interval", "rate_factor"]
    yield ["case", *names]
    for case, params in results.items():
        yield [case, *(f"{params[name]:.2g}" for name in names)]


def races(results: dict[str, Any]) -> Table:
    """Medians over the seeds of what the plain run spent and of what each variant saved."""
    by_case = defaultdict(list)
    for name, outcomes in results.items():
        by_case[name.rpartition("/")[0]].append(outcomes)

    def saving(seeds: list[Any]) -> str:
        finished = list(filter(None, seeds))
        if not finished:
            return "diverged"
        epochs, seconds = (
            median(r[unit][0] - r[unit][1] for r in finished) for unit in ("epochs", "seconds")
        )
        speed_ups = [r["seconds"][0] / r["seconds"][1] for r in finished]
        spread = f"{min(speed_ups):.1f}–{max(speed_ups):.1f}×"
        return f"{epochs:.0f}, {seconds:.2f} s ({spread})" + "†" * (len(seeds) - len(finished))

    yield ["case", "plain run", *VARIANTS]
    for case, seeds in by_case.items():
        seeds = list(filter(None, seeds))
        epochs, seconds = (median(seed["plain"][unit][0] for seed in seeds) for unit in ("epochs", "seconds"))
        savings = [saving([seed.get(variant) for seed in seeds]) for variant in VARIANTS]
        yield [case, f"{epochs:.0f}, {seconds:.2f} s" + "†" * (len(by_case[case]) - len(seeds)), *savings]


def errors(results: dict[str, Any]) -> Table:
    """The median error on MNIST's held-out rows."""
    yield ["optimiser", "plain", *VARIANTS]
    for optimizer in OPTIMIZERS:
        seeds = [
            seed for name, seed in results.items() if name.startswith("mnist") and f"/{optimizer}/" in name
        ]
        by_variant = [
            [seed[name]["error"] for seed in seeds if name in seed] for name in ["plain", *VARIANTS]
        ]
        yield [optimizer, *(f"{median(rates):.1%}" if rates else "" for rates in by_variant)]


def draw_curves(results: dict[str, Any], folder: Path) -> None:
    points = pd.DataFrame(
        [
            [*name.split("/")[:3], variant, *point]
            for name, outcomes in results.items()
            for variant, outcome in outcomes.items()
            for point in outcome.get("curve", [])
        ],
        columns=["data", "model", "optimiser", "search", "CPU seconds", "loss"],
    )
    for data, curves in points.groupby("data"):
        variants = alt.Scale(domain=["plain", *VARIANTS], range=["#000000", "#56b4e9", "#e69f00", "#009e73"])
        chart = (
            alt.Chart(curves, width=170, height=105)
            .mark_line(strokeWidth=1.5)
            .encode(
                alt.X("CPU seconds").axis(tickCount=4),
                alt.Y("loss")
                .scale(zero=False, type="log" if data == "mnist" else "linear")
                .axis(tickCount=4),
                alt.Color("search", scale=variants).legend(orient="top", title=None),
            )
            .facet(
                row=alt.Row("model", title=None), column=alt.Column("optimiser", sort=OPTIMIZERS, title=None)
            )
            .resolve_scale(x="independent", y="independent")
        )
        chart.properties(title=f"Lowest training loss so far, {str(data).upper()}").save(
            folder / f"line-search-{data}.png"
        )


def markdown(rows: Iterable[list[Any]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *body])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", type=Path, nargs="?", default=FOLDER, help="the folder of the result files"
    )
    folder = parser.parse_args().results
    found = {path.stem: Results(path).known for path in folder.glob("*.jsonl")}
    for table in (kernel, network, scale, moments, tuned, races, errors):
        if known := found.get("races" if table is errors else table.__name__):
            print(f"## {table.__name__}\n\n{markdown(table(known))}\n")
    if "races" in found:
        draw_curves(found["races"], IMAGES)
