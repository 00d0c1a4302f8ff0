"""Ask and tell."""

from mbmo.study.results import Results, load
from mbmo.study.study import Study

__all__ = ["Results", "Study", "load"]
