"""A penalised logistic problem, and its objective in plain NumPy, independent of every entrant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

# Coefficients and intercepts, one entry per C. Each is reshaped to scikit-learn's layout.
Weights = tuple[Any, Any]


@dataclass(frozen=True)
class Problem:
    """Labels run from 0. `Cs` holds one value for a single fit, and rises along a path."""

    X: Any
    y: np.ndarray
    Cs: np.ndarray
    l1_ratio: float = 0.0
    weight: np.ndarray | None = None

    @property
    def C(self) -> float:
        return self.Cs.item()

    @property
    def alphas(self) -> np.ndarray:
        """The same penalties, for libraries that minimise the mean loss."""
        return 1 / (self.Cs * (len(self.y) if self.weight is None else self.weight.sum()))

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def fit_options(self) -> dict[str, np.ndarray]:
        return {} if self.weight is None else {"sample_weight": self.weight}

    def nbytes(self) -> int:
        if isinstance(self.X, pd.DataFrame):
            return int(self.X.memory_usage(deep=True).sum())
        if sp.issparse(self.X):
            return self.X.data.nbytes + self.X.indices.nbytes + self.X.indptr.nbytes
        return self.X.nbytes

    def objectives(self, weights: Weights) -> list[float]:
        """Return the objective at each C."""
        values = []
        for C, coef, intercept in zip(self.Cs, *weights, strict=True):
            coef = np.reshape(coef, (-1, self.X.shape[1])).astype(np.float64)
            X = self.X if sp.issparse(self.X) else np.asarray(self.X)
            scores = X @ coef.T + intercept
            values.append(objective(scores, self.y, coef, C, self.l1_ratio, self.weight))
        return values


def first_lasso_C(X: Any, y: np.ndarray) -> float:
    """Return the largest C at which the lasso leaves every coefficient zero."""
    indicators = np.eye(y.max() + 1)[y]
    return 1 / np.abs(X.T @ (indicators - indicators.mean(axis=0))).max()


def objective(
    scores: np.ndarray,
    y: np.ndarray,
    coef: np.ndarray,
    C: float,
    l1_ratio: float = 0.0,
    weight: np.ndarray | None = None,
) -> float:
    """Return sum_i -log P(y_i | scores_i) + (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2) / C."""
    scores = np.asarray(scores, dtype=np.float64).reshape(len(y), -1)
    if scores.shape[1] == 1:
        losses = np.logaddexp(0, (1 - 2 * y) * scores[:, 0])
    else:
        scores = scores - scores.max(axis=1, keepdims=True)
        losses = np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(y)), y]
    penalty = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * np.square(coef).sum() / 2
    return float((losses.sum() if weight is None else weight @ losses) + penalty / C)
