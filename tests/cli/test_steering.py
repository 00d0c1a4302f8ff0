"""`mbmo enqueue` and `mbmo stop`."""

import subprocess
import sys

import pytest

import mbmo
from mbmo.cli import steering
from mbmo.tuning.steering import ASKED_TO_STOP

SPACE = {"rate": mbmo.Real(1e-4, 1, log=True), "layers": mbmo.Integer(1, 5), "shape": [(1, 2), (3, 4)]}


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setattr(steering, "ANSWER_SECONDS", 0)
    monkeypatch.setattr("mbmo.tuning.steering.LOOK_SECONDS", 0)
    tune(tmp_path / "journal.jsonl", budget=1)
    return tmp_path / "journal.jsonl"


def tune(journal, objective=lambda params: params["rate"], workers=None, **options):
    options |= {"method": "random", "storage": journal, "workers": workers or mbmo.InDriver(), "seed": 0}
    return mbmo.tune(objective, SPACE, {"loss": "min"}, **options)


def test_another_process_steers_a_run_whose_trial_then_finishes(journal):
    def train(params, trial):
        def command(*arguments):
            program = (
                "import mbmo.cli.steering as s; s.ANSWER_SECONDS = 120; from mbmo.cli import main; main()"
            )
            done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
            return done.stdout + done.stderr

        if trial.number == 2:
            return {"loss": 1, "said": [command("stop", journal)]}
        said = [command("enqueue", journal.parent, f'{{"rate": 0.25, "layers": {n}}}') for n in (5, 2)]
        return {"loss": 1, "said": said}

    study = tune(journal, train, workers=1, allowed=lambda params: params["layers"] < 5, budget=50)
    assert (study.stop_reason, [trial.state for trial in study.trials]) == (ASKED_TO_STOP, ["ok"] * 3)
    assert study.trials[2].params == {"rate": 0.25, "layers": 2, "shape": (1, 2)}
    refused, enqueued, stopped = study.trials[1].extras["said"] + study.trials[2].extras["said"]
    assert refused.startswith("error: cannot enqueue") and enqueued.startswith("Enqueued {'rate': 0.25")
    assert stopped.startswith("The run starts no more trials")
    assert not any((study.trials_folder / "requests").iterdir())


def test_a_later_run_takes_the_configurations_in_order_and_ignores_the_stop(journal, capsys):
    before = journal.read_bytes()
    steering.enqueue(journal, '{"shape": [3, 4]}')
    steering.stop(journal)
    steering.enqueue(journal, '{"layers": 1}')
    assert (capsys.readouterr().out.count("No run has answered"), journal.read_bytes()) == (3, before)
    study = tune(journal, budget=4)
    assert study.evaluations == 4
    assert [(t.params["layers"], t.params["shape"]) for t in study.trials[1:3]] == [(3, (3, 4)), (1, (1, 2))]


def test_a_damaged_request_does_not_end_the_run(journal, caplog):
    (requests := journal.with_suffix(".trials") / "requests").mkdir(parents=True)
    for name, content in enumerate([b"", b"\xff", b"3", b'{"rate": 7}']):
        (requests / f"{name}.enqueue").write_bytes(content)
    assert tune(journal, budget=2).evaluations == 2
    assert caplog.text.count("is refused") == 4


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("rate=0.1", "must be a JSON object"),
        ("[1]", "must be a JSON object"),
        ('{"rate": 7}', "parameter 'rate' must be"),
        ('{"shape": 7}', "shape"),
        ('{"rat": 0.1}', "parameter 'rat' is not in the space"),
    ],
)
def test_a_wrong_configuration_is_refused_at_once(given, complaint, journal, refusal):
    assert complaint in refusal(f"enqueue {journal} '{given}'")


def test_a_folder_without_a_study_is_refused(tmp_path, refusal):
    assert "is not a folder of results" in refusal(f"stop {tmp_path}")
    assert not any(tmp_path.iterdir())
