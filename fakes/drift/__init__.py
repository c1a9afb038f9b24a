"""Stale fakes, imports, patches and calls, found by following each test into the code without running either."""

from .check import check_change, check_snapshot
from .faults import RULES
from .report import DriftReport

__all__ = ["RULES", "DriftReport", "check_change", "check_snapshot"]
