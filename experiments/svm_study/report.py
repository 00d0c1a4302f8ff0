"""Print the study's portfolios as Markdown tables, and draw its attainment surfaces.

    python -m experiments.svm_study.report --size few-cores --images docs/images --original FRONTS.csv

FRONTS.csv has the original study's fronts on all rows, from the MOSAP package, in the columns of `mbmo portfolio`.
"""

import argparse
from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd

import mbmo
from experiments.store import RunStore
from experiments.svm_study.design import ALL_ROWS, MODES, ORIGINAL_SOLVERS, SIZES, SOLVERS, SUBSAMPLED
from experiments.svm_study.run import RESULTS
from experiments.svm_study.tuning import ENDINGS, ERROR_SPAN
from experiments.tables import markdown
from mbmo.tasks.portfolio_table import read_fronts

NEAR = 1.02  # times the lowest error: the very lowest is often a slow fit that was lucky
COLOURS = ["#000000", "#0072b2", "#009e73", "#e69f00", "#56b4e9", "#999999", "#d55e00", "#cc79a7"]
COLUMNS = ["dataset", "replication", "solver", "mode", "error", "seconds"]


def points_of(runs: pd.DataFrame, pooled: bool) -> pd.DataFrame:
    """A run without a point keeps an empty row, which tells the portfolio that it attained nothing.

    Short subsampled runs cannot afford a share of 1, so `pooled` lends them the points on all rows.
    """
    rows = [run | point for run in runs.to_dict("records") for point in run["front"] or [{}]]
    points = pd.DataFrame(rows)[COLUMNS]
    too_poor = points["error"] > points.groupby("dataset")["error"].transform("min") + ERROR_SPAN
    points.loc[too_poor, ["error", "seconds"]] = np.nan
    lent = [points[points["mode"] == ALL_ROWS].assign(mode=SUBSAMPLED)] if pooled else []
    return pd.concat([points, *lent], ignore_index=True)


def surfaces(points: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {"dataset": name, "solver": solver, "error": error, "seconds": seconds}
        for name, dataset in read_fronts(points).datasets.items()
        for solver in SOLVERS
        for error, seconds in dataset.median_surface([solver])
    )


def panel(points: pd.DataFrame, title: str) -> alt.Chart:
    log = alt.Scale(type="log", nice=False, padding=10)
    chart = alt.Chart(surfaces(points), title=title, width=340, height=200)
    return chart.mark_line(interpolate="step-after", point=True).encode(
        alt.X("error:Q", title="validation error", scale=log, axis=alt.Axis(format="~%", grid=False)),
        alt.Y("seconds:Q", title="training seconds", scale=log, axis=alt.Axis(grid=False)),
        alt.Color("solver:N", scale=alt.Scale(domain=SOLVERS, range=COLOURS)),
    )


def attainment_chart(points: pd.DataFrame) -> alt.VConcatChart:
    rows = [
        alt.hconcat(*(panel(own, f"{name}, {mode}") for mode, own in both.groupby("mode")))
        for name, both in points.groupby("dataset")
    ]
    return alt.vconcat(*(row.resolve_scale(x="shared", y="shared") for row in rows))


def portfolio_table(points: pd.DataFrame) -> str:
    def choice(among: pd.DataFrame, dataset: str | None) -> list[str]:
        result = mbmo.portfolio(among, dataset)
        (single,), gap = result.best_by_size[0].solvers, result.best_by_size[0].gap
        return [f"{', '.join(result.solvers)} ({result.gap:.3f})", f"{single} ({gap:.3f})"]

    original = points[points["solver"].isin(ORIGINAL_SOLVERS)]
    return markdown(
        ["data set", "portfolio of the six", "best single one", "portfolio of all eight", "best single one"],
        [
            [name or "all at once", *choice(original, name), *choice(points, name)]
            for name in [*sorted(points["dataset"].unique()), None]
        ],
    )


def accuracy_table(groups: dict[str, pd.DataFrame]) -> str:
    """Each solver's lowest error, and the seconds in which it comes near that."""

    def cell(own: pd.DataFrame) -> str:
        if own.empty:
            return "–"
        lowest = own["error"].min()
        seconds = float(f"{own['seconds'][own['error'] <= NEAR * lowest].min():.2g}")
        return f"{lowest:.2%}, {seconds:,g} s"

    corners = [surfaces(points) for points in groups.values()]
    rows = [[solver, *(cell(each[each["solver"] == solver]) for each in corners)] for solver in SOLVERS]
    return markdown(["solver", *groups], rows)


def endings_table(runs: pd.DataFrame) -> str:
    """With the mean and the largest `late_gain`, which tell whether the runs have converged."""

    def cells(own: pd.DataFrame) -> list[str]:
        endings = " / ".join(str(int(own[ending].sum())) for ending in ENDINGS)
        return [endings, f"{own['late_gain'].mean():.1%} ({own['late_gain'].max():.0%})"]

    groups = dict(list(runs.groupby(["solver", "mode"])))
    rows = [[solver, *(cell for mode in MODES for cell in cells(groups[solver, mode]))] for solver in SOLVERS]
    return markdown(["solver", *(name for mode in MODES for name in (mode, "late gain"))], rows)


def compare_with_original(path: Path, points: pd.DataFrame, images: Path) -> None:
    original = pd.read_csv(path).query("dataset == 'codrna'")
    original = original.assign(solver=original["solver"].str.lower(), seconds=np.exp(original["log_seconds"]))
    both = {
        "cod-rna in the original study": original.drop(columns="log_seconds"),
        "cod-rna here": points.query("dataset == 'cod-rna' and mode == @ALL_ROWS"),
    }
    print(accuracy_table(both), end="\n\n")
    print("the original's portfolio:", *mbmo.portfolio(both["cod-rna in the original study"]).solvers)
    chart = alt.hconcat(*(panel(own, title) for title, own in both.items()))
    chart.resolve_scale(x="shared", y="shared").save(images / "svm-study-original.png", scale_factor=1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", choices=SIZES, default="published")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--images", type=Path, default=Path())
    parser.add_argument("--original", type=Path)
    args = parser.parse_args()
    store = RunStore(args.results / f"{args.size}.jsonl")
    runs = pd.concat(store.frame(mode=mode) for mode in MODES)
    if runs.empty:
        parser.error(f"{store.path} has no runs yet")
    points = points_of(runs, pooled=bool(SIZES[args.size].warm_starts))
    for mode, own in points.groupby("mode"):
        by_dataset = dict(list(own.groupby("dataset")))
        print(f"## {mode}", portfolio_table(own), accuracy_table(by_dataset), sep="\n\n", end="\n\n")
    print(endings_table(runs), f"{runs['wall'].sum() / 60:.0f} minutes in all", sep="\n\n", end="\n\n")
    attainment_chart(points).save(args.images / "svm-study-attainment.png", scale_factor=1.5)
    if args.original:
        compare_with_original(args.original, points, args.images)


if __name__ == "__main__":
    main()
