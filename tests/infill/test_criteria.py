import moocore
import numpy as np
import pytest
from scipy.special import logit

import mbmo
from mbmo.infill import Front
from mbmo.infill.warped import WarpedImprovement, warped_front
from mbmo.surrogates import LogitNormal, Normal


def front_of(values, reference=2.0, left=8):
    values = np.array(values, dtype=float)
    return Front(values, np.full(values.shape[1], reference), left, np.random.default_rng(0))


def certain(*candidates):
    return [Normal(column, np.full(len(candidates), 1e-12)) for column in np.array(candidates, dtype=float).T]


@pytest.mark.parametrize("m", [1, 2, 3, 5])
def test_expected_hypervolume_improvement_matches_monte_carlo(m, rng):
    front = front_of(
        moocore.filter_dominated(rng.uniform(0.2, 1, (8, m))) if m > 1 else [[0.4]], reference=1.1
    )
    predictions = [LogitNormal(np.array([-0.8]), np.array([0.5]), -0.1, 1.5)]
    predictions += [Normal(np.array([0.4]), np.array([0.2]))] * (m - 1)
    draws = np.column_stack([p.quantile(rng.standard_normal(6000)) for p in predictions])
    before = moocore.hypervolume(front.values, ref=front.reference)
    gains = [moocore.hypervolume(np.vstack([front.values, y]), ref=front.reference) - before for y in draws]
    score = mbmo.ExpectedHypervolumeImprovement().score(predictions, front)
    assert score[0] == pytest.approx(np.mean(gains), abs=4 * np.std(gains) / np.sqrt(len(gains)))


def test_hopeless_candidates_rank_by_their_distance():
    scores = mbmo.ExpectedHypervolumeImprovement().score(
        certain([0, 0], [0.6, 0.6], [0.9, 0.9]), front_of([[0.5, 0.5]])
    )
    assert scores[0] > 0 > scores[1] > scores[2]


def test_criteria_of_one_objective():
    predictions, front = [Normal(np.array([0.5]), np.array([0.2]))], front_of([[0.5]])
    assert mbmo.Mean().score(predictions, front) == pytest.approx([-0.5])
    assert mbmo.LCB(2).score(predictions, front) == pytest.approx([-0.1])
    assert mbmo.EI().score(predictions, front) == pytest.approx([0.2 / np.sqrt(2 * np.pi)])
    with pytest.raises(mbmo.InputError, match="one objective at a time"):
        mbmo.EI().score(predictions * 2, front)


def test_hypervolume_contribution_and_its_penalty():
    front = front_of([[0, 1], [1, 0]])  # ε = 1 / (2 + 0.75·8) = 0.125
    candidates = certain([0.5, 0.5], [1.5, 1.2], [0.9, 0.4], [-0.1, 0.9])
    expected = [0.25, -(1.5 * 2.2 - 1), -0.4, 2.1 * 1.1 - 2 - 0.1]
    np.testing.assert_allclose(mbmo.HypervolumeContribution().score(candidates, front), expected, atol=1e-9)


def test_additive_epsilon_uses_the_lower_bound():
    predictions = [Normal(np.array([0.5]), np.array([0.1]))] * 2
    assert mbmo.AdditiveEpsilon(mbmo.LCB(2)).score(
        predictions, front_of([[0, 1], [0.4, 0.2]])
    ) == pytest.approx([0.1])


def test_the_warped_improvement_is_the_plain_one_of_the_logits(rng):
    location, scale = rng.normal(-3, 1, (2, 5)), rng.uniform(0.2, 1, (2, 5))
    predictions = [LogitNormal(location[0], scale[0], -0.01, 3), Normal(location[1] / 10 + 0.6, scale[1])]
    values, reference = np.array([[0.0, 0.9], [0.05, 0.5], [0.6, 0.1]]), np.array([1.1, 1.1])
    front = warped_front(Front(values, reference, 10, rng), predictions)

    def logits(rows):
        return np.column_stack([logit((rows[:, 0] + 0.01) / 3.01), rows[:, 1]])

    expected = Front(logits(values), logits(reference[None])[0], 10, rng)
    normals = [Normal(location[0], scale[0]), predictions[1]]
    np.testing.assert_allclose(
        WarpedImprovement().score(predictions, front),
        mbmo.ExpectedHypervolumeImprovement().score(normals, expected),
    )
