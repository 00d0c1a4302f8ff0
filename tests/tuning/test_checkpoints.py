"""Which checkpoints `prune_checkpoints` keeps."""

import numpy as np
import pytest

import mbmo
from mbmo.tuning.checkpoints import ALL_STEPS, CHECKPOINTS, CheckpointPruner

SPACE, LOSS = {"x": mbmo.Real(0, 1)}, {"loss": "min"}
BOTH = LOSS | {"seconds": mbmo.Objective(cost=True)}


def save(trial, step):
    (folder := trial.folder / CHECKPOINTS / str(step)).mkdir(parents=True)
    (folder / "weights").touch()


def kept(trial):
    return sorted(path.name for path in (trial.folder / CHECKPOINTS).glob("*"))


def train(study, losses):
    (trial,) = study.ask()
    for step, loss in enumerate(losses, 1):
        save(trial, step)
        study.report(trial, step, {"loss": loss}, seconds=step)
    return trial


@pytest.fixture
def new_study(tmp_path):
    return lambda objectives: mbmo.Study(
        SPACE, objectives, method="random", seed=0, storage=tmp_path / "s.jsonl"
    )


def test_only_a_finished_trial_rules_a_checkpoint_out(new_study):
    study = new_study(BOTH)
    study.tell(first := train(study, [5, 4, 3, 3.5]))
    running, pruner = train(study, [6, 2, 1, 7, 8]), CheckpointPruner(study)
    save(running, 6)  # and not yet reported
    pruner.prune()
    assert (kept(first), kept(running)) == (["1", "2", "3"], ["2", "3", "5", "6"])
    study.tell(running)
    pruner.prune()
    assert (kept(first), kept(running)) == (["1"], ["2", "3"])


@pytest.mark.parametrize(
    ("objectives", "returned"), [(LOSS, 2), (LOSS | {"size": "min"}, {"loss": 2, "size": 1})]
)
def test_restored_best_weights_keep_their_checkpoint(objectives, returned, new_study):
    study = new_study(objectives)
    study.tell(train(study, [9]), {"loss": 9, "size": 9})
    trial, pruner = train(study, [3, 2, 4, 5]), CheckpointPruner(study)
    pruner.prune()
    assert kept(trial) == ["2", "4"]
    study.tell(trial, returned)
    pruner.prune()
    assert [kept(trial) for trial in study.trials] == [[], ["2"]]


def test_no_entry_of_the_front_ever_lacks_its_checkpoint(new_study, rng):
    study = new_study(BOTH)
    pruner, running = CheckpointPruner(study), {trial.number: 0 for trial in study.ask(3)}
    for _ in range(300):
        trial = study.trials[rng.choice(list(running))]
        step = running[trial.number] = running[trial.number] + 1
        save(trial, step)
        study.report(trial, step, trial.params["x"] + 1 / step + rng.normal(0, 0.2), seconds=step)
        if rng.random() < 0.1:
            study.record(trial, mbmo.Outcome(mbmo.State(rng.choice(["ok", "failed", "lost"]))))
            del running[trial.number]
            running[study.ask()[0].number] = 0
        pruner.prune()
        assert all(str(entry.step) in kept(entry) for entry in study.front)
    for number in running:
        study.fail(number)
    pruner.prune()
    assert not any(kept(trial) for trial in study.trials if trial.state == "failed")


@pytest.mark.parametrize("prunes", [False, True])
def test_a_run_deletes_nothing_but_what_callbacks_have_saved(prunes, tmp_path):
    def boost(params, trial):
        save(trial, ALL_STEPS)
        save(trial, "notes")
        (trial.folder / "1").mkdir()
        trial.report(1, params["x"])

    options = {"storage": tmp_path / "s.jsonl", "workers": mbmo.InDriver(), "prune_checkpoints": prunes}
    study = mbmo.tune(boost, SPACE, LOSS, budget=3, **options)
    has_model = [ALL_STEPS in kept(trial) for trial in study.trials]
    assert has_model == list((np.arange(3) == study.best.number) | (not prunes))
    assert all("notes" in kept(trial) and (trial.folder / "1").is_dir() for trial in study.trials)
