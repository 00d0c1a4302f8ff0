"""What each parameter does to each objective, when it alone changes in one trial."""

from mbmo.study.effects.profiles import MIN_COVERAGE, Effect, Effects

__all__ = ["MIN_COVERAGE", "Effect", "Effects"]
