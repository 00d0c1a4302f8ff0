"""The one loop that keeps workers busy until the budget is spent."""

from mbmo.tuning.api import run, tune
from mbmo.tuning.loop import INTERRUPTED
from mbmo.tuning.plan import Plan

__all__ = ["INTERRUPTED", "Plan", "run", "tune"]
