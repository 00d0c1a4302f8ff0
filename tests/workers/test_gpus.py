"""GPU slots, with stand-ins for the devices and for CUDA."""

import ctypes
import importlib
import os
import subprocess
import sys
import time
from collections import Counter
from types import SimpleNamespace

import pytest

import mbmo
from mbmo.workers import Limits

VISIBLE, HIP = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"
LINE, ONE = {"x": mbmo.Real(0, 1)}, {"a": "min"}


@pytest.fixture(autouse=True)
def no_allotment(monkeypatch):
    for name in (VISIBLE, HIP):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("visible", "options", "expected"),
    [
        (None, {"gpus": [3, 1]}, ["3", "1"]),
        ("4, 6,7", {"gpus": [0, 2, 2]}, ["4", "7", "7"]),
        ("GPU-a,MIG-b", {"count": 5, "gpus": range(2)}, ["GPU-a", "MIG-b"] * 2 + ["GPU-a"]),
        (None, {"count": 2, "gpus": [0, 0, 1, 1]}, ["0", "1"]),
        (None, {"gpus": [[0, 1], (3, 2), 4]}, ["0,1", "3,2", "4"]),
        ("4,5,6,7", {"count": 3, "gpus": [range(2), [2, 3]]}, ["4,5", "6,7", "4,5"]),
    ],
)
def test_slots_share_out_the_allotted_devices(visible, options, expected, monkeypatch):
    if visible:
        monkeypatch.setenv(VISIBLE, visible)
    with mbmo.LocalWorkers(**options).start(print) as pool:
        assert [slot.gpu for slot in pool.slots()] == expected


@pytest.mark.parametrize(
    ("visible", "gpus", "complaint"),
    [
        ("4,5", [0, 4], "GPU 4, but this process has only 2, counted from 0"),
        ("4,5,6", [[0, 1], [2, 3]], "GPU 3, but this process has only 3"),
        ("0,-1,2", [1], "has only 1"),
        *((visible, [0], "has no GPU") for visible in ("", "-1", "NoDevFiles")),
        *(
            ("0", gpus, "gpus must be a list")
            for gpus in ([], "0", 2, [-1], [True], [0.5], [[]], [[0, 0]], [[[0]]])
        ),
        ("0", None, "workers must be a whole number"),
    ],
)
def test_a_gpu_outside_the_allotment_is_refused(visible, gpus, complaint, monkeypatch):
    monkeypatch.setenv(VISIBLE, visible)
    with pytest.raises(mbmo.InputError, match=complaint):
        mbmo.LocalWorkers(gpus=gpus)


def test_trials_see_one_device_each_spread_out_and_are_timed_by_the_wall(monkeypatch):
    class Objective:
        def prepare(self):
            self.loaded = os.getpid(), os.environ[VISIBLE]

        def __call__(self, params):
            with mbmo.timed() as default, mbmo.timed("cpu") as chosen:
                assert self.loaded == (os.getpid(), os.environ[VISIBLE])
            return {"a": 1, "gpu": self.loaded[1], "clocks": [default.clock, chosen.clock]}

    monkeypatch.setenv(VISIBLE, "GPU-a,GPU-b")
    workers = mbmo.LocalWorkers(gpus=[0, 0, 1, 1])
    trials = mbmo.tune(Objective(), LINE, ONE, budget=4, batch_size=2, workers=workers).trials
    assert [trial.extras["gpu"] for trial in trials] == ["GPU-a", "GPU-b"] * 2
    assert all(trial.extras["clocks"] == ["wall", "cpu"] for trial in trials)


