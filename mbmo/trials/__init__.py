"""Objectives, trial records and the journal that stores them."""

from mbmo.trials.definition import Definition, Training
from mbmo.trials.goals import Bounds, Goals, Objective
from mbmo.trials.ledger import Ledger
from mbmo.trials.trial import Outcome, State, Trial
from mbmo.trials.trials import Trials

__all__ = [
    "Bounds",
    "Definition",
    "Goals",
    "Ledger",
    "Objective",
    "Outcome",
    "State",
    "Training",
    "Trial",
    "Trials",
]
