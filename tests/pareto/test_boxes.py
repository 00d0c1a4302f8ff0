import moocore
import numpy as np
import pytest

from mbmo.pareto import Boxes, epsilon_gain, nondominated


def sphere(n, m, rng):
    points = np.abs(rng.standard_normal((n, m)))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def gains(candidates, front, reference):
    before = moocore.hypervolume(front, ref=reference)
    return np.array([moocore.hypervolume(np.vstack([front, c]), ref=reference) - before for c in candidates])


@pytest.mark.parametrize("m", [2, 3, 4, 5])
def test_gains_are_those_of_moocore(m, rng):
    front, reference, candidates = sphere(12, m, rng), np.full(m, 0.95), rng.uniform(-0.1, 1, (30, m))
    boxes = Boxes.below(front[:-2], reference, rng).without(front[-2], rng).without(front[-1], rng)
    np.testing.assert_allclose(boxes.gain_of(candidates), gains(candidates, front, reference), atol=1e-12)


def test_sampled_boxes_are_unbiased(rng):
    front, reference, candidates = sphere(60, 6, rng), np.full(6, 1.1), 0.7 * sphere(5, 6, rng)
    samples = [Boxes.below(front, reference, rng) for _ in range(20)]
    assert samples[0].weights.max() > 1
    mean = np.mean([boxes.gain_of(candidates) for boxes in samples], axis=0)
    np.testing.assert_allclose(mean, gains(candidates, front, reference), rtol=0.1)


def test_nothing_is_gained_beyond_enough(rng):
    front, reference, candidates = 0.3 + sphere(8, 2, rng), np.full(2, 1.5), rng.uniform(-1, 1, (30, 2))
    least = np.array([0.2, -np.inf])
    expected = gains(np.maximum(candidates, least), front, reference)
    np.testing.assert_allclose(
        Boxes.below(front, reference, rng).above(least).gain_of(candidates), expected, atol=1e-12
    )


def test_epsilon_gain_is_the_additive_indicator_of_the_front_against_the_candidate(rng):
    front, candidates = sphere(9, 3, rng), rng.random((10, 3))
    expected = [moocore.epsilon_additive(front, ref=candidate[None]) for candidate in candidates]
    np.testing.assert_allclose(epsilon_gain(candidates, front), expected)


def test_one_objective_and_no_points_have_a_front_too():
    assert nondominated(np.array([[2.0], [1.0], [1.0]])).tolist() == [False, True, False]
    assert nondominated(np.empty((0, 2))).shape == (0,)
