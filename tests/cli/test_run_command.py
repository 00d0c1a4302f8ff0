import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from mbmo import Real, Study, load

MANUAL = (Path(__file__).parents[2] / "docs/scripts.md").read_text()


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL):
        Path(name).write_text(text)


def mbmo(arguments):
    return subprocess.run(
        [sys.executable, "-m", "mbmo", *shlex.split(arguments)], capture_output=True, text=True
    )


def test_the_example_of_the_manual_and_on_from_there():
    command = re.search(r"^mbmo (run .*)", MANUAL, re.MULTILINE)[1]
    first = mbmo(command)
    assert first.returncode == 0, first.stderr
    assert re.search(r"trial +step +loss +seconds +parameters", first.stdout)

    front = json.loads(mbmo(command.replace("--budget 10", "--budget 12 --json")).stdout)["front"]
    table = pd.read_csv("run/front.csv")
    assert len(pd.read_csv("run/trials.csv")) == 12
    assert list(zip(table.number, table.step, strict=True)) == [(e["number"], e["step"]) for e in front]
    left = (1 - table.param_rate) ** table.step
    assert list(table.loss) == pytest.approx(list(left + (1 - left) * table.param_rate / 4))
    again = subprocess.run(front[0]["command"], shell=True, capture_output=True, text=True).stdout
    assert json.dumps({"step": front[0]["step"], "loss": front[0]["loss"]}) in again

    journal = Path("run/journal.jsonl").read_bytes()
    refused = mbmo(f"{command} --other")
    assert refused.returncode == 2 and "other command" in refused.stderr
    assert Path("run/journal.jsonl").read_bytes() == journal
    assert "is from mbmo run" in mbmo("fit run").stderr


def test_a_study_resumes_with_a_new_parameter(refusal):
    Path("study.toml").write_text("[objectives]\nsize = 'min'\n[space]\na = [1, 2]\n")
    Path("add.py").write_text("import sys; print('mbmo: {\"size\": %s}' % len(sys.argv), end='')")
    command = "run study.toml --out run --workers 1 --budget {} -- python add.py {{a}} {}"
    assert mbmo(command.format(2, "")).returncode == 0
    with Path("study.toml").open("a") as file:
        print("b = { type = 'categorical', choices = [[], [8, 4]], default = [] }", file=file)
    for budget in (3, 4):
        result = mbmo(command.format(budget, "--b {b...}"))
        assert result.returncode == 0, result.stderr
    assert [(trial.params["b"], trial.values["size"]) for trial in load("run").trials[2:]] == [
        ([8, 4], 5)
    ] * 2
    assert "other command" in refusal(command.format(5, "--c {b...}"))
    assert mbmo("report run --out page.html").returncode == 0
    assert "--b 8 4" in Path("page.html").read_text()


def test_a_mistyped_command_can_be_mended_and_values_stay_text():
    choices = ["$(touch made) 'a' \"b\"", [1, "c"]]
    Path("study.toml").write_text(f"[space]\nv = {json.dumps(choices)}\n[objectives]\nsize = 'min'")
    Path("echo.py").write_text(
        "import json, os, sys\n"
        "seen = {'got': sys.argv[1], 'gpu': os.environ['CUDA_VISIBLE_DEVICES']}\n"
        "seen['on'] = os.environ['OMP_NUM_THREADS']\n"
        "print('mbmo:', json.dumps({'size': len(sys.argv[1]), **seen}))"
    )
    failed = mbmo("run study.toml --out run -- python ecko.py {v}")
    assert failed.returncode == 1 and "can't open file" in failed.stderr
    mended = mbmo("run study.toml --out run --gpus 2,5 --threads 3 -- python echo.py {v}")
    assert mended.returncode == 0, mended.stderr
    seen = pd.DataFrame([trial.extras for trial in load("run/journal.jsonl").trials])
    assert set(seen.got) == {choices[0], '[1, "c"]'} and not Path("made").exists()
    assert set(seen.gpu) <= {"2", "5"} and set(seen.on) == {"3"}
    assert "ecko.py" in Path("run/no-results-1/journal.trials/0/output.log").read_text()

    assert mbmo("report run --out page.html").returncode == 0
    page = json.loads(re.search(r'"application/json">(.*)</script>', Path("page.html").read_text())[1])
    command = page["rows"][page["picked"]]["command"]
    assert shlex.split(command) == ["cd", str(Path.cwd()), "&&", "python", "echo.py", '[1, "c"]']


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("study.toml -- python {rate}", "give --out DIR"),
        ("study.toml --out run python train.py {rate} --workers 2", "put -- between"),
        ("other.toml --out run -- python {rate}", "cannot read the study file other.toml"),
        ("study.toml --out run -- python {rat}", "the command has {rat}"),
        ("study.toml --out run -- python train.py", "never gets the parameter 'rate'"),
        ("study.toml --out run -- pyton {rate}", "there is no program 'pyton'"),
        ("study.toml --out run -- 'python train.py {rate}'", "separate words"),
        ("study.toml --out run -- train.py {rate}", "put its interpreter before it"),
        ("study.toml --out run --patience 0 -- python {rate}", "--patience must be"),
        ("study.toml --out run --threads 0 -- python {rate}", "--threads must be"),
        ("study.toml --out run --gpus 0+,1 -- python {rate}", "--gpus must be"),
        ("study.toml --out run --gpus 0,, -- python {rate}", "--gpus must be"),
        ("study.toml --out run --gpus 0 --cluster c.toml -- python {rate}", "--gpus is for local workers"),
    ],
)
def test_bad_input_gets_one_line_and_no_work(arguments, message, refusal):
    assert message in refusal(f"run {arguments}")
    assert not Path("run").exists()


def test_a_baseline_rules_and_an_earlier_folder(refusal):
    earlier = Study({"rate": Real(0, 1)}, {"loss": "min"}, storage="old/journal.jsonl")
    earlier.add({"rate": 0.3}, -1.0)
    text = Path("study.toml").read_text().replace("high = 1,", "high = 1, default = 0.1,")
    Path("study.toml").write_text('allowed = ["0.09 < rate < 0.11"]\n' + text)
    command = (
        "run study.toml --budget 3 --workers 1 --out run --warm-start {} -- python train.py --rate {{rate}}"
    )
    assert "warm_start: cannot read the journal" in refusal(command.format("missing"))
    result = mbmo(command.format("old"))
    assert result.returncode == 0, result.stderr
    table = pd.read_csv("run/trials.csv")
    assert (list(table.baseline), table.param_rate[0]) == ([True, False, False], 0.1)
    assert table.param_rate.between(0.09, 0.11).all()
