"""Objectives, trial records and the journal that stores them."""

from mbmo.trials.definition import Definition
from mbmo.trials.goals import Bounds, Goals, Objective
from mbmo.trials.ledger import Ledger
from mbmo.trials.trial import Outcome, State, Trial

__all__ = ["Bounds", "Definition", "Goals", "Ledger", "Objective", "Outcome", "State", "Trial"]
