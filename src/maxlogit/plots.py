"""The report's plots. Each draws on `ax`, or on a new figure, and returns the axis."""

from maxlogit.report.plots.boundary import decision_boundary
from maxlogit.report.plots.coefficients import forest, top_features
from maxlogit.report.plots.fitting import convergence, cross_validation, path, race
from maxlogit.report.plots.performance import (
    calibration,
    confusion,
    precision_recall,
    roc,
    trade_off,
)

__all__ = [
    "calibration",
    "confusion",
    "convergence",
    "cross_validation",
    "decision_boundary",
    "forest",
    "path",
    "precision_recall",
    "race",
    "roc",
    "top_features",
    "trade_off",
]
