"""Parameters, and the map between configurations and the unit cube."""

from mbmo.space.categorical import Categorical
from mbmo.space.numeric import Integer, Real
from mbmo.space.space import Parameter, Params, Space

__all__ = ["Categorical", "Integer", "Parameter", "Params", "Real", "Space"]
