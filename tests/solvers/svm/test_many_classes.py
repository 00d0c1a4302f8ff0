"""However small the pairs of classes are, each solver trains them by its own algorithm."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.svm import SVC

from mbmo_solvers.svm import BVM, CVM, LASVM, LLSVM, SMO, SVMPerf, small_pairs


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model", [CVM(tol=0.01), BVM(tol=0.01), SVMPerf(basis_size=2), LASVM(tol=0.5)], ids=repr
)
def test_a_pair_gets_the_same_model_beside_many_other_classes(small, model):
    model = clone(model).set_params(gamma=small.gamma, random_state=0)
    # The other classes leave the columns' means as they are, and come later in the random stream.
    others = small.X.mean(axis=0) + np.repeat([[-5], [5]], 5, axis=0) * np.tile(np.arange(1, 6), 2)[:, None]
    alone = model.fit(small.X, small.y).decision_function(small.X)
    model.fit(np.vstack([small.X, others]), np.append(small.y, np.arange(2, 12)))
    assert model.model_.margins(small.X)[:, 0] == pytest.approx(alone, abs=1e-3)


def test_llsvm_keeps_its_rank():
    X, y = make_blobs(3000, centers=12, n_features=8, random_state=0)
    assert len(LLSVM(rank=2, random_state=0).fit(X, y).basis_) == 2


def test_smo_is_exact_on_large_pairs_beside_small_ones(monkeypatch):
    monkeypatch.setattr(small_pairs, "_MAX_PAIR_ROWS", 50)
    X, y = make_blobs([60, 40, *[15] * 10], cluster_std=3, random_state=0)
    expected = SVC(tol=1e-8).fit(X, y).decision_function(X)
    assert SMO(tol=1e-8).fit(X, y).decision_function(X) == pytest.approx(expected, abs=1e-4)


def test_a_classes_margin_is_its_least_and_the_winner_of_the_vote_stays_ahead(rng):
    X, y = rng.normal(size=(300, 2)), rng.integers(4, size=300)
    pairs = SVC(tol=1e-8, decision_function_shape="ovo").fit(X, y).decision_function(X)
    table = np.full((300, 4, 4), np.inf)
    earlier, later = np.triu_indices(4, 1)
    table[:, earlier, later], table[:, later, earlier] = pairs, -pairs
    model, least = SMO(tol=1e-8).fit(X, y), table.min(axis=2)
    margins, is_clear = model.class_margins(X), least.max(axis=1) > 0
    assert margins[is_clear] == pytest.approx(least[is_clear], abs=1e-4)
    assert (margins.argmax(axis=1) == model.predict(X)).all()
    assert (least.argmax(axis=1) != model.predict(X)).any()
