"""Fine-tune a small text model for its error against its latency after export, with mbmo and with Optuna.

    python -m experiments.learning_curves.fine_tuning

The task is to tell an app's category from its name, in Lavanya Gupta's table of the Google Play Store. Both tuners
run in this process on one thread, and all clocks count its CPU time.
Runs that are on file are skipped.
"""

import argparse
import io
import tempfile
import time
import warnings
from pathlib import Path

import moocore
import numpy as np
import onnxruntime
import optuna
import pandas as pd
import torch
import transformers

import mbmo
from experiments.data import data_file
from experiments.store import RunStore
from mbmo.frameworks import TransformersCallback

RESULTS = Path(__file__).parent / "results/fine_tuning.jsonl"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CATEGORIES = ["GAME", "TOOLS", "BUSINESS", "MEDICAL", "FINANCE", "SPORTS", "PHOTOGRAPHY", "PERSONALIZATION"]
TRAINING_ROWS, VALIDATION_ROWS, EPOCHS = 192, 240, 4
HEAD_GAIN = 10  # so that the new head learns within a few dozen updates
SPACE = {
    "rate": mbmo.Real(1e-5, 3e-3, log=True),
    "layers": mbmo.Integer(1, 6, log=True),
    "tokens": mbmo.Integer(3, 12),
    "batch": mbmo.Integer(16, 64, log=True),
}
OBJECTIVES = {"error": "min", "milliseconds": mbmo.Objective(log=True)}
WORST = {"error": 1 - 1 / len(CATEGORIES), "milliseconds": 10.0}  # guessing, and slower than the whole model


class Classifier(torch.nn.Module):
    """The model's first layers, and a linear head on the mean of the tokens, which is how it was pretrained."""

    def __init__(self, layers):
        super().__init__()
        options = {"num_hidden_layers": layers, "attn_implementation": "eager", "add_pooling_layer": False}
        self.encoder = transformers.AutoModel.from_pretrained(MODEL, **options)
        self.encoder.embeddings.requires_grad_(False)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(CATEGORIES), bias=False)
        torch.nn.init.zeros_(self.head.weight)

    def forward(self, input_ids, attention_mask, labels=None):
        tokens, mask = self.encoder(input_ids, attention_mask)[0], attention_mask[..., None]
        logits = HEAD_GAIN * self.head((tokens * mask).sum(1) / mask.sum(1))
        return logits if labels is None else (torch.nn.functional.cross_entropy(logits, labels), logits)


