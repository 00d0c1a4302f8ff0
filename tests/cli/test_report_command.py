import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import mbmo
from mbmo.cli import app


@pytest.fixture(autouse=True)
def journals(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, loss in (("a", 1), ("b", 2)):
        Path(folder).mkdir()
        mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"}, storage=f"{folder}/run.jsonl").add({"x": 0}, loss)


def content(page):
    return json.loads(Path(page).read_text().split('type="application/json">')[1].split("</script>")[0])


def test_several_studies_are_named_by_what_tells_them_apart():
    run = CliRunner().invoke(app, ["report", "a/run.jsonl", "b/run.jsonl", "--json"])
    assert json.loads(run.stdout)["studies"] == {
        name: {"trials": 1, "front": [0], "importances": {"loss": {"x": None}}} for name in ("a/run", "b/run")
    }
    assert content("comparison.html")["choice"] == "Trial 0 of a/run is the best."


def test_json_has_the_importances_of_the_study():
    study = mbmo.Study(dict.fromkeys("xy", mbmo.Real(0, 1)), {"loss": "min"}, storage="long.jsonl", seed=0)
    for trial in study.ask(20):
        study.tell(trial, 2 * trial.params["x"] + trial.params["y"])
    found = json.loads(CliRunner().invoke(app, ["report", "long.jsonl", "--json"]).stdout)["importances"]
    assert found == study.importances().to_dict()
    assert found["loss"] == pytest.approx({"x": 0.8, "y": 0.2}, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["a/run.jsonl"], "given twice"), (["--watch", "--out", "a.png"], "for --watch")]
)
def test_mistakes_are_named(arguments, cause):
    assert cause in str(CliRunner().invoke(app, ["report", "a/run.jsonl", *arguments]).exception)


def test_watching_ends_with_an_ordinary_page(monkeypatch):
    pauses = []

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) > 1:
            raise KeyboardInterrupt
        mbmo.Study({"x": mbmo.Real(0, 1)}, {"loss": "min"}, storage="a/run.jsonl").add({"x": 1}, 0)

    monkeypatch.setattr("mbmo.report.watching.sleep", pause)
    assert CliRunner().invoke(app, ["report", "a/run.jsonl", "--watch"]).exit_code == 0
    assert len(content("a/run.html")["rows"]) == 2 and not Path("a/run.html.updates").exists()


def test_the_command_of_a_script_works_from_any_directory():
    Path("study.toml").write_text(
        '[space]\nx = {type = "real", low = 0, high = 1}\n[objectives]\nloss = "min"'
    )
    Path("train.py").write_text("import sys; print('mbmo: {\"loss\": %s}' % sys.argv[1])")
    options = ["--budget", "2", "--workers", "1", "--out", "run"]
    words = ["run", "study.toml", *options, "--", sys.executable, "train.py", "{x}"]
    subprocess.run([sys.executable, "-m", "mbmo", *words], check=True)
    row = content("run/report.html")["rows"][0]
    again = subprocess.run(row["command"], shell=True, cwd="b", capture_output=True, text=True)
    assert json.loads(again.stdout.removeprefix("mbmo:")) == {"loss": row["v0"]}
