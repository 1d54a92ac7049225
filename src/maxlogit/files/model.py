"""Opening a saved model of any kind."""

import os
from importlib import import_module
from typing import Any

from maxlogit.models.base import Model
from maxlogit.store.archive import read_archive

# The only classes that a file can name. Each loads on demand.
KINDS = {
    "maxent": ("maxlogit.models.maxent.estimator", "MaxEnt"),
    "tagger": ("maxlogit.models.language.estimators", "Tagger"),
    "text": ("maxlogit.models.language.estimators", "TextClassifier"),
    "logistic": ("maxlogit.models.logistic", "LogisticRegression"),
    "logistic-cv": ("maxlogit.models.cross_validated", "LogisticRegressionCV"),
    "logit": ("maxlogit.inference.result", "Fit"),
}


def load(path: str | os.PathLike[str], features: Any = None) -> Any:
    """Open a model written by its `save` method. No code from the file is ever run.

    A model fitted with your own feature function needs that function again, as `features`.
    """
    return rebuild(*read_archive(path), path).with_features(features)


def rebuild(
    kind: str, state: dict[str, Any], path: object, homes: dict[str, tuple[str, str]] = KINDS
) -> Any:
    """Build a model from a file's state, turning any fault in it into one clear error."""
    if kind not in homes:
        raise ValueError(f"{path} holds a {kind!r} model, which only a newer maxlogit can open.")
    module, name = homes[kind]
    model_class: type[Model] = getattr(import_module(module), name)
    try:
        return model_class.from_state(state)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or was edited: {error}") from error
