"""On a real SLURM: that of cluster/one-machine-slurm.sh, whose slurm.conf MBMO_TEST_SLURM_CONF names."""

import json
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client
from distributed.security import Security
from sklearn.datasets import dump_svmlight_file, make_moons

import mbmo
from mbmo.workers.batch.script import MAX_MARGIN

CONFIGURATION = os.environ.get("MBMO_TEST_SLURM_CONF")
ROOT = Path(__file__).parents[2]
LINE, TWO = {"x": mbmo.Real(0, 1)}, {"a": "min", "b": "min"}

pytestmark = pytest.mark.skipif(not CONFIGURATION, reason="MBMO_TEST_SLURM_CONF is not set")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def jobs(*options):
    return slurm("squeue", "--noheader", "--format=%i", *options)


@pytest.fixture(autouse=True)
def nothing_left_behind(monkeypatch, tmp_path, eventually):
    monkeypatch.setenv("SLURM_CONF", CONFIGURATION)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    yield
    eventually(lambda: not jobs())
    eventually(lambda: not list(tmp_path.rglob("*.pem")))


def profile(**changes):
    settings = {"scheduler": "slurm", "jobs": 1, "memory": "1GB", "walltime": "00:10:00", "interface": "lo"}
    lines = [f"{key} = {json.dumps(value)}" for key, value in (settings | changes).items()]
    Path("profile.toml").write_text("\n".join(lines))
    return "profile.toml"


def test_a_late_job_is_awaited_and_only_the_keys_holder_gets_in(tmp_path, caplog):
    folder = tmp_path / "it's $(touch ran) %j"

    def objective(params):
        worker = psutil.Process().parent().parent()
        addresses = [c.laddr.ip for c in worker.net_connections() if c.status == "LISTEN"]
        return {"a": params["x"], "b": -params["x"], "listening": addresses}

    def inspect(study, trial):
        (key,) = folder.glob("*/key.pem")
        assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]
        assert {c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"} == {
            "127.0.0.1"
        }
        if trial.number == 0:
            with pytest.raises(OSError, match=r"CERTIFICATE_VERIFY_FAILED|TLS"):
                Client(trial.worker, security=Security.temporary(), timeout=30, set_as_default=False)

    workers = mbmo.Cluster(profile(directives=["--begin=now+3"]), folder)
    study = mbmo.tune(objective, LINE, TWO, budget=5, workers=workers, callbacks=[inspect])
    assert [trial.state for trial in study.trials] == ["ok"] * 5
    assert all(trial.worker.startswith("tls://127.0.0.1:") for trial in study.trials)
    assert set(study.trials[0].extras["listening"]) == {"127.0.0.1"}
    assert "waiting for a worker to join from 1 SLURM jobs" in caplog.text
    assert len(list(folder.glob("*.log"))) == 1
    assert not list(tmp_path.rglob("ran"))


def test_trials_report_and_are_stopped_on_the_gpus_of_their_jobs():
    class Impatient(mbmo.Study):
        def should_stop(self, trial):
            return len(trial.curve) >= 3

    def train(params, trial):
        (trial.folder / "place").write_text(os.environ["CUDA_VISIBLE_DEVICES"])
        for step in range(1, 100):
            trial.report(step, {"a": params["x"] / step, "b": step})
            if trial.should_stop():
                break

    train.waits_for_verdicts = True
    study = Impatient(LINE, TWO, storage="run.jsonl")
    mbmo.run(study, train, budget=4, cluster=profile(gpus=2))
    assert [list(trial.curve.steps) for trial in mbmo.load("run.jsonl").trials] == [[1, 2, 3]] * 4
    assert {(trial.folder / "place").read_text() for trial in study.trials} == {"0", "1"}


def test_directives_combine_with_the_profile_and_a_trial_gets_two_gpus():
    def objective(params):
        names = ("CUDA_VISIBLE_DEVICES", "SLURM_MEM_PER_CPU")
        job = slurm("scontrol", "show", "job", os.environ["SLURM_JOB_ID"])
        return {"a": 1, "seen": [os.environ[name] for name in names], "job": job}

    cluster = profile(gpus_per_trial=2, directives=["--gres=scratch:10", "--mem-per-cpu=500M"])
    (trial,) = mbmo.tune(objective, LINE, {"a": "min"}, budget=1, cluster=cluster).trials
    assert trial.extras["seen"] == ["0,1", "500"]
    assert {"TresPerNode=gres:scratch:10,gres:gpu:2", "CPUs/Task=2"} <= set(trial.extras["job"])


