"""What works without the extras, and what is said about the rest."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import joblib
import pandas as pd
import pytest
from typer.testing import CliRunner

import mbmo
from mbmo.cli import app
from mbmo.tasks.learners import named_learners
from mbmo_solvers.extras import MODULES, MissingExtraError, has_extra

HERE = Path(__file__).parent
HIDDEN = [module for module in MODULES.values() if module != "torch"]  # SciPy trips over a hidden torch
TUNE = "tune moons.csv --target side --workers 1"


def command(arguments):
    return json.loads(CliRunner().invoke(app, [*arguments.split(), "--json"], catch_exceptions=False).stdout)


def hide_extras(patch):
    for module in HIDDEN:
        patch.setitem(sys.modules, module, None)


@pytest.fixture
def without_extras(monkeypatch):
    hide_extras(monkeypatch)


@pytest.fixture(autouse=True)
def beside_a_stored_folder(tmp_path, monkeypatch):
    """Of its 26 trials, 0 and 16 are of libsvm."""
    shutil.copytree(HERE / "release-1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_the_extras_are_those_of_the_package():
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]
    assert {*project["optional-dependencies"]} == {*MODULES, "all"}


def test_every_public_name_loads_and_every_method_runs():
    program = f"""
import pydoc, sys
sys.modules.update(dict.fromkeys({HIDDEN}))
import mbmo, mbmo_solvers
from mbmo import *
from mbmo_solvers import *
assert "bench(" in pydoc.plaintext.document(mbmo)
assert "class LibSVM" in pydoc.plaintext.document(mbmo_solvers)
for method in mbmo.methods.METHODS:
    study = Study({{"x": Real(0, 1)}}, {{"a": "min", "b": "max"}}, method=method, initial_size=4, seed=0)
    for _ in range(6):
        (trial,) = study.ask()
        study.tell(trial, {{"a": trial.params["x"] ** 2, "b": trial.params["x"]}})
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def test_a_folder_called_libsvm_is_not_the_extra(tmp_path, monkeypatch):
    (tmp_path / "libsvm").mkdir()
    monkeypatch.delitem(sys.modules, "libsvm", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert not has_extra("libsvm")


def test_the_library_names_the_extra(without_extras, monkeypatch):
    from mbmo_solvers import LibSVM

    for name in ("OptunaSampler", "from_optuna"):  # which stay once another test has loaded them
        monkeypatch.delitem(vars(mbmo), name, raising=False)
    for extra, use in [
        ("libsvm", lambda: LibSVM().fit([[0], [1]], [0, 1])),
        ("pymoo", mbmo.NSGA2),
        ("optuna", lambda: mbmo.OptunaSampler),
        ("optuna", lambda: mbmo.from_optuna),
    ]:
        with pytest.raises(MissingExtraError, match=rf"the extra '{extra}'.*pip install \"\.\[{extra}\]\""):
            use()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{TUNE} --solvers svm,libsvm --out new", "the solver libsvm needs the extra 'libsvm'"),
        ("fit run --trial 0 --out new", "trial 0, of the solver libsvm, needs the extra 'libsvm'"),
        ("report run --out new.png", "needs the extra 'pictures'"),
        ("bench --out new", 'pip install ".[pymoo,pictures]"'),
    ],
)
def test_the_command_names_the_extra_before_any_work(without_extras, refusal, arguments, message):
    assert message in refusal(arguments)
    assert not list(Path().glob("new*"))


def test_svm_stands_for_those_that_are_there(without_extras):
    names = [learner.name for learner in named_learners(["svm"])]
    assert names == ["cells", "smo", "lasvm", "cvm", "bvm", "svmperf", "llsvm"]


def test_a_folder_with_libsvm_trials_is_carried_on_without_it(without_extras, caplog):
    before = mbmo.load("run/journal.jsonl")
    assert command("report run")["front"] == [trial.number for trial in before.front]
    command(f"{TUNE} --out run --budget 34 --solvers linear --no-remeasure")
    after = mbmo.load("run/journal.jsonl").trials
    assert [(t.params["solver"], t.values) for t in after[:26]] == [
        (t.params["solver"], t.values) for t in before.trials
    ]
    assert [trial.state for trial in after[26:] if trial.params["solver"] != "ensemble"] == ["ok"] * 4
    assert pd.read_csv("run/trials.csv")["solver"][0] == "libsvm"
    assert "the extra 'libsvm' is not installed" in caplog.text


@pytest.mark.needs("libsvm")
@pytest.mark.parametrize("method", ["ehvi", "parego"])
def test_a_folder_goes_back_and_forth_and_a_model_predicts_anywhere(monkeypatch, method):
    tune = f"{TUNE} --out new --method {method}"
    command(f"{tune} --budget 4 --solvers libsvm --no-remeasure")
    command("fit new --single")
    predictions = command("predict new/model.joblib moons.csv")
    journal = Path("new/journal.jsonl")
    first, number = (trials := mbmo.load(journal).trials)[0], len(trials)
    unfinished = {"event": "start", "number": number, "params": first.params, "time": 9}
    journal.write_text(f"{journal.read_text()}{json.dumps(unfinished)}\n")

    with monkeypatch.context() as patch:
        hide_extras(patch)
        assert type(joblib.load("new/model.joblib")[-1]).__name__ == "LibSVM"
        assert command("predict new/model.joblib moons.csv") == predictions
        command(f"{tune} --budget 14 --solvers linear")
    results = mbmo.load(journal)
    new = [trial for trial in results.trials[number + 1 :] if trial.number not in results.voided]
    assert {(trial.params["solver"], trial.state) for trial in new} == {("linear", "ok")}
    assert {trial.params["solver"] for trial in results.front} == {"linear"}

    command(f"{tune} --budget 16 --solvers libsvm,linear --no-remeasure")
    later = mbmo.load(journal)
    assert not any(trial.forbidden for trial in later.trials)
    retried = later.trials[number]
    assert (retried.params, retried.state) == (unfinished["params"], "ok")


def test_the_command_gives_the_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"mbmo {mbmo.__version__}\n"
