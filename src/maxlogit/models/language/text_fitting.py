"""Fitting a classifier of raw text. It does not import scikit-learn."""

from collections.abc import Sequence
from copy import copy
from itertools import product
from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.configured import Configured
from maxlogit.models.fitting import LinearFit
from maxlogit.models.fold_scores import score_fold
from maxlogit.models.folds import Folds
from maxlogit.models.language.ngrams import NGrams
from maxlogit.models.language.text_model import TextModel, read_texts
from maxlogit.models.maxent.inputs import check_count, read_column
from maxlogit.models.options import check_number, read_settings
from maxlogit.models.penalty_series import read_Cs
from maxlogit.models.targets import read_weights
from maxlogit.models.threshold import check_threshold
from maxlogit.models.training import read_training
from maxlogit.solvers.method import DEFAULT_TOL

_PASSED_ON = ("l1_ratio", "class_weight", "threshold", "solver", "tol", "max_iter", "verbose")
_CANDIDATE_CS = (1.0, 5.0, 20.0, 100.0)
# Held-out losses then agree with exact fits' to about 1%, in a third of the time.
_SEARCH_TOL = 1e-2
_SEARCH = ("Cs_", "l1_ratios_", "scores_")


class TextFit(TextModel, Configured):
    """`TextClassifier` without its scikit-learn base classes. Its options are told there."""

    scoring = "neg_log_loss"
    """What `scores_` holds."""

    def __init__(
        self,
        *,
        C: float | str | Sequence[float] = 20.0,
        cv: Any = None,
        column: str | None = None,
        l1_ratio: float = 0.0,
        class_weight: Any = None,
        threshold: float | str | None = None,
        solver: str = "auto",
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.cv = cv
        self.column = column
        self.l1_ratio = l1_ratio
        self.class_weight = class_weight
        self.threshold = threshold
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, texts: Any, labels: Any, sample_weight: Any = None) -> Self:
        """Fit to strings. A missing text counts as an empty one."""
        texts, labels = read_texts(texts, self.column), read_column(labels, "labels")
        check_count("labels", len(labels), len(texts))
        linear = LinearFit(n_jobs=self.n_jobs, **{name: getattr(self, name) for name in _PASSED_ON})
        Cs = self._read_Cs()
        read_settings(linear)
        grams, vectors = NGrams.learn(texts, read_weights(sample_weight, len(texts)))
        if not vectors.shape[1]:
            raise ValueError("Every text is empty. Check that the right column was given.")
        with pool.threads(self.n_jobs):
            training = read_training(linear, vectors, labels, sample_weight, None, penalised=True)
            check_threshold(self.threshold, len(training.classes))
            folds = Folds(linear, training, vectors, labels, self.cv)
            scores = None if Cs is None else _held_out_scores(folds, Cs)
            C: Any = self.C if Cs is None or scores is None else Cs[scores.mean(axis=0).argmax()]
            linear._fit_training(training, C, self.l1_ratio, None, folds)
        self._hold(grams, linear, C)
        search = None if scores is None else (Cs, np.array([self.l1_ratio]), scores[:, None])
        self._keep_search(search)
        return self

    def _read_Cs(self) -> Array | None:
        """Check the penalty's options; return the values of C to choose among, if several."""
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        C: Any = _CANDIDATE_CS if isinstance(self.C, str) and self.C == "cv" else self.C
        if np.ndim(C):
            return np.sort(read_Cs(C, np.ones))
        check_number("C", C, 0, above=True)
        if self.cv is not None and not isinstance(self.threshold, str):
            raise ValueError(f"cv has no use with C={C!r}. Give C='cv' or a list of values.")
        return None

    def _keep_search(self, search: Sequence[Any] | None) -> None:
        for name in _SEARCH:
            vars(self).pop(name, None)
        if search is not None:
            vars(self).update(zip(_SEARCH, map(np.asarray, search), strict=True))

    def to_state(self) -> dict[str, Any]:
        search = {name: getattr(self, name) for name in _SEARCH if hasattr(self, name)}
        return super().to_state() | {"options": self.saved_options(), "search": search}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model, search = super().from_state(state), state.get("search")
        model._keep_search([search[name] for name in _SEARCH] if search else None)
        return model.restore_options(state["options"])


def _held_out_scores(folds: Folds, Cs: Array) -> Array:
    """Return each fold's mean log-likelihood at each C.

    A wide multinomial fit runs on one thread, so the fits are spread over the threads instead.
    """
    rough, usable = copy(folds.options), list(filter(None, folds))
    if not usable:
        raise ValueError("No fold has two classes to learn from. Give more texts, or set C.")
    rough.tol = max(rough.tol, _SEARCH_TOL)

    def score(task: tuple[int, ...]) -> float:
        fold = usable[task[0]]
        coefs = fold.fit(rough, Cs[task[1], None], rough.l1_ratio)[0]
        return score_fold(TextFit.scoring, folds, fold, coefs)[0]

    shape = (len(usable), len(Cs))
    return np.reshape(pool.map_items(score, list(product(*map(range, shape)))), shape)
