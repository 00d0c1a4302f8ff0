import re
from pathlib import Path

import pytest

import mbmo
from mbmo.scripts.study_file import StudyFile

MANUAL = (Path(__file__).parents[2] / "docs/scripts.md").read_text()
EXAMPLE = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]


def read(text, tmp_path):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8-sig")
    return StudyFile.read(tmp_path / "study.toml")


def test_the_file_says_what_python_would(tmp_path):
    space = {
        "rate": mbmo.Real(1e-5, 1, log=True),
        "layers": mbmo.Integer(1, 8),
        "size": mbmo.Ordinal(["small", "medium", "large"]),
        "optimizer": mbmo.Categorical(["adam", "sgd"]),
        "momentum": mbmo.Real(0, 0.9, step=0.1, when={"optimizer": ["sgd"]}),
        "data.folds": mbmo.Categorical([5]),
    }
    seconds = mbmo.Objective(log=True, cost=True, limit=600, enough=1)
    objectives = {"accuracy": mbmo.Objective("max"), "seconds": seconds}
    expected = StudyFile(space, objectives, {"memory": (None, 2e9)}, 52)
    assert read(EXAMPLE, tmp_path) == expected
    assert read(EXAMPLE.replace("{ high = 2e9 }", "[-inf, 2e9]"), tmp_path) == expected


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("max_steps = 52", "max_step = 52", "unknown key 'max_step'"),
        ("max_steps = 52", 'max_steps = "52"', "max_steps must be a whole number"),
        ("max_steps = 52", "max_steps 52", "line 1"),
        ("[objectives]", "[constraints.more]", "lacks 'objectives'"),
        ('type = "real", low = 1e-5', "low = 1e-5", "'rate' in [space]: it lacks 'type'"),
        ('"integer"', '["integer"]', "'layers' in [space]: type must be one of"),
        ("low = 1e-5", "lo = 1e-5", "'rate' in [space]: it has the unknown key 'lo'"),
        ("low = 1e-5", 'low = "1e-5"', "'rate' in [space]: Real's low must be"),
        (", high = 8", "", "'layers' in [space]: it lacks 'high'"),
        ('["small", "medium", "large"]', "{ a = 1 }", "choices must be a list"),
        ('["adam", "sgd"]', '["adam", "rms"]', "the condition of 'momentum'"),
        ('"data.folds"', "data.folds", "put a name with a dot in quotes"),
        ("= 5 ", "= 2024-01-01 ", "put the date or time 2024-01-01 in quotes"),
        ('"max"', '"maximize"', "'accuracy' in [objectives]"),
        ("accuracy =", "step =", "other than step"),
        ("cost = true", 'cost = "no"', "cost must be true or false"),
        ("{ high = 2e9 }", "{ max = 2e9 }", "'memory' in [constraints]: it has the unknown key 'max'"),
        ("{ high = 2e9 }", "2e9", "'memory' in [constraints]"),
    ],
)
def test_a_mistake_is_named(old, new, complaint, tmp_path):
    with pytest.raises(mbmo.InputError, match=re.escape(complaint)):
        read(EXAMPLE.replace(old, new), tmp_path)


def test_the_keys_of_partial_trainings(tmp_path):
    keys = "min_steps = 5\nresumable = true\npartial_results = false\n"
    file = read(keys + EXAMPLE.replace("high = 8", "high = 8, fidelity = true"), tmp_path)
    assert (file.min_steps, file.resumable, file.partial_results) == (5, True, False)
    assert file.space["layers"].fidelity
    with pytest.raises(mbmo.InputError, match="put resumable above the first"):
        read(EXAMPLE.replace("[space]", "[space]\nresumable = true"), tmp_path)
    with pytest.raises(mbmo.InputError, match="partial_results must be"):
        read('partial_results = "no"\n' + EXAMPLE, tmp_path)


def test_what_is_known_goes_above_the_tables(tmp_path):
    known = 'initial = [{ layers = 2 }]\nallowed = ["rate * layers < 1"]\nwarm_start = "old"\n'
    file = read(known + EXAMPLE.replace("high = 8", "high = 8, default = 3"), tmp_path)
    assert (file.initial, file.warm_start) == ([{"layers": 2}], [tmp_path / "old"])
    assert file.space["layers"].default == 3
    assert [file.allowed({"rate": 0.4, "layers": layers}) for layers in (2, 3)] == [True, False]
    for line in known.splitlines():
        with pytest.raises(mbmo.InputError, match="above the first"):
            read(EXAMPLE.replace("[space]", f"[space]\n{line}"), tmp_path)
    with pytest.raises(mbmo.InputError, match="allowed raised OverflowError"):
        read('allowed = ["layers < 9**9**9**9"]\n' + EXAMPLE, tmp_path)
