"""Print mbmo's test losses over AutoGluon's and FLAML's, as tables for the manual."""

import numpy as np
import pandas as pd

from experiments.automl.run import REGRESSIONS, STORE
from experiments.tables import markdown_frame

PRESETS = ["AutoGluon medium", "AutoGluon best"]
SHORT = 60  # seconds: the budget that every tuner has on every table


def as_loss(table, value):
    return "" if pd.isna(value) else f"{value:{'.5g' if table in REGRESSIONS else '.2%'}}"


def ratios(column):
    """With their geometric mean and their worst."""
    summary = pd.Series({"**mean**": np.exp(np.log(column).mean()), "**worst**": column.max()})
    return pd.concat([column, summary]).map("{:.2f}".format, na_action="ignore")


def shown(title, columns):
    frame = pd.concat(columns, axis=1).rename_axis("table").reset_index()
    print(f"\n{title}\n\n{markdown_frame(frame)}")


def mean_losses(runs, seconds):
    return runs[runs["seconds"] == seconds].pivot_table("loss", "table", "tuner")


def accuracy(runs, seconds):
    losses = mean_losses(runs, seconds)
    presets = [name for name in PRESETS if name in losses]
    columns = {
        name: pd.Series({t: as_loss(t, v) for t, v in losses[name].items()}) for name in ["mbmo", *presets]
    }
    columns["over AutoGluon"] = ratios(losses["mbmo"] / losses[presets].min(axis=1))
    if seconds == SHORT:
        columns["over FLAML"] = ratios(losses["mbmo"] / losses["FLAML"])
    else:
        columns[f"over mbmo after {SHORT} s"] = ratios(
            (losses["mbmo"] / mean_losses(runs, SHORT)["mbmo"]).dropna()
        )
    shown(f"Test loss after {seconds} s", columns)


def speed(runs):
    """Of mbmo's three models from the first seed, the quickest that is as good as AutoGluon's better one."""
    first, columns = runs.query("seconds == @SHORT and seed == 0"), {}
    for table, own in first.groupby("table"):
        (run,) = own[own["tuner"] == "mbmo"].to_dict("records")
        peer = own[own["tuner"].isin(PRESETS)].sort_values("loss").iloc[0]
        matching = [each for each in (run, run["single"], run["within"]) if each["loss"] <= peer["loss"]]
        quickest = min((each["predict_seconds"] for each in matching), default=np.nan)
        columns[table] = {
            "members": len(run["solvers"]),
            "over the single": run["loss"] / run["single"]["loss"],
            "times as fast": peer["predict_seconds"] / quickest,
        }
    frame = pd.DataFrame(columns).T
    walls = runs.query("seconds == @SHORT").pivot_table("wall", "table", "tuner").round().astype(int)
    parts = {"members": frame["members"].astype(int), "over the single": ratios(frame["over the single"])}
    parts["times as fast"] = frame["times as fast"].map("{:.0f}".format, na_action="ignore")
    parts |= {f"seconds, {name}": walls[name] for name in ("mbmo", "AutoGluon best")}
    shown("The ensemble and its speed", {name: column.astype(object) for name, column in parts.items()})


def main():
    runs = STORE.frame()
    for seconds in sorted(set(runs.query("tuner == 'mbmo'")["seconds"])):
        accuracy(runs, seconds)
    speed(runs)


if __name__ == "__main__":
    main()
