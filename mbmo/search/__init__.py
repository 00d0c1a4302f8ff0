"""The search: which trial runs next, and for how long."""

from mbmo.search.roles import Budgets, Proposal, Strategy, Verdict
from mbmo.search.strategy import ModelSearch

__all__ = ["Budgets", "ModelSearch", "Proposal", "Strategy", "Verdict"]
