import shlex

import pytest

import mbmo
from mbmo.scripts.resuming import only_adds_parameters

ADDED = {
    "drop": mbmo.Real(0, 1, default=0.001),
    "on": mbmo.Categorical([True, False], default=False),
    "hidden": mbmo.Categorical([[8], [8, 4]], default=[8, 4]),
}


@pytest.mark.parametrize(
    ("old", "new", "accepted"),
    [
        ("t {x}", "t {x} --drop {drop}", True),
        ("t -v {x}", "t -v --drop={drop} {on:--on} {x} --hidden {hidden...}", True),
        ("t -v", "t -v model.drop={drop} --from {trial.resume_step}", True),
        ("t {x}", "t {x} --set drop={drop}", True),
        ("t --drop 1e-3 --hidden 8 4", "t --drop {drop} --hidden {hidden...}", True),
        ("sh -c 't {x} | u'", "sh -c 't {x} --drop \"{drop}\" | u'", True),
        ("""t '{"x": {x}}'""", """t '{"x": {x}, "drop": {drop}}'""", True),
        ("t --drop 0.5", "t --drop {drop}", False),
        ("t --drop 0.0015", "t --drop {drop}", False),
        ("t --on", "t {on:--on}", False),
        ("t {x}", "t {x} --drop {drop} --epochs 9", False),
        ("t {x}", "t {x} --fast --drop={drop}", False),
        ("t {x}", "t {x} --fast {on:--on}", False),
        ("t {x}", "u {x} {drop}", False),
        ("t --a {x}", "t --b {x} {drop}", False),
    ],
)
def test_a_command_may_gain_parameters_and_nothing_else(old, new, accepted):
    assert only_adds_parameters(shlex.split(old), shlex.split(new), ADDED) == accepted
