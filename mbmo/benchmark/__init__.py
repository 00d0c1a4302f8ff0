"""Test problems, and the comparison of methods on them."""

from mbmo.benchmark.problems import PROBLEMS, SyntheticProblem

__all__ = ["PROBLEMS", "SyntheticProblem"]
