"""Which split is chosen."""

import numpy as np
import pandas as pd
import pytest

from mbmo.tasks.data import memory_dataset, read_dataset

N = 1500
DAYS = pd.date_range("2020-01-01", periods=N)


def schema_of(y, **columns):
    return memory_dataset(pd.DataFrame(columns), y).layout


@pytest.mark.parametrize("name", ["patient_id", "Subject", "mouse_id", "who"])
def test_a_subject_is_the_group(rng, name):
    who = rng.permutation(N) % 100
    x = rng.normal(size=100)[who] + rng.normal(0, 0.1, N)
    schema = schema_of(rng.integers(2, size=100)[who], x=x, **{name: [f"m{i}" for i in who]})
    assert (schema.groups, schema.fields[name].kind) == (name, "group")


@pytest.mark.parametrize("name", ["shop_id", "town"])
def test_a_category_that_only_shifts_the_target_is_a_feature(rng, name):
    who = rng.integers(100, size=N)
    y = rng.normal(size=100)[who] + rng.normal(size=N)
    schema = schema_of(y, x=rng.normal(size=N), **{name: [f"s{i}" for i in who]})
    assert (schema.groups, schema.fields[name].kind) == (None, "category")


def test_the_household_is_the_group_and_not_its_members(rng):
    schema = schema_of(
        rng.normal(size=N), person_id=np.arange(N) // 3, household=np.arange(N) // 6, x=rng.random(N)
    )
    assert schema.groups == "household" and schema.fields["person_id"].kind == "identifier"


@pytest.mark.parametrize(
    ("effect", "is_by_time"),
    [
        (lambda rng: rng.normal(size=N).cumsum(), True),
        (lambda rng: np.linspace(0, 3, N), True),
        (lambda rng: 3.0 * (DAYS.day_of_week > 4), False),
        (lambda rng: 0, False),
    ],
    ids=["random walk", "trend", "weekends", "none"],
)
@pytest.mark.parametrize("is_regression", [True, False])
def test_later_rows_are_the_test_if_neighbours_share_their_errors(rng, effect, is_by_time, is_regression):
    x = rng.normal(size=N)
    y = x + effect(rng) + rng.normal(size=N)
    y = y if is_regression else (y > np.median(y)).astype(int)
    order = y.argsort()  # a file that is sorted by its target
    assert schema_of(y[order], day=DAYS[order], x=x[order]).time == ("day" if is_by_time else None)


def test_a_count_of_days_is_a_time_but_a_temperature_or_a_birthday_is_not(rng):
    y, x = rng.normal(size=N).cumsum(), rng.normal(size=N)
    assert schema_of(y, day=np.arange(N), x=x).time == "day"
    for columns in {"temperature": np.arange(N)}, {"date_of_birth": DAYS}:
        schema = schema_of(y, x=x, **columns)
        assert schema.time is None and schema.named("number", "date") == ["x", *columns]


def test_subjects_that_all_begin_at_once_are_not_split_by_time(rng):
    y = np.tile(rng.normal(size=50).cumsum(), 30) + rng.normal(size=N)
    schema = schema_of(y, day=np.tile(DAYS[:50], 30), patient=np.arange(N) // 50)
    assert (schema.groups, schema.time) == ("patient", None)


@pytest.mark.parametrize("is_later", [True, False])
def test_validation_follows_a_test_file(tmp_path, rng, is_later):
    table = pd.DataFrame({"day": DAYS, "y": rng.normal(size=N).cumsum()})
    table = table if is_later else table.sample(frac=1, random_state=0)
    table[:1000].to_csv(tmp_path / "data", index=False)
    table[1000:].to_csv(tmp_path / "test", index=False)
    assert (read_dataset(tmp_path / "data", tmp_path / "test", target="y").times is not None) == is_later


def test_a_subject_that_is_dropped_still_keeps_its_rows_together(tmp_path, rng):
    table = pd.DataFrame({"patient_id": np.arange(N) // 15, "x": rng.random(N), "y": rng.random(N)})
    table.to_csv(tmp_path / "data", index=False)
    assert len(set(read_dataset(tmp_path / "data", target="y", drop=("patient_id",)).groups)) == 100


@pytest.mark.parametrize("name", ["temperature", "year"])
def test_an_evenly_spaced_cause_is_a_feature(rng, name):
    x = np.arange(200)
    assert (
        schema_of(4 * x + rng.normal(0, 3, 200), **{name: x}, z=rng.random(200)).fields[name].kind == "number"
    )
    assert schema_of(4.5 * x, **{name: x}).fields[name].kind == "number"
