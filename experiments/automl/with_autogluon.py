"""AutoGluon with one of its presets, on one thread: prints its predictions for a test file, one to a line.

python experiments/automl/with_autogluon.py TRAINING TEST TASK SECONDS SEED PRESET

The last line has the CPU seconds that they took. The presets `medium` and `best` have no pretrained models.
"""

import sys
import time
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory

import pandas as pd
from autogluon.tabular import TabularPredictor

training, test, task, seconds, seed, preset = sys.argv[1:]
table, test_X = pd.read_csv(training), pd.read_csv(test).drop(columns="target")
if task != "regression":
    task = "binary" if table["target"].nunique() == 2 else "multiclass"
metric = "rmse" if task == "regression" else "accuracy"
with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
    predictor = TabularPredictor("target", task, metric, folder, learner_kwargs={"random_state": int(seed)})
    predictor.fit(table, time_limit=float(seconds), presets=f"{preset}_quality", num_cpus=1)
    predictor.persist()  # so that reading the models from disk is not timed
    predictor.predict(test_X[:10])
    began = time.process_time()
    predicted = predictor.predict(test_X)
    predict_seconds = time.process_time() - began
print(*predicted, predict_seconds, sep="\n")
