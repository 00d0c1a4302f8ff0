"""CPU time and memory of whole process trees. Each child reports its own CPU time, which is the oracle."""

import multiprocessing
import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import mbmo
from mbmo.workers import Limits

BURN = 0.3  # CPU seconds
PROGRAM = f"import time\nwhile time.process_time() < {BURN}: pass\nprint(flush=True)\n"
PYTHON = [sys.executable, "-S", "-c"]


def burn(seconds=BURN):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def ended_child():
    with mbmo.timed("cpu") as timer:
        subprocess.run([*PYTHON, PROGRAM], capture_output=True, check=True)
    return timer.seconds


def grandchild_of_a_living_child():
    command = ["sh", "-c", 'read line; "$@" >/dev/null; echo; read line', "sh", *PYTHON, PROGRAM]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, bufsize=0, **pipes) as child, mbmo.timed("cpu") as timer:
        child.stdin.write(b"\n")  # only now may the grandchild start
        child.stdout.readline()
    return timer.seconds


def orphan():
    with mbmo.timed("cpu") as timer:
        subprocess.run(["sh", "-c", '"$@" &', "sh", *PYTHON, PROGRAM], capture_output=True, check=True)
        time.sleep(0.1)  # in a worker it is then usually waited for, too
    return timer.seconds


def lasting_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(exec, [PROGRAM])
        with mbmo.timed("cpu") as timer:
            pool.apply(exec, [PROGRAM.replace(str(BURN), str(2 * BURN))])
    return timer.seconds


def child_that_worked_before_and_ends_inside():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    child = subprocess.Popen([*PYTHON, PROGRAM + "input()"], **pipes)
    child.stdout.readline()
    with mbmo.timed("cpu") as timer:
        child.communicate(b"\n")
        burn()
    return timer.seconds


CASES = [
    ended_child,
    grandchild_of_a_living_child,
    orphan,
    lasting_pool,
    child_that_worked_before_and_ends_inside,
]


@pytest.mark.parametrize("case", CASES)
def test_each_process_counts_once_in_a_worker(evaluate, case):
    assert 0.6 * BURN < evaluate(case).returned < 1.7 * BURN


@pytest.mark.parametrize("case", [case for case in CASES if case is not orphan])
def test_each_process_counts_once_in_the_driver(case):
    result = subprocess.run(  # in a new process, since a dask cluster's are this one's children too
        [sys.executable, "-c", f"import runpy; print(runpy.run_path({__file__!r})[{case.__name__!r}]())"],
        capture_output=True,
        check=True,
    )
    assert 0.6 * BURN < float(result.stdout.split()[-1]) < 1.7 * BURN


def test_a_short_block_is_measured_without_the_measuring(evaluate):
    def errors():
        """As shares of the time that entering and leaving the block takes."""
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
            for _ in range(21):
                before = time.process_time()
                with mbmo.timed("cpu") as timer:
                    began = time.process_time()
                    burn(0.001)
                    inside = time.process_time() - began
                yield abs(timer.seconds - inside) / (time.process_time() - before - inside)

    assert evaluate(lambda: np.median(list(errors()))).returned < 0.2


def test_the_wall_clock_counts_waiting(clock):
    with mbmo.timed(clock="wall") as timer:
        clock.advance(5)
    assert timer.seconds == 5
    with pytest.raises(mbmo.InputError, match="'cpu' or 'wall'"), mbmo.timed(clock="gpu"):
        pass


def test_a_timeouts_cost_covers_children_and_counts_nested_blocks_once(tmp_path):
    def objective(params):
        with mbmo.timed(params["clock"]), mbmo.timed():
            entered = time.perf_counter()
            subprocess.run([*PYTHON, PROGRAM], capture_output=True, check=True)
            (tmp_path / "draft").write_text(str(entered))
            (tmp_path / "draft").rename(tmp_path / params["clock"])
            time.sleep(600)

    def timed_out(clock):
        for seconds in (1, 4, 16, 64):  # until the child has had its time, however busy the machine is
            submitted = time.perf_counter()
            outcome = pool.submit({"clock": clock}, Limits(seconds)).result()
            if (tmp_path / clock).exists():
                return outcome, submitted
        pytest.fail("the child never ended")

    with mbmo.LocalWorkers(1).start(objective) as pool:
        cpu, _ = timed_out("cpu")
        wall, submitted = timed_out("wall")
        returned = time.perf_counter()
    assert 0.9 * BURN < cpu.cost_at_least < 1.7 * BURN
    entered = float((tmp_path / "wall").read_text())
    assert submitted + wall.time_limit - entered <= wall.cost_at_least <= returned - submitted


def test_an_orphans_memory_counts(evaluate):
    def hog():
        program = "import time; block = b'x' * 400_000_000; time.sleep(600)"
        subprocess.run(["sh", "-c", '"$@" &', "sh", *PYTHON, program], start_new_session=True, check=True)
        time.sleep(600)

    assert "out of memory" in evaluate(hog, memory=350e6).message


def test_memory_that_forks_share_counts_once(evaluate):
    def share():
        block = np.ones(10_000_000)
        with multiprocessing.get_context("fork").Pool(6) as pool:
            pool.apply(time.sleep, [0.3])
            return block[0], sum(child.memory_info().rss for child in psutil.Process(os.getpid()).children())

    assert evaluate(share, memory=400e6).returned[1] > 400e6
