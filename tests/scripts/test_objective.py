"""Real programs under a real worker."""

import signal
import sys
from dataclasses import dataclass

import pytest

import mbmo
from mbmo.scripts import process
from mbmo.scripts.command import Command
from mbmo.scripts.objective import ScriptObjective
from mbmo.search import Proposal, Verdict

OBJECTIVES = {"loss": "min", "seconds": mbmo.Objective(cost=True)}
PRELUDE = """
import json, os, signal, subprocess, sys, time
def say(stream=sys.stdout, **values): print("mbmo:", json.dumps(values), file=stream)
"""


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass(frozen=True)
class Impatient:
    script: ScriptObjective

    def __call__(self, params, trial):
        process.MAX_STOP_SECONDS = 0.2 if params["program"].endswith("# deaf") else 600
        return self.script(params, trial)


class StopsAtThree(mbmo.Study):
    def should_stop(self, trial):
        return bool(trial.curve) and trial.curve.steps[-1] == 3


def trials_of(tmp_path, *programs, kind=mbmo.Study):
    programs = [PRELUDE + program for program in ("say(loss=9)", *programs)]
    study = kind({"program": programs}, OBJECTIVES, storage=tmp_path / "s.jsonl", max_steps=50)
    for program in programs:
        study.enqueue({"program": program})
    script = ScriptObjective(
        Command([sys.executable, "-c", "{program}"], study.space.parameters), study.goals, 50
    )
    return mbmo.run(study, Impatient(script), budget=len(programs), workers=1).trials[1:]


def test_results_and_logs(tmp_path, is_gone):
    final, both, flood, finishing, leaving = trials_of(
        tmp_path,
        "say(loss=1, seconds=5); "
        "say(sys.stderr, own=[os.environ[f'MBMO_TRIAL_{n}'] for n in ('NUMBER', 'FOLDER')])",
        "for step in range(1, 9): say(step=step, loss=1 / step); say(sys.stderr, step=step, loss=1 / step)",
        "os.write(1, b'\\xff' * 20_000_000); say(loss=2)",
        "say(step=50, loss=1); time.sleep(0.3); say(loss=0.5, saved=True)",
        "say(loss=1, pid=subprocess.Popen(['sleep', '600'], start_new_session=True).pid)",
    )
    assert final.values == {"loss": 1, "seconds": 5} and final.extras == {"own": ["1", str(final.folder)]}
    assert list(both.curve.steps) == list(range(1, 9)) and both.values["loss"] == 1 / 8
    assert (flood.folder / "output.log").read_bytes() == b"\xff" * 20_000_000 + b'mbmo: {"loss": 2}\n'
    assert 0 < flood.values["seconds"] <= flood.duration
    assert (finishing.values["loss"], finishing.extras, finishing.stopped) == (0.5, {"saved": True}, False)
    assert is_gone(leaving.extras["pid"])


def test_reports_may_leave_values_out_and_the_result_may_complete_them():
    programs = [
        PRELUDE
        + f"for step in range(1, 51): say(step=float(step), **({{'loss': 1 / step}} if step % 20 == 0 else {gap}))"
        "\nsay(latency=7)"
        for gap in ("{}", "{'loss': None}", "{'loss': float('nan')}")
    ]
    study = mbmo.Study({"program": programs}, {"loss": "min", "latency": "min"}, max_steps=50, min_steps=50)
    script = ScriptObjective(
        Command([sys.executable, "-c", "{program}"], study.space.parameters), study.goals, 50
    )
    for trial in mbmo.run(study, script, budget=3, workers=1).trials:
        assert (trial.values, trial.step, len(trial.curve)) == ({"loss": 1 / 40, "latency": 7}, 40, 50)


def test_a_failure_names_its_cause_and_shows_the_end_of_the_output(tmp_path):
    causes = {
        "say(loss=1); print('\\n'.join(map(str, range(99)))); sys.exit(3)": ["exit code 3", "97\n98"],
        "print('bar 1\\rbar 2')": ["no line such as", "ends:\nbar 2"],
        "pass": ["printed nothing"],
        "say(los=1)": ["has 'los', but lacks 'loss'"],
        "say(step=1, los=1, loss=None)": ["has 'los', but lacks 'loss'"],
        "say(loss=float('nan'))": ["not a finite number"],
        "print('mbmo: loss=1'); time.sleep(600)": ["`mbmo: loss=1` is malformed"],
        "say(step=2, loss=1); say(step=1, loss=1)": ["step 1 after step 2"],
        "os.kill(os.getpid(), 9)": ["signal 9"],
    }
    for trial, parts in zip(trials_of(tmp_path, *causes), causes.values(), strict=True):
        assert trial.state == "failed" and all(part in trial.message for part in parts), trial.message


