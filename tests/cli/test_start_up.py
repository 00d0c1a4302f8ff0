"""`mbmo tune` as a process of its own, which forks its workers after its imports."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

MOONS = Path(__file__).parent / "release-1/moons.csv"


def tune(folder, options):
    program = "from mbmo.cli import main; main()"
    command = [sys.executable, "-c", program, "tune", MOONS, "--out", folder, *options.split()]
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    environment["PYTHONPROFILEIMPORTTIME"] = "1"
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_workers_import_nothing_again(tmp_path):
    printed, imports = tune(
        tmp_path, "--target side --solvers boosting --budget 4 --workers 2 --json"
    ).communicate()
    assert json.loads(printed)["front"]
    assert len(re.findall(r"(?m)\| +sklearn$", imports)) == 1


def test_no_worker_outlives_a_killed_driver(tmp_path, eventually, is_gone):
    with tune(
        tmp_path, "--target side --solvers linear --time-budget 600 --workers 2 --batch-size 1"
    ) as driver:
        next(line for line in driver.stderr if line.startswith("rows:"))
        eventually(
            lambda: len(psutil.Process(driver.pid).children(recursive=True)) >= 3
        )  # one spare stays idle
        workers = psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
        driver.communicate()
    eventually(lambda: all(is_gone(worker.pid) for worker in workers))
