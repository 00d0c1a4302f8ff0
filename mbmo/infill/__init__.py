"""Criteria that say what a candidate is worth, and optimisers that find the best one."""

from mbmo.infill.bulk import BulkSearch
from mbmo.infill.criteria import EI, LCB, Mean
from mbmo.infill.focus import FocusSearch
from mbmo.infill.front import Front
from mbmo.infill.indicators import AdditiveEpsilon, ExpectedHypervolumeImprovement, HypervolumeContribution
from mbmo.infill.nsga2 import NSGA2
from mbmo.infill.roles import Criterion, InfillOptimizer, Predictions, Score

__all__ = [
    "EI",
    "LCB",
    "NSGA2",
    "AdditiveEpsilon",
    "BulkSearch",
    "Criterion",
    "ExpectedHypervolumeImprovement",
    "FocusSearch",
    "Front",
    "HypervolumeContribution",
    "InfillOptimizer",
    "Mean",
    "Predictions",
    "Score",
]
