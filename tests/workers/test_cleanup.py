"""What ends with a trial or a run, and what stays."""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest

import mbmo
from mbmo.workers import Limits

# A group of its own, a session of its own, and an orphan in one that ignores SIGTERM.
START = """
import subprocess, sys
sleep = [sys.executable, "-Sc", "import time; time.sleep(600)"]
deaf = "import signal, subprocess, sys; signal.signal(signal.SIGTERM, signal.SIG_IGN)"
deaf += "; print(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid)"
group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP} if sys.platform == "win32" else {"process_group": 0}
pids = [
    subprocess.Popen(sleep, **group).pid,
    subprocess.Popen(sleep, start_new_session=True).pid,
    int(subprocess.check_output([sys.executable, "-Sc", deaf, *sleep], start_new_session=True)),
]
"""
SLEEP = [sys.executable, "-Sc", "import time; time.sleep(600)"]


def start_processes():
    exec(START, names := {})
    return names["pids"]


def time_out(evaluate):
    assert evaluate(lambda: time.sleep(600), seconds=0.05).state == "timeout"


def crash(evaluate):
    assert evaluate(lambda: os._exit(1)).state == "failed"


@pytest.mark.parametrize("end", [time_out, crash])
def test_all_descendants_end_with_the_trial(evaluate, end, is_gone):
    pids = evaluate(start_processes).returned
    assert not any(map(is_gone, pids))
    end(evaluate)
    assert all(map(is_gone, pids))


def test_a_run_ends_as_a_program_does_and_leaves_no_process(workers, unhurried, tmp_path, is_gone):
    @unhurried
    def objective(params):
        sys.log = (tmp_path / "log").open("w")
        sys.log.write("not flushed")
        return start_processes()

    with workers.start(objective) as pool:
        pids = pool.submit({}, Limits()).result().returned
    assert all(map(is_gone, pids))
    assert (tmp_path / "log").read_text() == "not flushed"


@pytest.mark.parametrize("moment", ["__call__", "prepare"])
def test_a_killed_driver_leaves_nothing(moment, tmp_path, eventually, is_gone):
    program = f"""
import mbmo, time
def hang(*_):
    exec({START!r}, names := {{}})
    print(*names["pids"], flush=True)
    time.sleep(600)
objective = type("Objective", (), {{"__call__": print, {moment!r}: hang}})()
mbmo.tune(objective, {{"x": mbmo.Real(0, 1)}}, {{"a": "min"}}, workers=1, method="random")
"""
    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **options) as driver:
        pids = list(map(int, driver.stdout.readline().split()))
        driver.kill()
    assert len(pids) == 3
    eventually(lambda: all(map(is_gone, pids)) and not list(tmp_path.iterdir()))


def test_a_killed_supervisors_descendants_end_in_other_sessions_too(evaluate, eventually, is_gone):
    pid = evaluate(lambda: subprocess.Popen(SLEEP, start_new_session=True).pid).returned
    assert evaluate(lambda: (psutil.Process().parent().kill(), time.sleep(600))).state == "lost"
    eventually(lambda: is_gone(pid))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere each runner prepares for itself")
def test_a_prepared_server_lasts_as_long_as_the_run(is_gone):
    class Served:
        def prepare(self):
            self.server = subprocess.Popen(SLEEP, start_new_session=True)

        def __call__(self, params):
            time.sleep(params["seconds"])
            return self.server.pid

    with mbmo.LocalWorkers(1).start(Served()) as pool:
        assert pool.submit({"seconds": 600}, Limits(0.05)).result().state == "timeout"
        pid = pool.submit({"seconds": 0}, Limits()).result().returned
        assert not is_gone(pid)
    assert is_gone(pid)


def test_a_killed_trials_memory_maps_go(evaluate, tmp_path):
    def hold(array, runner):
        (tmp_path / "path").write_text(array.filename)
        psutil.Process(runner).kill()
        time.sleep(600)

    def objective():
        joblib.Parallel(2)([joblib.delayed(hold)(np.ones(2_000_000), os.getpid())])

    assert evaluate(objective).state != "ok"
    assert not Path((tmp_path / "path").read_text()).parent.exists()


@pytest.mark.parametrize("crashes", [False, True])
def test_what_trials_save_and_the_drivers_memory_stay(workers, crashes, tmp_path):
    drivers = SharedMemory(create=True, size=10)

    def count(name=drivers.name):
        memory = SharedMemory(name)
        memory.buf[0] += 1

    def objective(params):
        tempfile.tempdir = str(tmp_path)
        with tempfile.NamedTemporaryFile() as file:  # only for its name
            pass
        Path(file.name).write_text("a model")
        tempfile.mkdtemp()
        count()
        joblib.Parallel(2)([joblib.delayed(count)()])
        return crashes and os._exit(1)

    with workers.start(objective) as pool:
        states = [pool.submit({}, Limits()).result().state for _ in range(2)]
    assert states == ["failed" if crashes else "ok"] * 2
    assert drivers.buf[0] == 4 and len(list(tmp_path.iterdir())) == 4
    drivers.unlink()  # raises if it has gone
