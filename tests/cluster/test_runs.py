"""Whole runs on stand-in batch systems."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mbmo

LINE, ONE = {"x": mbmo.Real(0, 1)}, {"a": "min"}


def profile(site, more=""):
    settings = 'jobs = 1\nmemory = "1GB"\nwalltime = "00:10:00"\ninterface = "lo"'
    Path("profile.toml").write_text(f'scheduler = "{site.system}"\n{settings}\n{more}')
    return "profile.toml"


def test_a_run_does_not_wait_for_commands_that_hang(new_site, caplog):
    site = new_site("pbs", runs=True, before="Welcome to the Machine3", hanging=["status", "cancel"])
    study = mbmo.tune(lambda params: params["x"], LINE, ONE, budget=3, cluster=profile(site))
    assert [trial.state for trial in study.trials] == ["ok"] * 3
    assert site.queued()
    assert "still being cancelled, in the background" in caplog.text


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("gpus = 2", {"GPU-a", "GPU-b"}), ("gpus = 4\ngpus_per_trial = 2", {"GPU-a,GPU-b", "5,6"})],
)
def test_the_slots_of_a_job_get_its_gpus_and_report(keys, expected, new_site):
    def train(params, trial):
        trial.report(1, {"a": 1, "gpu": os.environ["CUDA_VISIBLE_DEVICES"]})

    gpus = f'{keys}\nsetup = ["export CUDA_VISIBLE_DEVICES=GPU-a,GPU-b,5,6"]'
    study = mbmo.tune(train, LINE, ONE, budget=2, cluster=profile(new_site("pbs", runs=True), gpus))
    assert {trial.extras["gpu"] for trial in study.trials} == expected


def test_a_job_that_is_not_told_its_gpus_takes_none(new_site):
    gpus = 'gpus = 1\nsetup = ["unset CUDA_VISIBLE_DEVICES"]'
    with pytest.raises(mbmo.RunError, match="has no CUDA_VISIBLE_DEVICES"):
        mbmo.tune(print, LINE, ONE, cluster=profile(new_site("sge", runs=True), gpus))


def test_the_cause_reaches_the_user(new_site):
    site = new_site("sge", state="Eqw\nerror reason    1:          can't chdir to /x")
    with pytest.raises(mbmo.RunError, match="can never start: state Eqw, can't chdir to /x"):
        mbmo.tune(lambda params: 1, LINE, ONE, cluster=profile(site))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_hanging_submission_leaves_no_job(how, new_site, eventually, tmp_path):
    site = new_site("slurm", hanging=["submit"])
    program = f"import mbmo; mbmo.tune(id, {{'x': mbmo.Real(0, 1)}}, {ONE}, cluster={profile(site)!r})"
    with subprocess.Popen([sys.executable, "-c", program]) as driver:
        try:
            eventually(lambda: site.calls("submit"))
        finally:
            driver.send_signal(how)
    assert driver.returncode == -how
    site.change(hanging=[])
    eventually(lambda: site.calls("cancel") and not list(tmp_path.rglob("*.pem")))
