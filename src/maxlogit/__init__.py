"""Logistic regression and maximum-entropy models: right by default, and fast.

Names load on first use, so that `import maxlogit` costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "LogisticRegression": "maxlogit.models.logistic",
    "plots": "maxlogit.plots",
    "race_solvers": "maxlogit.report.race",
    "write_report": "maxlogit.report.writing",
    "to_onnx": "maxlogit.export.onnx",
    "to_sql": "maxlogit.export.sql",
    "LogisticRegressionCV": "maxlogit.models.cross_validated",
    "logistic_path": "maxlogit.models.path",
    "MaxEnt": "maxlogit.models.maxent.estimator",
    "Tagger": "maxlogit.models.language.estimators",
    "TextClassifier": "maxlogit.models.language.estimators",
    "maxent_distribution": "maxlogit.models.distribution",
    "information": "maxlogit.information",
    "Logistic": "maxlogit.models.logistic_distribution",
    "sigmoid": "maxlogit.models.logistic_distribution",
    "logodds": "maxlogit.models.logistic_distribution",
    "logit": "maxlogit.inference.api",
    "conditional_logit": "maxlogit.inference.api",
    "infer": "maxlogit.inference.arrays",
    "load": "maxlogit.files.model",
    "scan": "maxlogit.files.scanning.scan",
    "DependentColumnsWarning": "maxlogit.errors",
    "SeparationWarning": "maxlogit.errors",
    "UnseenLevelWarning": "maxlogit.errors",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'maxlogit' has no attribute {name!r}")
    home = import_module(_HOMES[name])
    value = globals()[name] = home if home.__name__ == f"maxlogit.{name}" else getattr(home, name)
    return value


# CPython keeps frames in 16 KB chunks, and maps and unmaps one at each call that crosses an edge.
# That can take a fifth of a deep import's time. A frame this large gets a chunk with room left.
__getattr__.__code__ = __getattr__.__code__.replace(co_stacksize=2**14)


def __dir__() -> list[str]:
    return __all__
