import numpy as np
import pytest

from mbmo import InputError
from mbmo.tasks.data import Dataset
from mbmo.tasks.split import Split

LABELS = np.repeat(["common", "rare", "single", "small"], [800, 5, 1, 194])


def numbered(labels=LABELS, **fields):
    """Rows whose one feature is their number."""
    return Dataset("rows", np.arange(len(labels), dtype=float)[:, None], labels, **fields)


def parts(split):
    return [split.training, split.validation, split.test]


def test_the_parts_are_disjoint_and_stratified():
    split = Split.of(numbered(), seed=0)
    assert [np.bincount(part.y, minlength=4).tolist() for part in parts(split)] == [
        [400, 3, 1, 97],
        [200, 1, 0, 49],
        [200, 1, 0, 48],
    ]
    assert len(np.unique(np.vstack([part.X for part in parts(split)]))) == 1000


def test_every_head_of_the_training_part_has_every_class_in_proportion():
    training = Split.of(numbered(), seed=0).training
    assert sorted(training.head(4).y) == [0, 1, 2, 3]
    assert np.bincount(training.head(100).y) == pytest.approx([80, 1, 1, 19], abs=1)


def test_scaling_is_fitted_on_the_training_part_only():
    split = Split.of(
        numbered(test=Dataset("test", np.array([[-1e6], [1e6]]), np.array(["small", "new"]))), seed=0
    )
    assert (split.training.X.min(), split.training.X.max()) == pytest.approx((0, 1))
    assert [len(part.y) for part in parts(split)] == [750, 250, 2]
    assert split.test.y[0] in split.training.y and split.test.y[1] not in split.training.y


def test_a_group_stays_on_one_side(rng):
    groups = rng.integers(200, size=1000)
    split = Split.of(Dataset("rows", groups[:, None].astype(float), LABELS, groups), seed=0)
    assert sum(len(np.unique(part.X)) for part in parts(split)) == len(np.unique(groups))
    assert [len(part.y) for part in parts(split)] == pytest.approx([500, 250, 250], abs=30)


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="too few groups"):
        Split.of(numbered(groups=np.arange(1000) % 2), seed=0)


def test_the_seed_decides_the_split():
    first, same, other = (Split.of(numbered(), seed).training.X for seed in (0, 0, 1))
    assert (first == same).all() and (first != other).any()
