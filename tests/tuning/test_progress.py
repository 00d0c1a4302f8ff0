import mbmo
from mbmo.tuning.progress import summary


def test_the_best_trial_is_shown_with_its_own_cost():
    study = mbmo.Study({"x": mbmo.Real(0, 1)}, {"seconds": mbmo.Objective(cost=True), "accuracy": "max"})
    for seconds, accuracy in [(0.001, 0.5), (12, 0.9), (3, 0.8)]:
        study.add({"x": 0.5}, {"seconds": seconds, "accuracy": accuracy})
    assert summary(study).endswith("front of 3 | best accuracy 0.9 (trial 1, seconds 12)")
