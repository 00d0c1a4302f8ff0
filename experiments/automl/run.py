"""The test losses of `mbmo tune`, AutoGluon and FLAML in the same time. report.py prints the tables.

    python -m experiments.automl.run TABLES --seconds 60 --peer-python PYTHON

TABLES is the folder that tables.py has written, and PYTHON is from an environment with the peers. Each run has one
core for all of its processes, and every core has a run. Runs that are on file are skipped. It needs Linux.
"""

import argparse
import io
import json
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from experiments.cores import output_on_core, run_on_free_cores
from experiments.store import RunStore

HERE = Path(__file__).parent
STORE = RunStore(HERE / "results.jsonl")
TABLES = [
    "ames",
    "bank",
    "concrete",
    "ijcnn1",
    "satellite",
    "spam",
    "wine",
]  # defaults are chosen on the others
REGRESSIONS = ["ames", "concrete", "diamonds"]


def loss(printed, test, task):
    """The error rate or the RMSE."""
    predicted, true = pd.read_csv(io.BytesIO(printed), header=None)[0], pd.read_csv(test)["target"]
    return np.sqrt(np.mean((predicted - true) ** 2)) if task == "regression" else np.mean(predicted != true)


def with_flaml(core, training, test, task, seed, options):
    began = time.monotonic()
    arguments = HERE / "with_flaml.py", training, test, task, options.seconds, seed
    printed = output_on_core(core, options.peer_python, *arguments)
    return {"wall": time.monotonic() - began, "loss": loss(printed, test, task)}


def with_autogluon(preset, core, training, test, task, seed, options):
    began = time.monotonic()
    arguments = HERE / "with_autogluon.py", training, test, task, options.seconds, seed, preset
    printed, seconds = output_on_core(core, options.peer_python, *arguments).rsplit(maxsplit=1)
    return {
        "wall": time.monotonic() - began,
        "loss": loss(printed, test, task),
        "predict_seconds": float(seconds),
    }


def with_mbmo(core, training, test, task, seed, options):
    """mbmo never sees the test file, so it sets a quarter of the training file aside as a test part of its own.

    The first seed also trains two cheaper models: the best single one, and the cheapest within a standard error.
    """

    def mbmo(*arguments):
        return json.loads(output_on_core(core, sys.executable, "-m", "mbmo", *arguments, "--json"))

    def fitted(*rule):
        trial = mbmo("fit", folder, "--all-rows", *rule)["trial"]
        model, rows = joblib.load(Path(folder, "model.joblib")), pd.read_csv(test).drop(columns="target")
        model.predict(rows[:10])
        began = time.thread_time()
        predicted = model.predict(rows)
        seconds = time.thread_time() - began
        solvers = [member["params"]["solver"] for member in trial.get("members", [])] or [trial["solver"]]
        printed = "\n".join(map(str, predicted)).encode()
        return {"loss": loss(printed, test, task), "predict_seconds": seconds, "solvers": solvers}

    with TemporaryDirectory() as temporary:
        began, folder = (
            time.monotonic(),
            Path(options.keep or temporary, f"{test.stem}-{options.seconds}-{seed}"),
        )
        budget = ["--time-budget", options.seconds, "--workers", 1, "--seed", seed]
        best = mbmo("tune", training, "--target", "target", "--out", folder, *budget)["front"][0]
        result = fitted() | {"wall": time.monotonic() - began}
        if seed == 0:
            noise = best["rmse_se" if task == "regression" else "error_se"]
            result |= {"single": fitted("--single"), "within": fitted("--within", noise)}
    return result


def main():
    presets = {f"AutoGluon {preset}": partial(with_autogluon, preset) for preset in ("medium", "best")}
    tuners = {"mbmo": with_mbmo, "FLAML": with_flaml} | presets
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--tuners", nargs="+", choices=tuners, default=list(tuners))
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--keep", type=Path, help="an empty folder for mbmo's results folders")
    options = parser.parse_args()

    def measure(core, seed, table, tuner):
        key = {"table": table, "tuner": tuner, "seconds": options.seconds, "seed": seed}
        files = [options.folder / f"{table}.{part}.csv" for part in ("train", "test")]
        task = "regression" if table in REGRESSIONS else "classification"
        STORE.measured(key, tuners[tuner], core, *files, task, seed, options)

    with threadpool_limits(1):
        run_on_free_cores(measure, product(range(options.seeds), options.tables, options.tuners))


if __name__ == "__main__":
    main()
