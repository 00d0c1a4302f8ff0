"""The schema from tuning to predicting: saved, edited and carried by the model."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mbmo
from mbmo.cli import app

QUICK = "--solvers linear --budget 2 --workers 1 --no-remeasure --trial-timeout 600"


def command(arguments):
    return json.loads(CliRunner().invoke(app, [*arguments.split(), "--json"], catch_exceptions=False).stdout)


@pytest.fixture
def reviews(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    is_good = rng.random(300) < 0.5
    fillers = rng.choice(
        ["the", "parcel", "came", "on", "a", "rainy", "day", "with", "our", "post"], (300, 9)
    )
    table = {
        "review": [
            " ".join([*row, ["awful", "great"][int(good)]])
            for row, good in zip(fillers, is_good, strict=True)
        ],
        "weight": [f"{number:.1f} kg" for number in rng.uniform(1, 9, 300)],
        "grade": np.where(is_good, "3.10", "007"),
    }
    pd.DataFrame(table).to_csv("reviews.csv", index=False)
    return pd.DataFrame(table)


def test_a_model_goes_by_the_schema_that_it_was_tuned_with(reviews, refusal):
    command(f"tune reviews.csv --target grade --out run {QUICK}")
    saved = Path("run/columns.toml")
    saved.write_text(edited := saved.read_text().replace('"review" = "text"', '"review" = "ignored"'))
    command("fit run")
    assert np.mean(command("predict run/model.joblib reviews.csv")["predictions"] == reviews["grade"]) > 0.95

    reviews.assign(weight="1500 g").to_csv("grams.csv", index=False)
    assert "column 'weight': '1500 g' is not a number in 'kg'" in refusal(
        "predict run/model.joblib grams.csv"
    )
    assert "choose another --out" in refusal(
        f"tune reviews.csv --columns {saved.as_posix()} --out run {QUICK}"
    )
    command(f"tune reviews.csv --target grade --out run {QUICK} --budget 3")
    assert saved.read_text() == edited
    front = command(f"tune reviews.csv --columns {saved.as_posix()} --out other {QUICK}")["front"]
    assert front[0]["error"] > 0.3


def test_the_estimators_learn_from_a_data_frames_text(reviews):
    X, y = reviews.drop(columns="grade"), reviews["grade"]
    model = mbmo.ParetoClassifier(budget=2, solvers=["linear"], workers=1).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95
