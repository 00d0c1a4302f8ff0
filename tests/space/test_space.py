import copy
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mbmo import Categorical, InputError, Integer, Ordinal, Real
from mbmo.space import Space

CONDITIONAL = {
    "coef": Real(0, 1, when={"degree": [2, 3]}),
    "degree": Integer(2, 5, when={"kernel": ["poly"]}),
    "kernel": Categorical(["rbf", "poly", "linear"]),
}


@pytest.mark.parametrize(
    "parameter",
    [
        Real(0.0001, 0.2, log=True),
        Real(-3, 7),
        Real(0.1, 0.75, step=0.1),
        Real(0.001, 1, log=True, step=0.01),
        Integer(-4, 9, step=3),
        Integer(1, 10**9, log=True),
    ],
    ids=repr,
)
@given(unit=st.floats(0, 1))
def test_every_value_is_in_bounds_and_can_be_told_back(parameter, unit):
    value = parameter.decode(unit)
    assert parameter.low <= value <= parameter.high
    assert parameter.check("x", value) == value
    assert parameter.decode(parameter.encode([value])[0]) == pytest.approx(value, rel=1e-12, abs=1e-12)


def test_steps_give_round_numbers():
    assert list(Real(0.1, 0.75, step=0.1).levels()) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]


def test_integers_are_equally_likely():
    counts = Counter(Integer(2, 5).decode(unit) for unit in (np.arange(400) + 0.5) / 400)
    assert counts == {2: 100, 3: 100, 4: 100, 5: 100}
    assert {type(value) for value in counts} == {int}


def test_the_middle_of_a_log_scale_is_the_geometric_mean():
    assert Real(1e-4, 1, log=True).decode(0.5) == pytest.approx(1e-2)


def test_choices_come_back_unchanged():
    choices = [None, (64, 64), [1], {"a": 1}, True, 1, "1", len, lambda: 1, lambda: 2, np.arange(3), np.nan]
    for parameter in (Categorical(choices), copy.deepcopy(Categorical(choices))):
        for choice in parameter.choices:
            assert parameter.decode(parameter.encode([choice])[0]) is choice
            assert parameter.from_json(parameter.to_json(choice)) is choice


def test_an_equal_value_stands_for_its_choice():
    parameter = Categorical([(64, 64), 2, "a"])
    assert [parameter.check("x", value) for value in (tuple([64] * 2), 2.0, np.str_("a"))] == [
        (64, 64),
        2,
        "a",
    ]


def test_inactive_parameters_are_absent_down_the_chain(rng):
    space = Space(CONDITIONAL)
    for params in map(space.decode, rng.random((200, 3))):
        assert ("degree" in params) == (params["kernel"] == "poly")
        assert ("coef" in params) == (params.get("degree") in (2, 3))


def test_snapping_agrees_with_decoding(rng):
    space, points = Space(CONDITIONAL), rng.random((200, 3))
    np.testing.assert_allclose(space.snap(points), space.encode([space.decode(p) for p in points]))


def test_configurations_that_differ_only_in_an_inactive_parameter_are_the_same():
    space = Space(CONDITIONAL)
    points = space.snap(np.array([[0.1, 0.1, 0.1], [0.9, 0.9, 0.1], [0.1, 0.1, 0.5]]))
    first, second, other = space.keys(points)
    assert first == second != other
    assert space.check({"kernel": "rbf", "degree": 3}) == {"kernel": "rbf"}


def test_models_see_no_order_among_categories():
    space = Space({"c": Categorical(["a", "b", "c", "d"])})
    features = space.features(space.encode([{"c": c} for c in "abcd"]))
    distances = np.linalg.norm(features[:, None] - features, axis=2)
    assert len(set(distances[np.triu_indices(4, 1)])) == 1


def test_configurations_are_listed_once_each(rng):
    listed = list(Space({k: v for k, v in CONDITIONAL.items() if k != "coef"}).configurations(rng))
    assert listed == [
        {"kernel": "rbf"},
        *({"kernel": "poly", "degree": d} for d in range(2, 6)),
        {"kernel": "linear"},
    ]


def test_a_latin_hypercube_has_a_point_in_every_slice(rng):
    points = Space(CONDITIONAL).latin_hypercube(10, rng)
    assert (np.sort((points * 10).astype(int), axis=0) == np.arange(10)[:, None]).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Real(1, 1), "high must be a finite number above low"),
        (lambda: Real(0, np.inf), "high must be a finite"),
        (lambda: Real("0", 1), "low must be a finite number; got '0'"),
        (lambda: Real(0, 1, log=True), "positive on a log scale"),
        (lambda: Real(0, 1, step=2), "step must be"),
        (lambda: Integer(0.5, 3), "low must be a whole number"),
        (lambda: Categorical([]), "1 to 1000 choices"),
        (lambda: Categorical(range(10**12)), "1 to 1000 choices"),
        (lambda: Categorical("rbf"), "a list or tuple"),
        (lambda: Categorical(["a", "a"]), "distinct"),
        (lambda: Ordinal([1, 2, 1]), "Ordinal's choices must be distinct"),
        (lambda: Space({"C": []}), "parameter 'C' must be a non-empty list"),
        (lambda: Space({"C": {"low": 0}}), "parameter 'C' must be an mbmo.Real"),
        (lambda: Space({}), "non-empty dict"),
        (lambda: Space({"C": (0, 1)}), "parameter 'C' must be an mbmo.Real"),
        (lambda: Space({"a": Real(0, 1, when={"b": [1]})}), "condition of 'a'.*got 'b'"),
        (lambda: Space({"a": Real(0, 1, when={"b": [1]}), "b": Real(0, 1)}), "categorical or integer"),
        (lambda: Space({"a": Real(0, 1, when={"b": ["z"]}), "b": Categorical(["x"])}), "one of 'x'; got 'z'"),
        (lambda: Space({"a": Integer(0, 1, when={"b": 1}), "b": Integer(0, 1, when={"a": 1})}), "cycle"),
        (lambda: Space(CONDITIONAL).check({"kernel": "poly"}), "'degree' is missing"),
        (lambda: Space(CONDITIONAL).check({"kernel": "rbf", "C": 1}), "'C' is not in the space"),
        (lambda: Space(CONDITIONAL).check({"kernel": "poly", "degree": 9}), "from 2 to 5; got 9"),
        (lambda: Space(CONDITIONAL).check({"kernel": "poly", "degree": 4.5}), "multiple of 1"),
    ],
)
def test_malformed_input_is_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_integers_beyond_the_precision_of_floats_stay_exact():
    seeds = Integer(1, 2**64 - 1, step=2)
    assert seeds.decode_all(np.array([0.0, 1.0])) == [seeds.decode(0), seeds.decode(1)] == [1, 2**64 - 1]
    assert seeds.check("seed", 2**63 + 1) == 2**63 + 1
    with pytest.raises(InputError, match="plus a multiple of 2"):
        seeds.check("seed", 2**63 + 2)


def test_the_configurations_of_the_largest_space_can_be_listed():
    listed = Space({f"p{i}": [0, 1] for i in range(1000)}).configurations(np.random.default_rng(0))
    assert [sum(next(listed).values()) for _ in range(4)] == [0, 1, 1, 2]
