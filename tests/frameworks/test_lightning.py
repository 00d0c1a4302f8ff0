"""The callback for Lightning, on one device."""

import os

import pytest

import mbmo
from mbmo import frameworks

lightning = pytest.importorskip("lightning")
torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore")
QUIET = dict.fromkeys(
    ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
)


class Network(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.layers = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Dropout(0.3), nn.Linear(8, 2))

    def training_step(self, batch):
        return torch.nn.functional.cross_entropy(self.layers(batch[0]), batch[1])

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch))

    def configure_optimizers(self):
        optimizer, schedules = torch.optim.Adam(self.parameters(), 0.05), torch.optim.lr_scheduler
        plateau = schedules.ReduceLROnPlateau(optimizer, "max", factor=0.7, patience=0)
        on_plateau = {"scheduler": plateau, "monitor": "val_loss", "strict": False}
        return [optimizer], [
            {"scheduler": schedules.ExponentialLR(optimizer, 0.9), "interval": "step"},
            on_plateau,
        ]


def loaders(rows):
    data = torch.utils.data
    sets = (data.TensorDataset(*map(torch.tensor, part)) for part in (rows[:2], rows[2:]))
    return data.DataLoader(next(sets), 16, shuffle=True), data.DataLoader(next(sets), 32)


def objective(rows, metric="val_loss", resumes=True, **options):
    def train(trial):
        lightning.seed_everything(0, verbose=False)
        callback = frameworks.LightningCallback(trial, {"loss": metric})
        trainer = lightning.Trainer(**{"max_epochs": 4, "callbacks": [callback]} | QUIET | options)
        trainer.fit(model := Network(), *loaders(rows), ckpt_path=callback.checkpoint if resumes else None)
        trainer.validate(model, loaders(rows)[1], verbose=False)
        return trainer.global_step

    return train


@pytest.mark.parametrize("length", [{}, {"max_epochs": None, "max_steps": 16}])
def test_a_resumed_training_ends_like_an_uninterrupted_one(length, training, rows):
    whole, paused = training(objective(rows, **length), resumable=False), training(objective(rows, **length))
    whole.run()
    assert [paused.run(stop_at=step) for step in (1, 2, 3, 4)] == [4, 8, 12, 16]
    assert paused.steps == whole.steps == [1, 2, 3, 4]
    assert paused.losses == whole.losses


@pytest.mark.parametrize("resumable", [False, True])
@pytest.mark.parametrize(
    ("options", "steps", "batches"),
    [({"val_check_interval": 0.5}, range(1, 9), 2), ({"check_val_every_n_epoch": 2}, [2, 4], 4)],
)
def test_each_step_leads_to_the_weights_that_had_its_loss(options, steps, batches, resumable, training, rows):
    run = training(objective(rows, **options), resumable=resumable)
    for step in steps if resumable else steps[-2:-1]:
        assert run.run(stop_at=step) == step * batches
    assert run.steps == list(steps if resumable else steps[:-1])
    for step, loss in zip(run.steps, run.losses, strict=True):
        model = Network.load_from_checkpoint(
            frameworks.LightningCallback.checkpoint_of(run.entry(step))
        ).eval()
        assert model.training_step([*map(torch.tensor, rows[2:])]).item() == pytest.approx(loss)


def test_mistakes_name_their_remedy(training, rows):
    (run := training(objective(rows, resumes=False))).run(stop_at=1)
    with pytest.raises(mbmo.InputError, match=r"ckpt_path=callback\.checkpoint"):
        run.run()
    with pytest.raises(mbmo.InputError, match="no metric 'loss', but only 'val_loss'"):
        training(objective(rows, "loss")).run()
    with pytest.raises(mbmo.InputError, match="the training has none"):
        training(objective(rows, limit_val_batches=0)).run()


def test_the_environment_is_as_before_when_the_trial_ends(training, rows, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "2")  # Lightning would refuse it
    monkeypatch.setenv("MASTER_PORT", "1")
    monkeypatch.setenv("SLURM_JOB_NAME", "job")
    training(objective(rows)).run(stop_at=1)
    assert (os.environ["MASTER_PORT"], os.environ["SLURM_JOB_NAME"]) == ("1", "job")