def test_a_stopped_program_gets_sigterm_and_is_then_killed(tmp_path):
    def training(handler):
        steps = "for step in (1, 2, 3): say(step=step, loss=1 / step)"
        # Python runs the handler of a signal that comes just before a sleep only after it.
        return f"signal.signal(15, {handler})\n{steps}\nwhile True: time.sleep(0.05)"

    saving, deaf, endless = trials_of(
        tmp_path,
        training("lambda number, _: (os.write(2, b'mbmo: {\"got\": %d}\\n' % number), os._exit(1))"),
        training("signal.SIG_IGN") + "  # deaf",
        "say(step=51, loss=1); time.sleep(600)",
        kind=StopsAtThree,
    )
    assert [(trial.state, trial.step) for trial in (saving, deaf, endless)] == [
        ("ok", 3),
        ("ok", 3),
        ("ok", 51),
    ]
    assert saving.extras == {"got": signal.SIGTERM}


def test_a_program_that_is_ended_from_outside_runs_again(tmp_path):
    program = """
print("started")
while not os.path.getsize(os.environ["MBMO_TRIAL_FOLDER"] + "/output.log"): time.sleep(0.01)
os.kill(os.getpid(), 15) if os.environ["MBMO_TRIAL_NUMBER"] == "1" else say(loss=1)"""
    assert [trial.state for trial in trials_of(tmp_path, program)] == ["lost", "ok"]


def test_a_script_that_signals_its_own_group_as_it_ends_is_judged_by_its_output():
    result, report = """echo 'mbmo: {"loss": 1}'""", """echo 'mbmo: {"step": 1, "loss": 2}'"""
    programs = [
        f"trap 'kill 0' EXIT; {body}" for body in (result, f"sleep 0.2; {report}", "sleep 0.2; exit 3")
    ]
    study = mbmo.Study({"program": programs}, OBJECTIVES, initial=[{"program": each} for each in programs])
    script = ScriptObjective(Command(["bash", "-c", "{program}"], study.space.parameters), study.goals, None)
    trials = mbmo.run(study, script, budget=3, workers=1).trials
    assert [(trial.state, trial.values.get("loss")) for trial in trials] == [
        ("ok", 1),
        ("ok", 2),
        ("failed", None),
    ]


def test_a_paused_program_carries_on_from_its_checkpoint(tmp_path):
    class PausesAtThree:
        def propose(self, view, n, budgets, rng):
            paused = [trial for trial in view.trials if trial.state == "paused"]
            return [Proposal(paused[0] if paused else {"x": len(view.trials)})]

        def judge(self, view, trial, budgets):
            return Verdict.PAUSE if trial.curve.steps[-1] == 3 else Verdict.GO_ON

    program = """
start = int(sys.argv[1])
assert os.environ["MBMO_RESUME_STEP"] == sys.argv[1]
os.chdir(os.environ["MBMO_TRIAL_FOLDER"])
loss = float(open(str(start)).read()) if start else 64
for step in range(start + 1, 7):
    with open(str(step), "w") as checkpoint: print(loss := loss / 2, file=checkpoint)
    say(step=step, loss=loss, start=start)
    while step == 3: time.sleep(0.05)"""
    options = {
        "storage": tmp_path / "s.jsonl",
        "max_steps": 6,
        "resumable": True,
        "strategy": PausesAtThree(),
    }
    study = mbmo.Study({"x": range(5)}, OBJECTIVES, **options)
    command = Command(
        [sys.executable, "-c", PRELUDE + program, "{trial.resume_step}"], study.space.parameters
    )
    first, *_ = mbmo.run(study, ScriptObjective(command, study.goals, 6), budget=2, workers=1).trials
    losses, seconds = first.curve.table(["loss", "seconds"]).T
    assert (first.state, first.extras["start"], list(losses)) == ("ok", 3, [32, 16, 8, 4, 2, 1])
    assert list(seconds) == sorted(seconds)
