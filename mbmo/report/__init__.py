"""Pictures of a study: Altair charts, and one page that holds them all."""

from mbmo.report.drawing import charts, write_picture
from mbmo.report.page import write_report

__all__ = ["charts", "write_picture", "write_report"]
