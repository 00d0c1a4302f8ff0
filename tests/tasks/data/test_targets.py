import numpy as np
import pytest

from mbmo.errors import InputError
from mbmo.tasks.data import read_dataset

rng = np.random.default_rng(0)
LONG_TAIL = 1 / np.arange(1, 51)


def labelled(labels, name="y"):
    return [f"x\t{name}", *(f"{i % 7}\t{label}" for i, label in enumerate(labels))]


@pytest.mark.parametrize(
    ("name", "labels", "is_regression"),
    [
        ("quality", rng.binomial(5, 0.5, 1000) + 3, False),
        ("stars", rng.integers(1, 11, 1000) / 2, True),
        ("rating", rng.integers(76, 94, 250) / 10, True),
        ("product_class", rng.choice(50, 3000, p=LONG_TAIL / LONG_TAIL.sum()), False),
        ("y", rng.normal(size=50), True),
        ("age", rng.integers(18, 80, 1000), True),
        ("y", rng.poisson(6, 1000), True),
        ("y", rng.geometric(0.2, 1000) - 1, True),
        ("y", rng.lognormal(10, 1, 300).round(-3), True),
        ("n_visits", rng.poisson(2, 1000), True),
        ("price", rng.choice([99, 149, 199, 249, 299, 499], 1000), True),
    ],
)
def test_the_task_is_recognised(write, name, labels, is_regression):
    dataset = read_dataset(write(labelled(labels, name)), target=name)
    assert dataset.is_regression == is_regression
    assert dataset.labels.tolist() == labels.tolist()
    assert (
        f"recognised as {'regression' if is_regression else 'classification'}; --task" in dataset.describe()
    )


def test_the_task_can_be_given(write):
    grades, ages = write(labelled([1, 2, 6] * 10), "grades"), write(labelled([*range(20, 40)] * 3), "ages")
    regression = read_dataset(grades, ages, target="y", task="regression")
    assert "labels: from 1 to 6, with median 2" in regression.describe()
    assert regression.test.is_regression
    assert not read_dataset(ages, target="y", task="classification").is_regression


def test_a_unit_is_taken_off_quantities_and_left_on_classes(write):
    prices = read_dataset(write(labelled(f"${i}.50" for i in range(30))), target="y")
    assert (prices.is_regression, prices.labels[1]) == (True, 1.5)
    assert read_dataset(write(labelled(["4 stars", "5 stars"] * 15)), target="y").labels[1] == "5 stars"


@pytest.mark.parametrize(
    ("labels", "task", "message"),
    [
        ([*[0, 1] * 20, "yes"], None, "line 42, column 'y': 'yes' is not a number.*--task"),
        ([*np.arange(40) / 7, "unsold"], None, "line 42, column 'y': 'unsold' is not a number"),
        (["no", "yes"] * 20, "regression", "line 2, column 'y': 'no' is not a number"),
        (range(40), "classification", "40 distinct labels in 40 rows.*--task regression"),
        ([*range(26)] * 20, None, "26 different whole numbers.*--task classification or --task regression"),
        ([0, 1] * 20, "ranking", "one of 'classification', 'regression'"),
    ],
)
def test_labels_that_do_not_fit(write, labels, task, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(labelled(labels)), target="y", task=task)


def test_a_word_among_numbers_is_a_class_if_it_is_common_or_declared(write):
    assert len(set(read_dataset(write(labelled([1, 2, "more"] * 10)), target="y").labels)) == 3
    assert (
        len(set(read_dataset(write(labelled([*[0, 1] * 20, "x"])), target="y", categories=("y",)).labels))
        == 3
    )


def test_a_thousand_class_ids_are_too_many_classes(write):
    with pytest.raises(InputError, match="1,000 distinct labels"):
        read_dataset(write(labelled([*range(1000)] * 3, "class_id")), target="class_id")


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "EU", "AS"],
        ["3.1", "3.10", "3.2"],
        ["007", "7", "010"],
        ["1.0", "2.0"],
        ["-1", "1"],
        ["0.5", "1.5"],
        [str(2**53 + i) for i in (1, 2, 3)],
    ],
)
def test_classes_stay_as_they_are_written(write, labels):
    path = write(labelled(labels * 15))
    dataset = read_dataset(path, path, target="y")
    for each in dataset, dataset.test:
        assert list(map(str, each.labels.tolist())) == labels * 15


def test_a_far_value_that_repeats_is_a_marker_unless_that_is_overruled(write):
    path = write(labelled(np.where(np.arange(200) % 5, rng.uniform(0, 12, 200).round(1), -200)))
    dataset = read_dataset(path, path, target="y")
    assert len(dataset.labels) == len(dataset.test.labels) == 160 and dataset.labels.min() >= 0
    assert "-200 is likely to mean missing; missing = [] overrules that" in dataset.describe()
    assert len(read_dataset(path, schema={"columns": {"y": {"kind": "target", "missing": []}}}).labels) == 200


@pytest.mark.parametrize("usual", [rng.uniform(1000, 2000, 160), rng.normal(0, 70, 160).clip(-199)])
def test_a_zero_or_a_cap_is_no_marker(write, usual):
    labels = np.r_[usual, np.full(40, 0 if usual.min() > 0 else -200)]
    assert len(read_dataset(write(labelled(labels)), target="y").labels) == 200


@pytest.mark.parametrize(
    "copy", [lambda y: (100 * y).round(), lambda y: -np.log(y).round(2), lambda y: y // 20]
)
def test_a_monotone_copy_of_a_quantity_is_left_out(write, copy):
    y = rng.uniform(1, 100, 300).round(2)
    rows = zip(copy(y), y + rng.normal(size=300), y, strict=True)
    dataset = read_dataset(write(["copy,close,y", *(",".join(map(str, row)) for row in rows)]), target="y")
    assert list(dataset.features) == ["close"]
