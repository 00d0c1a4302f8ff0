import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn import metrics

from mbmo import InputError
from mbmo.tasks.data import Dataset
from mbmo.tasks.metrics import METRICS, named_metric
from mbmo.tasks.problems import problem_of
from mbmo.tasks.scorers import as_metric


def second(p):
    return p[:, 1] if p.shape[1] == 2 else p


ORACLES = {
    "error": lambda y, p, **w: metrics.zero_one_loss(y, p.argmax(axis=1), **w),
    "balanced_error": lambda y, p, **w: 1 - metrics.balanced_accuracy_score(y, p.argmax(axis=1), **w),
    "f1": lambda y, p, **w: metrics.f1_score(
        y, p.argmax(axis=1), average="binary" if p.shape[1] == 2 else "macro", **w
    ),
    "log_loss": metrics.log_loss,
    "auc": lambda y, p, **w: metrics.roc_auc_score(y, second(p), multi_class="ovr", **w),
    "average_precision": lambda y, p, **w: metrics.average_precision_score(y, second(p), **w),
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
}
REGRESSION = ("rmse", "mae", "r2")


def sample(name, classes, rng):
    """Outputs with ties, and their labels."""
    if name in REGRESSION:
        y = np.linspace(-2, 2, 400)
        return y + 0.3 * rng.normal(size=400), y
    y = np.repeat([0, 1, 2][:classes], [300, 100, 80][:classes])
    return softmax((np.eye(classes)[y] + rng.normal(size=(len(y), classes))).round(1), axis=1).round(12), y


def metric_for(name, y):
    dataset = Dataset("rows", np.arange(len(y))[:, None], y, is_regression=name in REGRESSION)
    return problem_of(dataset, seed=0).metric(name)


def rare_positives(rng, rows, distance):
    """Calibrated probabilities for a class of one row in ten."""
    y = (np.arange(rows) % 10 == 0).astype(int)
    p = expit(distance * (rng.normal(size=rows) + distance * y) - distance**2 / 2 - np.log(9))
    return np.c_[1 - p, p], y


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", METRICS)
def test_values_are_scikit_learns(name, classes, is_weighted, rng):
    outputs, y = sample(name, classes, rng)
    weights = rng.integers(4, size=len(y)) * 1e3 if is_weighted else None
    expected = ORACLES[name](y, outputs, sample_weight=weights)
    assert metric_for(name, y).score(outputs, y, weights).value == pytest.approx(expected)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", METRICS)
def test_a_standard_error_is_the_spread_over_samples(name, is_weighted, rng):
    metric, weights = (
        metric_for(name, sample(name, 2, rng)[1]),
        rng.exponential(size=400) if is_weighted else None,
    )
    values, errors = np.transpose([metric.score(*sample(name, 2, rng), weights)[:2] for _ in range(300)])
    assert errors.mean() == pytest.approx(values.std(), rel=0.25)


def test_names_are_taken_as_people_type_them():
    typed = ["ROC AUC", "log-loss", "R²", " RMSE", "F1-score"]
    assert [named_metric(text).name for text in typed] == ["auc", "log_loss", "r2", "rmse", "f1"]


def test_a_tuned_threshold_comes_close_to_the_best_possible_f1(rng):
    outputs, y = rare_positives(rng, 20_000, 1.5)
    metric, cuts = metric_for("f1", y), np.linspace(0, 4, 400)
    best = (0.2 * norm.sf(cuts - 1.5) / (0.1 * norm.sf(cuts - 1.5) + 0.9 * norm.sf(cuts) + 0.1)).max()
    validated = metric.validate(outputs, y)
    assert validated.threshold == pytest.approx(best / 2, abs=0.04)  # as theory has it
    assert validated.value == pytest.approx(best, abs=0.02) and metric.score(outputs, y).value < best - 0.08


def test_tuning_a_threshold_does_not_flatter_a_useless_model(rng):
    y = (np.arange(200) % 10 == 0).astype(int)
    metric, guesses = metric_for("balanced_error", y), rng.random((200, 200, 2))
    validated = [metric.validate(outputs, y) for outputs in guesses]
    naive = [
        metric.score(outputs, y, None, s.threshold) for outputs, s in zip(guesses, validated, strict=True)
    ]
    assert np.mean([score.value for score in validated]) == pytest.approx(0.5, abs=0.012)
    assert np.mean([score.value for score in naive]) < 0.48


def test_a_scorer_gets_the_users_labels_and_a_threshold_that_suits_it(rng):
    outputs, y = rare_positives(rng, 20_000, 1.5)
    classes = np.array(["kept", "lost"])

    def cost(truth, predicted):
        return np.mean(np.where(truth == "lost", 19, 1) * (truth != predicted))

    metric = as_metric(metrics.make_scorer(cost, greater_is_better=False), y, classes, None)
    threshold = metric.validate(outputs, y).threshold
    assert threshold == pytest.approx(1 / 20, abs=0.015)  # Bayes' rule for these costs
    expected = cost(classes[y], classes[(outputs[:, 1] >= threshold).astype(int)])
    assert metric.loss(metric.score(outputs, y, None, threshold).value) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scorer", "needs", "has_threshold"),
    [
        ("matthews_corrcoef", "predictions", True),
        ("recall", "predictions", False),
        ("precision", "predictions", False),
        ("neg_brier_score", "probabilities", False),
        (metrics.get_scorer("roc_auc"), "ranks", False),
    ],
)
def test_what_a_scorer_needs_is_found_by_asking_it(scorer, needs, has_threshold, rng):
    outputs, y = rare_positives(rng, 300, 2)
    metric = as_metric(scorer, y, np.arange(2), None)
    assert (metric.needs, metric.validate(outputs, y).threshold is not None) == (needs, has_threshold)


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        ("acuracy", "or a scikit-learn scorer"),
        (lambda model, X, y: X[:, 0].mean(), "fails on perfect predictions"),
        (metrics.make_scorer(metrics.zero_one_loss), "higher for perfect predictions"),
    ],
)
def test_what_is_no_usable_scorer_is_refused(scorer, message):
    with pytest.raises(InputError, match=message):
        as_metric(scorer, np.arange(100) % 2, np.arange(2), None)