class FineTuning:
    def __init__(self, table):
        apps = pd.read_csv(table, encoding_errors="replace").drop_duplicates("App")
        apps = apps[apps["Category"].isin(CATEGORIES)].groupby("Category")
        self.apps = apps.sample((TRAINING_ROWS + VALIDATION_ROWS) // len(CATEGORIES), random_state=0)
        self.apps = self.apps.sample(frac=1, random_state=0)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)

    def train(self, params, folder, callbacks=()):
        """The model, and its error after the last epoch that it was given."""
        options = {"padding": "max_length", "truncation": True, "max_length": params["tokens"]}
        encoded = self.tokenizer(list(self.apps["App"]), **options)
        labels = map(CATEGORIES.index, self.apps["Category"])
        rows = [
            {"input_ids": ids, "attention_mask": mask, "labels": label}
            for ids, mask, label in zip(encoded["input_ids"], encoded["attention_mask"], labels, strict=True)
        ]
        transformers.set_seed(0)
        model = Classifier(params["layers"])
        arguments = transformers.TrainingArguments(
            folder,
            num_train_epochs=EPOCHS,
            learning_rate=params["rate"],
            per_device_train_batch_size=params["batch"],
            per_device_eval_batch_size=VALIDATION_ROWS,
            eval_strategy="epoch",
            save_strategy="no",
            save_only_model=True,
            use_cpu=True,
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            model,
            arguments,
            train_dataset=rows[:TRAINING_ROWS],
            eval_dataset=rows[TRAINING_ROWS:],
            compute_metrics=lambda found: {"error": np.mean(found.predictions.argmax(1) != found.label_ids)},
            callbacks=list(callbacks),
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        return model, [log["eval_error"] for log in trainer.state.log_history if "eval_error" in log][-1]


def milliseconds(model, tokens):
    """For one name in ONNX Runtime: the least of 20 runs."""
    example, file = torch.ones(1, tokens, dtype=torch.long), io.BytesIO()
    torch.onnx.export(model.eval(), (example, example), file, input_names=["ids", "mask"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, times = onnxruntime.InferenceSession(file.getvalue(), options), []
    for _ in range(20):
        began = time.process_time()
        session.run(None, dict.fromkeys(["ids", "mask"], example.numpy()))
        times.append(time.process_time() - began)
    return 1000 * min(times)


def with_mbmo(task, seconds, seed, folder):
    def objective(params, trial):
        model, _ = task.train(params, trial.folder, [TransformersCallback(trial, {"error": "eval_error"})])
        return {"milliseconds": milliseconds(model, params["tokens"])}

    options = {"storage": folder / "study.jsonl", "workers": mbmo.InDriver(), "prune_checkpoints": True}
    study = mbmo.tune(
        objective, SPACE, OBJECTIVES, max_steps=EPOCHS, time_budget=seconds, seed=seed, **options
    )
    assert all(TransformersCallback.checkpoint_of(entry).is_dir() for entry in study.front)
    return [
        t.params | t.values | {"epochs": t.step} for t in study.trials if t.values and t.finished <= seconds
    ]


def with_optuna(task, seconds, seed, folder):
    """Its default sampler. Optuna cannot prune a study with two objectives."""

    def objective(trial):
        params = {
            name: (trial.suggest_float if name == "rate" else trial.suggest_int)(
                name, p.low, p.high, log=p.log
            )
            for name, p in SPACE.items()
        }
        model, error = task.train(params, folder)
        values = {"error": error, "milliseconds": milliseconds(model, params["tokens"])}
        if time.process_time() <= deadline:
            results.append(params | values | {"epochs": EPOCHS})
        else:
            trial.study.stop()
        return list(values.values())

    results, deadline = [], time.process_time() + seconds
    sampler = optuna.samplers.TPESampler(seed=seed)
    optuna.create_study(directions=["minimize"] * 2, sampler=sampler).optimize(objective)
    return results


def summary(run, runs):
    """A busy machine slows even the CPU's clock, so each size of model gets its least latency in any run."""
    sizes = ["layers", "tokens"]
    least = (
        pd.DataFrame([trial for each in runs for trial in each["trials"]])
        .groupby(sizes)["milliseconds"]
        .min()
    )
    points = np.array([[t["error"], np.log10(least[t["layers"], t["tokens"]])] for t in run["trials"]])
    volume = moocore.hypervolume(points, ref=[WORST["error"], np.log10(WORST["milliseconds"])])
    front = points[moocore.is_nondominated(points)]
    shown = ", ".join(f"{error:.1%} in {10**ms:.2f} ms" for error, ms in sorted(front.tolist()))
    stopped = sum(trial["epochs"] < EPOCHS for trial in run["trials"])
    return f"{run['tuner']} {run['seed']}: {len(points)} trials ({stopped} stopped), volume {volume:.3f}: {shown}"


def main():
    tuners = {"optuna": with_optuna, "mbmo": with_mbmo}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--seconds", type=float, default=75)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tuners", nargs="+", choices=tuners, default=list(tuners))
    given = parser.parse_args()

    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    torch.set_num_threads(1)
    task = FineTuning(data_file("untidy/play-store.csv.xz"))
    store = RunStore(given.results)
    with tempfile.TemporaryDirectory() as folder:  # the first call loads much, for both tuners
        milliseconds(task.train({"rate": 1e-4, "layers": 1, "tokens": 3, "batch": 64}, folder)[0], 3)
    time.monotonic = time.process_time  # the clock of mbmo's time budget
    for seed in given.seeds:
        for tuner in given.tuners:
            if not store.runs(tuner=tuner, seed=seed):
                with tempfile.TemporaryDirectory() as folder:
                    trials = tuners[tuner](task, given.seconds, seed, Path(folder))
                store.add({"tuner": tuner, "seed": seed, "trials": trials})
    runs = store.runs()
    print(*(summary(run, runs) for run in runs), sep="\n")


if __name__ == "__main__":
    main()
