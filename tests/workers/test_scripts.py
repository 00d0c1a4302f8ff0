"""A trial in a worker finds what a direct call finds. The script calls each function both ways."""

import json
import os
import subprocess
import sys

import joblib
import pytest
from threadpoolctl import threadpool_info

import mbmo
from mbmo.workers import Limits

SCRIPT = """
import dataclasses, enum, functools, json, logging, multiprocessing, os, pickle, resource, signal, subprocess
import sys, warnings
from concurrent.futures import ProcessPoolExecutor
import mbmo, numpy as np
from mbmo.workers import Limits, as_workers

OFFSET = 1

@dataclasses.dataclass
class Point:
    x: int
    class Kind(enum.Enum):
        PLAIN = 1
    class Part:
        pass

class Unmentioned:
    def value(self):
        return OFFSET

@functools.cache
def square(x):
    return x * x

def shift(point):
    return Point(square(point.x) + OFFSET)

def set_offset(value):
    global OFFSET
    OFFSET = value

def only_a_choice(x):
    return -x

def on_signal(*_):
    raise TimeoutError

def pools(method, function):
    context = multiprocessing.get_context(method)
    with context.Pool(1) as pool, ProcessPoolExecutor(1, context, set_offset, [10]) as executor:
        points = pool.apply(shift, [Point(2)]), executor.submit(shift, Point(3)).result()
        return [*(point.x for point in points), pool.apply(function, [1])]

def pickles(stored):
    point, kind, part = pickle.loads(pickle.dumps([Point(1), Point.Kind.PLAIN, Point.Part()]))
    return [point == Point(1), kind is Point.Kind.PLAIN, type(part) is Point.Part, pickle.loads(stored).value()]

def state():
    import __main__
    with warnings.catch_warnings(record=True) as shown:
        warnings.warn("hidden", FutureWarning)
        warnings.warn("shown", FutureWarning)
    printed = subprocess.check_output(["sh", "-c", "echo $PYTHONPATH $SET_LATE; umask; ulimit -c"], text=True)
    return {
        "argv": sys.argv,
        "first path": sys.path[0],
        "main": [getattr(__main__, "__file__", None), __name__, vars(__main__) is globals()],
        "cwd": os.getcwd(),
        "child": printed,
        "handlers": [str(signal.getsignal(n)).split(" at ")[0] for n in (1, 2, 10, 12, 13, 15, 17)],
        "mask": sorted(map(int, signal.pthread_sigmask(signal.SIG_BLOCK, []))),
        "core": list(resource.getrlimit(resource.RLIMIT_CORE)),
        "flags": [str(sys.flags), sys._xoptions, sys.getrecursionlimit()],
        "warnings": [str(warning.message) for warning in shown],
        "logging": [logging.root.level, len(logging.root.handlers)],
        "numpy": np.geterr(),
    }

def compare():
    os.environ["SET_LATE"] = "yes"
    os.umask(0o027)
    signal.signal(signal.SIGUSR1, on_signal)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    sys.setrecursionlimit(2345)
    warnings.filterwarnings("ignore", "hidden")
    logging.basicConfig(level=logging.INFO, format="own %(message)s")
    np.seterr(over="raise")
    calls = [[pickles, pickle.dumps(Unmentioned())], [state]]
    calls += [[pools, method, only_a_choice] for method in ("fork", "spawn", "forkserver")]
    direct = [call(*arguments) for call, *arguments in calls[:3]]
    workers = as_workers({"local": 1, "spawned": mbmo.LocalWorkers(gpus=[0])}.get(sys.argv[1], sys.argv[1]))
    with workers.start(lambda params: params["call"][0](*params["call"][1:])) as pool:
        outcomes = [pool.submit({"call": call}, Limits()).result() for call in calls]
    print(json.dumps([direct, [outcome.traceback or outcome.returned for outcome in outcomes]]))

compare()  # with no guard
"""


@pytest.mark.parametrize(
    ("where", "kind"), [("local", "file"), ("spawned", "file"), ("dask", "file"), ("local", "notebook")]
)
def test_a_trial_is_as_if_called_directly(where, kind, request, tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    address = where if where != "dask" else request.getfixturevalue("cluster").scheduler_address
    source = ["train.py"] if kind == "file" else ["-c", SCRIPT]  # a `__main__` without a file
    command = [sys.executable, "-b", "-Xutf8", *source, address, "--rate", "3"]
    hashing = {"PYTHONHASHSEED": "1"}  # dask's workers have a seed too
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | hashing, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    direct, in_worker = json.loads(result.stdout)
    assert direct[2] == [5, 19, -1]
    assert in_worker == [*direct, direct[2], direct[2]]


POOL_AND_ERROR = """
import multiprocessing, mbmo
from mbmo.workers import Limits

def invert(x):
    return 1 / x

def objective(params):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(invert, [4]) * invert(params["x"])

with mbmo.LocalWorkers(1).start(objective) as pool:
    good, bad = (pool.submit({"x": x}, Limits()).result() for x in (2, 0))
print(good.returned, bad.traceback)
"""


def test_a_script_without_a_guard_can_spawn_and_its_errors_name_file_and_line(tmp_path):
    (script := tmp_path / "train.py").write_text(POOL_AND_ERROR)
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert printed.startswith("0.125 Traceback")
    assert f'File "{script}", line 6, in invert\n    return 1 / x' in printed


def test_the_environment_differs_only_by_the_thread_limits_and_the_workers_folder(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/the/users/own")
    with mbmo.LocalWorkers(1).start(lambda params: (dict(os.environ), sys.path)) as pool:
        environment, paths = pool.submit({}, Limits()).result().returned
    changed = {name for name, _ in environment.items() ^ os.environ.items()}
    assert {name for name in changed if "THREADS" not in name} == {
        "LOKY_MAX_CPU_COUNT",
        "JOBLIB_TEMP_FOLDER",
        "MBMO_WORKER_FOLDER",
    }
    assert paths == sys.path


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("where", ["local", "dask"])
def test_libraries_keep_to_threads(where, threads, request):
    if joblib.cpu_count() < threads:
        pytest.skip("libraries take no more threads than there are cores")

    def counts(params):
        return [joblib.effective_n_jobs(-1), *(pool["num_threads"] for pool in threadpool_info())]

    if where == "local":
        workers = mbmo.LocalWorkers(1, threads=threads)
    else:
        workers = mbmo.DaskWorkers(request.getfixturevalue("client"), threads=threads)
    with workers.start(counts) as pool:
        assert set(pool.submit({}, Limits()).result().returned) == {threads}


def test_lightgbm_keeps_to_one_thread(evaluate):
    def threads():
        from lightgbm import LGBMClassifier

        models = [LGBMClassifier(n_estimators=1, verbose=-1, n_jobs=n_jobs) for n_jobs in (None, -1)]
        return [model.fit([[0], [1]] * 9, [0, 1] * 9).booster_.params["num_threads"] for model in models]

    assert evaluate(threads).returned == [1, 1]
