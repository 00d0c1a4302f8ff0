"""Portfolios and pictures from the fronts that run.py wrote.

python experiments/svm_study/report.py [RESULTS_FOLDER] [--images FOLDER]
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import altair as alt
import pandas as pd
from design import MODES, SOLVERS

from mbmo.pareto.portfolio import Portfolio
from mbmo.tasks.fronts import portfolio, read_fronts

RESULTS = Path(__file__).parent / "results"
COLOURS = ["#000000", "#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7"]  # safe for the colour-blind
ENCODING = {
    "x": alt.X("error:Q", title="validation error", scale=alt.Scale(zero=False), axis=alt.Axis(format="%")),
    "y": alt.Y(
        "seconds:Q",
        title="training seconds",
        scale=alt.Scale(type="log", nice=False, padding=8),
        axis=alt.Axis(grid=False),
    ),
    "color": alt.Color("solver:N", scale=alt.Scale(domain=SOLVERS, range=COLOURS)),
}


def write_report(results: Path, images: Path) -> None:
    fronts = {mode: pd.read_csv(results / f"fronts-{mode}.csv") for mode in MODES}
    sections = [f"## {mode}\n\n{portfolio_tables(table)}" for mode, table in fronts.items()]
    sections.append(f"## How the trials ended\n\n{endings_table(pd.read_csv(results / 'trials.csv'))}")
    (results / "portfolios.md").write_text("\n\n".join(sections) + "\n")

    images.mkdir(parents=True, exist_ok=True)
    points = pd.concat(table.dropna().assign(mode=mode) for mode, table in fronts.items())
    dots = alt.Chart(points).mark_circle(size=22, opacity=0.7).encode(**ENCODING)
    panels(dots, "The fronts of all replications").save(images / "svm-study-fronts.png", scale_factor=1.5)
    corners = pd.concat(surfaces(table).assign(mode=mode) for mode, table in fronts.items())
    steps = alt.Chart(corners).mark_line(interpolate="step-after", point=True).encode(**ENCODING)
    panels(steps, "Median attainment surfaces").save(images / "svm-study-attainment.png", scale_factor=1.5)


def surfaces(fronts: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"dataset": name, "solver": solver, "error": error, "seconds": seconds}
        for name, dataset in read_fronts(fronts).datasets.items()
        for solver in SOLVERS
        for error, seconds in dataset.median_surface([solver])
    )


def panels(chart: alt.Chart, title: str) -> alt.VConcatChart:
    """A data set's two modes stand side by side, on the same axes."""
    rows = [
        chart.transform_filter(alt.datum.dataset == name)
        .properties(width=340, height=200)
        .facet(column=alt.Column("mode:N", title=name))
        for name in chart.data["dataset"].unique()
    ]
    return alt.vconcat(*rows, title=title)


def portfolio_tables(fronts: pd.DataFrame) -> str:
    own = {name: portfolio(fronts, name) for name in fronts["dataset"].unique()}
    common = portfolio(fronts)
    counts = [
        [name, *(f"{result.on_joint_front.get(solver, 0)} of {result.replications}" for solver in SOLVERS)]
        for name, result in common.datasets.items()
    ]
    choices = [[name, *choice(result)] for name, result in (own | {"all at once": common}).items()]
    segments = [
        [name, s.solver, "{:.2%} to {:.2%}".format(*s.error), "{:.2g} to {:.2g}".format(*s.time)]
        for name, result in own.items()
        for s in result.datasets[name].segments
    ]
    tables = [
        markdown(["on the joint front", *SOLVERS], counts),
        markdown(["data set", "portfolio", "its hypervolume gap", "best single solver", "its gap"], choices),
        markdown(["data set", "solver", "error", "seconds"], segments),
    ]
    return "\n\n".join([*tables, *common.notes])


def choice(result: Portfolio) -> list[str]:
    single = result.best_by_size[0]
    return [", ".join(result.solvers), f"{result.gap:.4f}", single.solvers[0], f"{single.gap:.4f}"]


def endings_table(trials: pd.DataFrame) -> str:
    totals = trials.groupby(["mode", "solver"], sort=False)[["ok", "timeout", "failed"]].sum().reset_index()
    return markdown(list(totals.columns), totals.astype(str).to_numpy())


def markdown(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headers, ["---"] * len(headers), *rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=RESULTS)
    parser.add_argument("--images", type=Path)
    args = parser.parse_args()
    write_report(args.results, args.images or args.results)
