"""Seeded problems with the traits of real ones. The records depend on the order of the draws."""

import numpy as np
import pandas as pd
import scipy.sparse as sp


def dense(
    n_rows: int,
    n_columns: int,
    n_classes: int = 2,
    *,
    scaled: bool = False,
    informative: float = 1.0,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns: of unit variance if `scaled`, else off-centre and in mixed units."""
    rng = np.random.default_rng(seed)
    n_factors = int(np.clip(n_columns // 5, 2, 20))
    X = rng.standard_normal((n_rows, n_columns))
    factors = rng.standard_normal((n_rows, n_factors))
    loadings = rng.standard_normal((n_factors, n_columns)) * 1.5 / n_factors**0.5
    X += factors @ loadings
    y = _draw_labels(rng, X @ _draw_coef(rng, n_columns, n_classes, informative), spread=2.0)
    if scaled:
        X /= X.std(axis=0)
    else:
        X += rng.uniform(0, 3, n_columns)
        X *= 10 ** rng.uniform(-1, 2, n_columns)
    return X, y


def text(
    n_rows: int, n_terms: int, mean_length: int, n_classes: int = 2, *, seed: int = 0
) -> tuple[sp.csr_matrix, np.ndarray]:
    """Tf-idf rows of unit length, over terms that follow Zipf's law."""
    rng = np.random.default_rng(seed)
    lengths = rng.poisson(mean_length, n_rows) + 1
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), lengths)
    ranks = np.searchsorted(np.cumsum(_zipf(n_terms, shift=10))[:-1], rng.random(len(rows)))
    columns = rng.permutation(n_terms)[ranks]
    X = sp.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n_rows, n_terms))
    document_counts = np.bincount(X.indices, minlength=n_terms)
    X.data *= np.log(n_rows / (1.0 + document_counts))[X.indices]
    X.data *= np.repeat(1 / sp.linalg.norm(X, axis=1), np.diff(X.indptr))
    return X, _draw_labels(rng, X @ _draw_coef(rng, n_terms, n_classes, 0.05), spread=4.0)


def table(
    n_rows: int, n_numeric: int, level_counts: list[int], *, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Numeric columns x0, x1, ..., then categorical columns c0, c1, ... with skewed levels."""
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal((n_rows, n_numeric))
    frame = pd.DataFrame(numbers, columns=[f"x{j}" for j in range(n_numeric)])
    scores = numbers @ rng.standard_normal(n_numeric)
    for j, n_levels in enumerate(level_counts):
        codes = rng.choice(n_levels, n_rows, p=_zipf(n_levels, shift=2))
        frame[f"c{j}"] = pd.Categorical.from_codes(codes, [f"v{k}" for k in range(n_levels)])
        scores += rng.standard_normal(n_levels)[codes]
    return frame, _draw_labels(rng, scores, spread=2.0)


def _zipf(size: int, shift: float) -> np.ndarray:
    weights = 1 / (np.arange(size) + shift)
    return weights / weights.sum()


def _draw_coef(
    rng: np.random.Generator, n_columns: int, n_classes: int, share_nonzero: float
) -> np.ndarray:
    shape = n_columns if n_classes == 2 else (n_columns, n_classes)
    return rng.standard_normal(shape) * (rng.random(shape) < share_nonzero)


def _draw_labels(rng: np.random.Generator, scores: np.ndarray, spread: float) -> np.ndarray:
    """Sample the logit model, after centring the scores and scaling their deviation to `spread`."""
    scores = (scores - scores.mean(axis=0)) * spread / scores.std(axis=0)
    if scores.ndim == 2:
        return np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
    return (scores + rng.logistic(size=len(scores)) > 1.0).astype(np.int64)
