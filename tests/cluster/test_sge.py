"""On a real Grid Engine, as in: cluster/one-machine-sge.sh pytest tests/cluster/test_sge.py"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import mbmo

LINE, ONE = {"x": mbmo.Real(0, 1)}, {"a": "min"}

pytestmark = pytest.mark.skipif("MBMO_TEST_SGE" not in os.environ, reason="not in cluster/one-machine-sge.sh")


@pytest.fixture(autouse=True)
def no_job_left(monkeypatch, tmp_path, eventually):
    monkeypatch.chdir(tmp_path)
    yield
    eventually(lambda: not subprocess.check_output(["qstat"]))


def profile(more):
    Path("sge.toml").write_text(f'scheduler = "sge"\njobs = 1\nmemory = "1GB"\nwalltime = "01:00:00"\n{more}')
    return "sge.toml"


def test_a_script_runs_in_the_drivers_environment_after_a_silent_wait(monkeypatch, tmp_path):
    Path("study.toml").write_text("[space]\nx = [1, 2]\n[objectives]\na = 'min'")
    Path("train").write_text('#!/bin/sh\necho "mbmo: {\\"a\\": $1, \\"path\\": \\"$LD_LIBRARY_PATH\\"}"')
    Path("train").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/own/lib")
    # Grid Engine's own check of a request refuses mem_free, though the job can run.
    cluster = profile('interface = "lo"\ndirectives = ["-l mem_free=10M"]')
    arguments = ["run", "study.toml", "--out", "run", "--cluster", cluster, "--", "train", "{x}"]
    result = subprocess.run([sys.executable, "-m", "mbmo", *arguments], capture_output=True, text=True)
    assert [trial.extras for trial in mbmo.load("run").trials] == [{"path": "/own/lib"}] * 2, result.stderr
    assert "is waiting" not in result.stderr


def test_a_walltime_over_the_queues_limit_ends_the_run():
    with pytest.raises(mbmo.RunError, match=r'h_rt=3600\) cannot run in queue "short"'):
        mbmo.tune(lambda params: 1, LINE, ONE, cluster=profile('interface = "lo"\nqueue = "short"'))
