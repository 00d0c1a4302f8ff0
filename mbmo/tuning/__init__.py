"""The one loop that keeps workers busy until the budget is spent."""

from mbmo.tuning.api import run, tune
from mbmo.tuning.loop import INTERRUPTED
from mbmo.tuning.plan import Plan
from mbmo.tuning.stalling import StopWhenStalled

__all__ = ["INTERRUPTED", "Plan", "StopWhenStalled", "run", "tune"]
