"""The manual's examples run, each page as one program. One that needs PyTorch is a program of its own.

A block that starts with a comment such as `# train.py` is also a file, for the commands of its page.
"""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import joblib
import pandas as pd
import pytest

import mbmo

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SLURM_CONF = os.environ.get("MBMO_TEST_SLURM_CONF")


def programs():
    for page in MANUAL:
        examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
        if page.name == "frameworks.md":  # tests/frameworks has the others, which need a framework each
            del examples[1:]
        if plain := [example for example in examples if "import torch" not in example]:
            yield pytest.param("\n".join(plain), id=page.name)
        needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
        for example in examples:
            if example not in plain:
                yield pytest.param(example, id=f"{page.name}-torch", marks=needs_torch)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def set_up_example(page, folder):
    """Save the page's files, and return a command that runs its first shell block."""
    text = (ROOT / "docs" / page).read_text()
    for content, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", text, re.DOTALL):
        (folder / name).write_text(content)
    return ["bash", "-ec", re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1]]


@pytest.mark.parametrize("program", list(programs()))
def test_the_examples_run(program, tmp_path):
    (tmp_path / "examples.py").write_text(program)
    assert "Warning" not in run([sys.executable, "examples.py"], tmp_path).stderr


def test_the_commands_for_a_table_end_in_predictions(tmp_path):
    printed = run(set_up_example("tuning-a-table.md", tmp_path), tmp_path).stdout.splitlines()
    model, rows = joblib.load(tmp_path / "run/model.joblib"), pd.read_csv(tmp_path / "new-customers.csv")
    assert printed[-len(rows) :] == list(model.predict(rows))
    assert set(model.classes_) == {"yes", "no"}
    assert (tmp_path / "run/report.html").is_file()


def test_the_command_for_a_script_tunes_it(tmp_path):
    printed = run(set_up_example("scripts.md", tmp_path), tmp_path).stdout
    trials = mbmo.load(tmp_path / "run/journal.jsonl").trials
    assert [trial.state for trial in trials] == ["ok"] * 10
    assert "The best loss is from: python train.py --rate" in printed
    assert (tmp_path / "run/report.html").is_file()


def test_the_profile_for_a_cluster_is_valid(tmp_path):
    set_up_example("clusters.md", tmp_path)
    assert mbmo.Cluster(tmp_path / "slurm.toml").profile.scheduler == "slurm"


@pytest.mark.skipif(not SLURM_CONF, reason="MBMO_TEST_SLURM_CONF is not set")
def test_the_program_for_a_cluster_runs_in_jobs(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", SLURM_CONF)
    command = set_up_example("clusters.md", tmp_path)
    with (tmp_path / "slurm.toml").open("a") as profile:
        profile.write('interface = "lo"\n')
    run(command, tmp_path)
    trials = mbmo.load(tmp_path / "search.jsonl").trials
    assert [trial.state for trial in trials] == ["ok"] * 12
    assert all(trial.worker.startswith("tls://127.0.0.1:") for trial in trials)


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor
