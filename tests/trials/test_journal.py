import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from mbmo import Categorical, InputError, Objective, Real, RunError, Study, load

SPACE = {"x": Real(0, 1), "layers": Categorical([(8,), (8, 8), None, len])}
TWO = {"a": "min", "b": "max"}


def objective(params):
    if params["layers"] is None:
        raise RuntimeError("no layers")
    return {"a": params["x"], "b": params["x"] ** 0.5, "note": {"text": "é\n", "sizes": [1, 2]}}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "run.jsonl"


@pytest.fixture
def stored(path, drive):
    return drive(Study(SPACE, TWO, storage=path, seed=0, fingerprint={"data": "abc"}), objective, 8)


def reopen(path, space=SPACE, objectives=TWO, data="abc", **options):
    return Study(space, objectives, storage=path, fingerprint={"data": data}, **options)


def test_a_study_comes_back_whole(stored, path):
    stored.enqueue({"x": 0.5, "layers": len})
    before = path.read_bytes()
    again = reopen(path)
    assert again.trials == stored.trials
    assert {trial.state for trial in again.trials} == {"ok", "failed"}
    assert again.ask()[0].params == {"x": 0.5, "layers": len}
    assert path.read_bytes().startswith(before)


@pytest.mark.parametrize("seed", [3, None])
def test_a_run_stopped_in_its_design_goes_on_with_it(path, drive, seed):
    def objective(params):  # a study with nothing but failures would start afresh
        return {"a": params["x"], "b": params["x"]}

    first = drive(reopen(path, seed=seed), objective, 2)
    resumed = drive(reopen(path, seed=seed), objective, 4)
    unbroken = drive(Study(SPACE, TWO, seed=first.seed), objective, 6)
    assert [trial.params for trial in resumed.trials] == [trial.params for trial in unbroken.trials]


def test_wider_bounds_and_more_choices_are_accepted(stored, path, drive):
    wider = {"layers": Categorical([len, "new", None, (8, 8), (8,)]), "x": Real(0, 4)}
    again = reopen(path, wider, {"b": Objective("max", limit=0.1), "a": "min"})
    assert again.trials == stored.trials
    assert max(trial.params["x"] for trial in drive(again, objective, 6).trials) > 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "xyz"}, r"other data \(abc, now xyz\)"),
        ({"objectives": {"a": "min", "c": "max"}}, "its objectives are"),
        ({"objectives": {"a": "min", "b": "min"}}, "its objectives are"),
        ({"space": SPACE | {"x": Real(0, 1, step=0.5)}}, "parameter 'x' must be 0 plus a multiple of 0.5"),
        ({"space": SPACE | {"y": Real(0, 1)}}, "parameter 'y' is missing"),
        ({"space": {"x": Real(0, 1)}}, "parameter 'layers' is not in the space"),
        ({"space": SPACE | {"x": Real(0, 1, when={"layers": [None]})}}, "'x' was active"),
        ({"constraints": {"memory": (0, 1)}}, "'memory'"),
    ],
)
def test_an_incomparable_change_is_refused_by_name_and_harms_nothing(stored, path, change, message):
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"cannot use the journal.*{message}"):
        reopen(path, **change)
    assert path.read_bytes() == before
    assert reopen(path).trials == stored.trials


def test_a_cut_at_any_byte_loses_only_the_torn_line(stored, path, drive):
    whole = path.read_bytes()
    for cut in [0, 5, *range(40, len(whole), 211), len(whole) - 1]:
        path.write_bytes(whole[:cut])
        ended = whole[: whole.rfind(b"\n", 0, cut) + 1].count(b'"event": "end"')
        study = reopen(path, method="random")
        assert [trial for trial in study.trials if trial.state != "lost"] == stored.trials[:ended]
        assert drive(study, objective, 1).trials == reopen(path).trials


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"my notes", "not an mbmo journal"),
        (b"a,b\n1,2\n", "not an mbmo journal"),
        (b'{"format": "mbmo journal", "version": 99}\n', "format version 99"),
        (b'{"format": "mbmo journal", "version": 1}\n{"ev\n{}\n', "line 2 .* is damaged"),
        (b'{"format": "mbmo journal", "version": 1}\n{"event": "end"}\n', "damaged record"),
    ],
)
def test_another_file_is_refused_and_left_alone(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        reopen(tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content


def test_a_live_writer_is_named_and_a_killed_one_is_taken_over(path, eventually, is_gone):
    program = """
import os, sys, time, mbmo
study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"a": "min"}, storage=sys.argv[1])
done, running = study.ask(2)
study.tell(done, 1.0)
print(os.getpid(), flush=True)
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) as writer:
        try:
            pid = int(writer.stdout.readline())  # on Windows, `writer` may be only its launcher
            assert load(path).trials[0].values == {"a": 1.0}
            with pytest.raises(RunError, match=f"in use by process {pid} on"):
                Study({"x": Real(0, 1)}, {"a": "min"}, storage=path)
        finally:
            writer.kill()
    eventually(lambda: is_gone(pid))
    study = Study({"x": Real(0, 1)}, {"a": "min"}, storage=path)
    assert [trial.state for trial in study.trials] == ["ok", "lost"]
    assert study.ask()[0].params == study.trials[1].params


def test_a_study_that_has_fallen_behind_its_journal_cannot_write(stored, path, drive):
    newer = drive(reopen(path), objective, 1)
    with pytest.raises(RunError, match="another study has written"):
        stored.ask()
    assert reopen(path).trials == newer.trials


def test_a_result_that_the_disk_refuses_can_be_told_again(stored, path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (trial,) = stored.ask()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(RunError, match="No space left"):
            stored.tell(trial, {"a": 1, "b": 1})
    stored.tell(trial, {"a": 1, "b": 1})
    assert reopen(path).trials == stored.trials


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_forks_that_live_on_do_not_keep_the_lock(tmp_path):
    study = Study({"x": Real(0, 1)}, {"a": "min"}, storage=tmp_path / "run.jsonl")
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        for _ in range(3):
            for trial in study.ask(2):
                study.tell(trial, pool.submit(abs, trial.params["x"]).result())
    assert [trial.state for trial in load(tmp_path / "run.jsonl").trials] == ["ok"] * 6


def test_a_fork_that_outlives_its_driver_does_not_keep_the_lock(tmp_path):
    program = """if True:
        import os, sys, mbmo
        study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"a": "min"}, storage="run.jsonl")
        study.ask()
        if os.fork() == 0:
            print("forked", flush=True)
            sys.stdin.read()
        os._exit(0)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as driver:
        driver.stdout.readline()
        driver.wait()
        study = Study({"x": Real(0, 1)}, {"a": "min"}, storage=tmp_path / "run.jsonl")
    assert [trial.state for trial in study.trials] == ["lost"]
