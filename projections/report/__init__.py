"""One self-contained HTML page about one or more evaluations."""

from gca.projections.report.content import ReplayStatus
from gca.projections.report.page import render

__all__ = ["ReplayStatus", "render"]
