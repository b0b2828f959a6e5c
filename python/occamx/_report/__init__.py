"""How results are frozen, printed and plotted."""

from occamx._report.render import Column, Report
from occamx._report.result import Result

__all__ = ["Column", "Report", "Result"]
