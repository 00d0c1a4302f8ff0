import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mbmo
from mbmo.scripts.command import Command

SPACE = {
    "x": mbmo.Real(-1, 1),
    "a b": mbmo.Categorical(["p", "q"]),
    "on": mbmo.Categorical([True, False]),
    "degree": mbmo.Integer(1, 5, when={"a b": ["p"]}),
}
PARAMS = {"x": 0.5, "a b": "q", "on": False}


def filled(words, **changes):
    command = Command(["train", *words, "{trial.params}"], SPACE)
    command.check()
    return command.filled(PARAMS | changes, 7, Path("/runs/7"))[1:-1]


@pytest.mark.parametrize(
    ("words", "changes", "expected"),
    [
        (["--x={x}", "{a b}", "", "{on}"], {}, ["--x=0.5", "q", "", "false"]),
        (["{x}"], {"x": -1e-5}, ["-0.00001"]),
        (["{x}", "{x}"], {"x": 0}, ["0", "0"]),
        (["{x}"], {"x": [1, "a"]}, ['[1, "a"]']),
        (['{"a": {"x": {x}}}', '{{"x": {x}}}'], {}, ['{"a": {"x": 0.5}}', '{"x": 0.5}']),
        (["{{x}}", "{}", "a{3}", "{x: 1}"], {}, ["{x}", "{}", "a{3}", "{x: 1}"]),
        (["{trial.folder}/{trial.number}.pt"], {}, [f"{Path('/runs/7')}/7.pt"]),
        (["-v", "{on:--on}"], {}, ["-v"]),
        (["-v", "{on:--on}"], {"on": True}, ["-v", "--on"]),
        (["-v", "--degree", "{degree}", "data"], {}, ["-v", "data"]),
        (["-v", "--degree={degree}", "degree={degree}"], {}, ["-v"]),
        (["--x", "{x...}", "end"], {"x": [64, 1e-5, "a b"]}, ["--x", "64", "0.00001", "a b", "end"]),
        (["--x", "{x...}", "{a b...}", "--degree", "{degree...}"], {"x": []}, ["--x", "q"]),
        (["--degree", "{degree}"], {"degree": 2}, ["--degree", "2"]),
    ],
)
def test_arguments(words, changes, expected):
    assert filled(words, **changes) == expected


@given(st.text() | st.sampled_from(["{on}", "{{", "$(x) 'y'"]), st.floats(allow_nan=False))
def test_values_arrive_exactly(text, number):
    params = PARAMS | {"x": number, "a b": text}
    _, first, second, both = Command(["p", "{a b}", "{x}", "{trial.params}"], SPACE).filled(params, 0, Path())
    assert (first, float(second), json.loads(both)) == (text, number, params)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["{y}"], "has {y}, which is none of 'x'"),
        (["--x={x...}"], "must be an argument of its own"),
        (["{x:.3f}"], "'x' must be written {x}"),
        (["{x},{degree}"], "cannot hold all of 'x', 'degree'"),
        (["--set", "degree={degree}"], "unclear whether --set goes with it"),
    ],
)
def test_a_command_that_would_lose_a_value_is_refused(words, complaint):
    with pytest.raises(mbmo.InputError, match=complaint):
        filled(words)
