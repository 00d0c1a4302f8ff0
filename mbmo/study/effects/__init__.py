"""What each parameter does to each objective, when it alone changes in one trial."""

from mbmo.study.effects.profiles import Effect, Effects

__all__ = ["Effect", "Effects"]
