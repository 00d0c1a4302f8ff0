"""Test problems, and the comparison of methods on them."""

from mbmo.benchmark.problems import PROBLEMS, Problem

__all__ = ["PROBLEMS", "Problem"]
