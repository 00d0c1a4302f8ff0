"""`mbmo tune` beside skrub's default pipeline, on public tables with dates, units and text.

python -m experiments.reading.against_skrub [NAME ...]

A quarter of the rows is held out: the latest of a time series, and otherwise at random. Both train on the rest,
with the cells as written.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from experiments.data import data_file
from experiments.store import RunStore
from experiments.tables import markdown_frame


class Table(NamedTuple):
    file: str
    target: str
    is_series: bool = False  # its rows are in the order of time
    is_classification: bool = False
    layout: dict[str, Any] | None = None  # for pandas


TABLES = {
    "traffic": Table("traffic.csv", "traffic_volume", is_series=True),
    "hotels": Table("hotels.csv", "avg_price_per_room", is_series=True),
    "cars": Table("cars.csv", "selling_price"),
    "laptops": Table("laptops.csv", "Price"),
    "houses": Table("houses.csv", "price"),
    "messages": Table(
        "messages.tsv", "label", False, True, {"sep": "\t", "names": ["label", "text"], "quoting": 3}
    ),
}


def write_parts(table: Table, scratch: Path) -> None:
    rows = pd.read_csv(
        data_file(f"untidy/{table.file}"), dtype=str, keep_default_na=False, **table.layout or {}
    )
    is_test = (np.arange if table.is_series else np.random.default_rng(0).permutation)(
        len(rows)
    ) >= 0.75 * len(rows)
    rows[~is_test].to_csv(scratch / "training.csv", index=False)
    rows[is_test].to_csv(scratch / "test.csv", index=False)


def with_mbmo(table: Table, scratch: Path, seconds: float) -> Any:
    for arguments in (
        ["tune", "training.csv", "--target", table.target, "--time-budget", str(seconds), "--out", "run"],
        ["fit", "run", "--single", "--all-rows"],
        ["predict", "run/model.joblib", "test.csv", "--out", "predictions.csv"],
    ):
        subprocess.run([sys.executable, "-m", "mbmo", *arguments], cwd=scratch, check=True)
    return pd.read_csv(scratch / "predictions.csv")["prediction"]


def with_skrub(table: Table, scratch: Path, seconds: float) -> Any:
    from skrub import tabular_pipeline

    training, test = pd.read_csv(scratch / "training.csv"), pd.read_csv(scratch / "test.csv")
    np.random.seed(0)  # the default pipeline has no seed of its own
    model = tabular_pipeline("classifier" if table.is_classification else "regressor")
    model.fit(training.drop(columns=table.target), training[table.target])
    return model.predict(test.drop(columns=table.target))


TOOLS = {"mbmo": with_mbmo, "skrub": with_skrub}


def measure(tool: str, table: Table, seconds: float) -> dict[str, float]:
    """The error rate or the RMSE on the held-out rows."""
    with TemporaryDirectory() as name:
        write_parts(table, scratch := Path(name))
        predictions = np.asarray(TOOLS[tool](table, scratch, seconds))
        y = pd.read_csv(scratch / "test.csv")[table.target].to_numpy()
    loss = np.mean(predictions != y) if table.is_classification else np.sqrt(np.mean((predictions - y) ** 2))
    return {"loss": float(f"{loss:.5g}")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TABLES))
    parser.add_argument("--tools", choices=TOOLS, nargs="+", default=list(TOOLS))
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    store = RunStore(Path(__file__).with_suffix(".jsonl"))
    for name in options.names:
        for tool in options.tools:
            key = {"table": name, "tool": tool, "seconds": options.seconds}
            store.measured(key, measure, tool, TABLES[name], options.seconds)
    losses = store.frame(seconds=options.seconds).pivot(index="table", columns="tool", values="loss")
    losses = losses.reindex(columns=list(TOOLS))
    print(markdown_frame(losses.assign(ratio=(losses["mbmo"] / losses["skrub"]).round(2)).reset_index()))


if __name__ == "__main__":
    main()
