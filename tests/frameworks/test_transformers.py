"""The callback for the Trainer of Transformers."""

import pytest

import mbmo
from mbmo import frameworks

torch = pytest.importorskip("torch")
pytest.importorskip("accelerate")
transformers = pytest.importorskip("transformers")

pytestmark = pytest.mark.filterwarnings("ignore")
TEXTS = [{"input_ids": [n % 7, n % 5, n % 3], "labels": n % 2} for n in range(24)]
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}


def network():
    return transformers.BertForSequenceClassification(transformers.BertConfig(vocab_size=8, **SIZES))


def objective(metric="eval_loss", sets=TEXTS[16:], resumes=True, save=True, **options):
    def train(trial):
        transformers.set_seed(0)
        settings = {
            "output_dir": trial.folder,
            "eval_strategy": "epoch",
            "save_strategy": "no",
            "use_cpu": True,
        }
        settings |= {"per_device_train_batch_size": 4, "learning_rate": 0.02, "disable_tqdm": True}
        arguments = transformers.TrainingArguments(**settings | options)
        callback = frameworks.TransformersCallback(trial, {"loss": metric}, save=save)
        trainer = transformers.Trainer(network(), arguments, None, TEXTS[:16], sets, callbacks=[callback])
        trainer.train(resume_from_checkpoint=callback.checkpoint if resumes else None)
        trainer.evaluate()
        return trainer.state.global_step

    return train


@pytest.mark.parametrize(
    ("options", "batches"),
    [
        ({"num_train_epochs": 2.5, "eval_on_start": True}, [4, 8, 10]),
        ({"eval_strategy": "steps", "eval_steps": 3, "max_steps": 10}, [3, 6, 9, 10]),
    ],
)
def test_a_resumed_training_ends_like_an_uninterrupted_one(options, batches, training):
    whole, paused = training(objective(**options), resumable=False), training(objective(**options))
    whole.run()
    steps = [*range(1, len(batches) + 1)]
    assert [paused.run(stop_at=step) for step in steps] == batches
    assert paused.steps == whole.steps == steps
    assert paused.losses == whole.losses
    assert [path.name for path in (paused.folder / "0").iterdir()] == ["mbmo-checkpoints"]


def test_each_step_leads_to_its_weights_whatever_the_trainer_keeps_or_deletes(training):
    options = {"save_strategy": "epoch", "save_total_limit": 1, "load_best_model_at_end": True}
    (run := training(objective(**options))).run()
    assert len([*(run.folder / "0").glob("checkpoint-*")]) == 1
    batch = {name: torch.tensor([text[name] for text in TEXTS[16:]]) for name in TEXTS[0]}
    for step, loss in zip([1, 2, 3], run.losses, strict=True):
        checkpoint = frameworks.TransformersCallback.checkpoint_of(run.entry(step))
        model = transformers.AutoModelForSequenceClassification.from_pretrained(checkpoint)
        assert model(**batch).loss.item() == pytest.approx(loss)


@pytest.mark.parametrize("save", [False, True])
def test_several_evaluation_sets_make_one_report(save, training):
    sets = {"a": TEXTS[16:20], "b": TEXTS[20:]}
    run = training(
        objective(lambda logs: logs["eval_a_loss"] + logs["eval_b_loss"], sets, save=save), resumable=False
    )
    assert (run.run(stop_at=2), run.steps) == (8, [1, 2])
    assert any((run.folder / "0").iterdir()) == save


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"metric": "eval_f1"}, "no metric 'eval_f1', but only 'eval_loss'"),
        ({"metric": "eval_f1", "save": False}, "no metric 'eval_f1', but only 'eval_loss'"),
        ({"eval_strategy": "no"}, "set eval_strategy"),
        ({"output_dir": "shared"}, r"output_dir=trial\.folder"),
    ],
)
def test_mistakes_name_their_remedy(options, remedy, training):
    with pytest.raises(mbmo.InputError, match=remedy):
        training(objective(**options), resumable=False).run()


def test_a_training_that_does_not_resume_is_refused(training):
    (run := training(objective(resumes=False))).run(stop_at=1)
    with pytest.raises(mbmo.InputError, match=r"resume_from_checkpoint=callback\.checkpoint"):
        run.run()
