"""maxlogit's own warnings. A fit that stops short raises scikit-learn's `ConvergenceWarning`."""

import os
import sys
import warnings
from collections.abc import Iterable
from itertools import islice

_PACKAGE = os.path.dirname(__file__) + os.sep


class SeparationWarning(UserWarning):
    """Some columns predict some rows perfectly, so no finite optimum exists."""


class DependentColumnsWarning(UserWarning):
    """Some unpenalised columns are combinations of others."""


class UnseenLevelWarning(UserWarning):
    """A categorical column holds a level that training never saw."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into maxlogit."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(items: Iterable[str], count: int, most: int = 10) -> str:
    """Join the first of `count` items for a message, and say how many more there are."""
    shown = ", ".join(islice(items, most))
    return shown if count <= most else f"{shown} and {count - most:,} more"