def test_expired_and_cancelled_jobs_are_replaced_and_get_the_data_once(tmp_path, eventually):
    """The first job is cancelled, the second expires, and the third has all the time it needs."""

    def started():
        return (tmp_path / "started").read_text().split()

    class Objective:
        def prepare(self):
            with (tmp_path / "loads").open("a") as file:
                print(os.environ["SLURM_JOB_ID"], file=file)

        def __call__(self, params):
            if (job := os.environ["SLURM_JOB_ID"]) == started()[0]:
                subprocess.run(["scancel", job])
                time.sleep(600)
            return {"a": params["x"], "b": -params["x"], "job": job}

    def await_expiry(study, trial):
        eventually(lambda: started()[1] not in jobs())

    # The shell's SECONDS is the time that the setup has taken from the worker's lifetime.
    setup = [
        "echo $SLURM_JOB_ID >>started",
        f"if (($(wc -l <started) == 2)); then SECONDS={600 - MAX_MARGIN - 10}; fi",
    ]
    cluster = profile(walltime="00:10:00", setup=setup)
    study = mbmo.tune(Objective(), LINE, TWO, budget=6, cluster=cluster, callbacks=[await_expiry])
    first, again, *_ = study.trials
    assert (first.state, first.params) == ("lost", again.params)
    ended = [trial for trial in study.trials if trial.state != "lost"]  # the second job may lose one too
    assert [trial.state for trial in ended] == ["ok"] * 6
    assert [trial.extras["job"] for trial in ended[1:]] == [started()[2]] * 5
    assert (tmp_path / "loads").read_text().split().count(started()[2]) == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"queue": "nowhere"}, "refused.*invalid partition"),
        ({"queue": "short"}, "can never start: PENDING PartitionTimeLimit"),
        ({"python": "/no/python"}, "ended before its worker"),
    ],
)
def test_jobs_that_give_no_worker_end_the_run_with_the_cause(changes, cause):
    with pytest.raises(mbmo.RunError, match=f"(?s){cause}"):
        mbmo.tune(lambda params: 1, LINE, {"a": "min"}, cluster=profile(**changes))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_script_leaves_no_job_or_process(how, tmp_path, eventually, is_gone):
    program = f"""
import os, pathlib, time, mbmo
def hang(params):
    pathlib.Path(f"{{os.getpid()}}.pid").touch()
    time.sleep(600)
mbmo.tune(hang, {{"x": mbmo.Real(0, 1)}}, {{"a": "min"}}, cluster={profile(jobs=2, cores=5)!r}, budget=1)
"""
    with subprocess.Popen([sys.executable, "-c", program]) as driver:
        try:
            eventually(lambda: list(tmp_path.glob("*.pid")))
            assert jobs("--states=PENDING")  # the node has room for one of the two
        finally:
            driver.send_signal(how)
    assert driver.returncode == (0 if how == signal.SIGINT else -how)
    eventually(lambda: all(is_gone(int(path.stem)) for path in tmp_path.glob("*.pid")))


def test_a_held_job_is_shown_and_cancelled_whatever_the_environment_says(monkeypatch, caplog):
    def interrupt_once_shown(record):
        if "is held" in record.getMessage():
            signal.raise_signal(signal.SIGINT)
        return True

    monkeypatch.setattr(caplog.handler, "filters", [interrupt_once_shown])
    with monkeypatch.context() as patch:
        for name in ("SQUEUE_STATES", "SCANCEL_STATE"):
            patch.setenv(name, "RUNNING")
        for name in ("SQUEUE_PARTITION", "SCANCEL_PARTITION", "SBATCH_PARTITION", "SBATCH_JOB_NAME"):
            patch.setenv(name, "short")
        # With --quiet there is no reply, so the job can only be found by its name.
        held = profile(queue="main", directives=["--hold", "--quiet", "--job-name=mine"])
        mbmo.tune(lambda params: 1, LINE, {"a": "min"}, cluster=held)
    assert "is held: PENDING JobHeldUser" in caplog.text


@pytest.mark.needs("libsvm")
@pytest.mark.timeout(1200)
def test_the_driver_job_requeues_itself_and_resumes(tmp_path, eventually):
    dump_svmlight_file(*make_moons(400, noise=0.2, random_state=0), "my moons", zero_based=False)
    command = ["mbmo", "tune", "my moons", "--solvers", "libsvm", "--cluster", profile(), "--out", "run"]
    (job,) = slurm("sbatch", "--parsable", ROOT / "cluster/driver.sbatch", *command, "--budget", "10000")
    journal = tmp_path / "run/journal.jsonl"
    try:
        eventually(lambda: journal.exists() and '"ok"' in journal.read_text(), seconds=500)
        slurm("scancel", "--batch", "--signal=USR1", job)  # as SLURM does shortly before the walltime
        eventually(lambda: '"ok"' in journal.read_text().partition('"interrupted"')[2], seconds=500)
        slurm("scancel", "--batch", "--signal=TERM", job)  # after which it must not come back
        eventually(lambda: job not in jobs(), seconds=180)
    finally:
        subprocess.run(["scancel", job])  # or a failure would leave it running into the next tests

    records = [json.loads(line) for line in journal.read_text().splitlines()]
    assert [record["reason"] for record in records if "reason" in record] == ["interrupted"] * 2
    assert "resuming run" in (tmp_path / f"slurm-{job}.out").read_text()


def test_the_benchmarks_job_array_covers_every_run(tmp_path):
    subset = ["--problems", "zdt1", "--methods", "random,nsga2", "--replications", "4"]
    slurm("sbatch", "--wait", "--array=1-2", ROOT / "cluster/bench-array.sbatch", *subset)
    assert len(list(tmp_path.glob("bench/runs/*.json"))) == 8
