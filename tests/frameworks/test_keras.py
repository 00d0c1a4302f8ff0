"""The callback for Keras."""

import pytest

import mbmo
from mbmo import frameworks

pytest.importorskip("torch")
keras = pytest.importorskip("keras")

pytestmark = pytest.mark.filterwarnings("ignore")


def network():
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input([4]),
            layers.Dense(8, "tanh"),
            layers.Dropout(0.3),
            layers.Dropout(0.1, seed=1),
            layers.Dense(2, "softmax"),
        ]
    )
    schedule = keras.optimizers.schedules.CosineDecay(0.05, 16)
    model.compile(keras.optimizers.Adam(schedule), "sparse_categorical_crossentropy")
    return model


def objective(rows, metric="val_loss", **options):
    def train(trial):
        keras.utils.set_random_seed(0)
        # Keras shuffles by the number of epochs since `fit` was called, which no checkpoint can restore.
        settings = (
            {"shuffle": False}
            | {"epochs": 4, "validation_data": rows[2:], "initial_epoch": trial.resume_step}
            | options
        )
        network().fit(
            *rows[:2],
            16,
            verbose=0,
            callbacks=[frameworks.KerasCallback(trial, {"loss": metric})],
            **settings,
        )

    return train


def test_a_resumed_training_ends_like_an_uninterrupted_one(training, rows):
    whole, paused = training(objective(rows), resumable=False), training(objective(rows))
    whole.run()
    for step in (1, 3, 4):
        paused.run(stop_at=step)
        assert paused.steps[-1] == step
    assert paused.steps == whole.steps == [1, 2, 3, 4]
    assert paused.losses == whole.losses


def test_each_validated_epoch_leads_to_the_weights_that_had_its_loss(training, rows):
    (run := training(objective(rows, lambda logs: 2 * logs["val_loss"], validation_freq=2))).run()
    assert run.steps == [2, 4]
    for step, loss in zip(run.steps, run.losses, strict=True):
        (model := network()).load_weights(frameworks.KerasCallback.checkpoint_of(run.entry(step)))
        assert 2 * model.evaluate(*rows[2:], verbose=0) == pytest.approx(loss)


def test_mistakes_name_their_remedy(training, rows):
    (run := training(objective(rows, initial_epoch=0))).run(stop_at=1)
    with pytest.raises(mbmo.InputError, match=r"initial_epoch=trial\.resume_step"):
        run.run()
    with pytest.raises(mbmo.InputError, match="no metric 'val_error', but only 'loss', 'val_loss'"):
        training(objective(rows, "val_error")).run()
    with pytest.raises(mbmo.InputError, match="no metric 'val_loss', but only 'loss'"):
        training(objective(rows, validation_data=None)).run()
