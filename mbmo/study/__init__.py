"""Ask and tell."""

from mbmo.study.study import Study

__all__ = ["Study"]
