"""Wall-clock seconds until mbmo answers, and those of a report of 10,000 trials. Run it on an idle machine.

python -m experiments.workers.start_up
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import mbmo
from experiments.store import RunStore
from experiments.tables import markdown_frame

STORE = RunStore(Path(__file__).parent / "results/start_up.jsonl")
REPEATS = 3


def seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def python(*arguments):
    return median(
        seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL))
        for _ in range(REPEATS)
    )


def first_result():
    with TemporaryDirectory() as folder:
        journal, began = Path(folder, "journal.jsonl"), time.perf_counter()
        command = [sys.executable, "-m", "mbmo", "tune", "--demo", "--out", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as demo:
            while not (journal.exists() and '"ok"' in journal.read_text()):
                time.sleep(0.02)
            demo.terminate()
            return time.perf_counter() - began


def large_report():
    space = {f"x{i}": mbmo.Real(0, 1) for i in range(8)}
    table = pd.DataFrame(np.random.default_rng(0).random((10_000, 8)), columns=list(space))
    study = mbmo.Study(space, {"a": "min", "b": "min"})
    study.add_frame(table.assign(a=table["x0"], b=1 - table["x0"] + table["x1"] ** 2))
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        yield "report of 10,000 trials, written", seconds(mbmo.write_report, study, path)
        yield "its megabytes", path.stat().st_size / 1e6
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        yield (
            "drawn in Chromium",
            seconds(lambda: (page.goto(path.as_uri()), page.wait_for_selector("[data-drawn]"))),
        )
        yield (
            "a choice of another trial",
            median(
                seconds(
                    lambda: (
                        page.press("#front .chart", "ArrowRight"),
                        page.wait_for_selector("[data-drawn]"),
                    )
                )
                for _ in range(9)
            ),
        )


def measurements():
    yield "import mbmo", python("-c", "import mbmo")
    yield "import mbmo, and its engine", python("-c", "import mbmo; mbmo.tune")
    yield "import optuna", python("-c", "import optuna")
    yield "mbmo --help", python("-m", "mbmo", "--help")
    yield "the demo's first result", median(first_result() for _ in range(REPEATS))
    yield from large_report()


if __name__ == "__main__":
    STORE.replace_figures(measurements(), decimals=2)
    print(markdown_frame(STORE.frame()))