def test_the_dask_workers_of_a_host_share_its_devices(new_cluster):
    with new_cluster(n_workers=2, env={VISIBLE: "5,7"}) as cluster:
        with mbmo.DaskWorkers(cluster.scheduler_address, gpus=[0, 1]).start(
            lambda params: os.environ["CUDA_VISIBLE_DEVICES"]
        ) as pool:
            futures = [pool.submit({}, Limits(), slot) for slot in pool.slots()]
            assert Counter(future.result().returned for future in futures) == {"5": 1, "7": 1}
        with pytest.raises(mbmo.InputError, match=r"GPU 2, but the dask worker .* has only 2"):
            mbmo.tune(print, LINE, ONE, workers=mbmo.DaskWorkers(cluster.scheduler_address, gpus=[2]))


@pytest.fixture(scope="module")
def libcuda(tmp_path_factory):
    source = (
        'extern "C" { int code = 3; void cuInit() { code = 0; } int cuDeviceGetCount() { return code; } }'
    )
    library = tmp_path_factory.mktemp("cuda") / "libcuda.so.1"
    command = ["c++", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc++", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    return str(library)


@pytest.mark.parametrize(("use", "is_forked"), [("load", True), ("initialise", False), ("torch", False)])
def test_no_runner_is_forked_from_a_process_that_has_initialised_cuda(use, is_forked, libcuda):
    class Objective:
        def prepare(self):
            self.loader, driver = os.getpid(), ctypes.CDLL(libcuda)
            if use == "initialise":
                driver.cuInit()
            sys.modules["torch.cuda"] = SimpleNamespace(is_initialized=lambda: use == "torch")

        def __call__(self, params):
            time.sleep(params["seconds"])
            return self.loader != os.getpid()

    with mbmo.LocalWorkers(1).start(Objective()) as pool:
        assert pool.submit({"seconds": 600}, Limits(0.01)).result().state == "timeout"
        assert pool.submit({"seconds": 0}, Limits()).result().returned is is_forked


CHOOSER = """
import os, sys, types
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["HIP_VISIBLE_DEVICES"] = "4,5,6"
if "MBMO_WORKER_FOLDER" in os.environ:
    sys.modules["torch.cuda"] = types.SimpleNamespace(is_initialized=lambda: {uses_cuda})

def seen(params):
    return os.environ["CUDA_VISIBLE_DEVICES"], os.environ["HIP_VISIBLE_DEVICES"]
"""


@pytest.fixture
def chooser(tmp_path, monkeypatch):
    """Imports a module that chooses its own devices."""

    def chooser(uses_cuda):
        (tmp_path / "chooser.py").write_text(CHOOSER.format(uses_cuda=uses_cuda))
        monkeypatch.syspath_prepend(tmp_path)
        for name in (VISIBLE, HIP):
            monkeypatch.setenv(name, "")  # so that it is restored
        return importlib.import_module("chooser")

    yield chooser
    sys.modules.pop("chooser", None)


@pytest.mark.parametrize("imports_late", [False, True])
def test_a_module_that_sets_the_variables_on_import_leaves_each_slot_its_own(chooser, imports_late):
    seen = chooser(uses_cuda=False).seen
    objective = (lambda params: importlib.import_module("chooser").seen(params)) if imports_late else seen
    with mbmo.LocalWorkers(gpus=[0, [1, 2]]).start(objective) as pool:
        for _ in range(1 + imports_late):
            returned = [pool.submit({}, Limits(), slot).result().returned for slot in pool.slots()]
    assert returned == [["4", "4"], ["5,6", "5,6"]]


def test_a_module_that_has_already_taken_its_own_devices_ends_the_run(chooser):
    with pytest.raises(mbmo.RunError, match="sets HIP_VISIBLE_DEVICES to '4,5,6' and then uses a GPU"):
        mbmo.tune(chooser(uses_cuda=True).seen, LINE, ONE, workers=mbmo.LocalWorkers(gpus=[1]))


def test_rocms_own_variable_is_the_allotment(monkeypatch):
    monkeypatch.setenv(HIP, "2,3")
    with mbmo.LocalWorkers(gpus=[0, 1]).start(lambda params: os.environ[HIP]) as pool:
        assert [pool.submit({}, Limits(), slot).result().returned for slot in pool.slots()] == ["2", "3"]
