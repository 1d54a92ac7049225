"""The inverse of the information matrix, kept as a root R with R R' = H^-1.

Standard errors are lengths of R's rows, and those of predictions lengths of x R. Neither loses
the digits that products with the inverse itself would.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.sparse import Sparse
from maxlogit.objective.likelihood import Likelihood

# A direction whose variance is inflated more than this has lost 7 of its 16 digits.
_WEAK_INFLATION = 1e7
_MOST_REFINEMENTS = 3
_ROWS_FOR_CENTRE = 256


@dataclass(frozen=True)
class Information:
    root: Array
    """(p + 1) x K x r, for r free coefficients; zero for the others."""
    log_det: float
    centre: Array
    well_conditioned: bool

    def solve(self, gradient: Array) -> Array:
        return self.root @ np.tensordot(gradient, self.root, 2)


def is_worth_centring(likelihood: Likelihood, free: Array) -> bool:
    """Sparse columns are centred after their products, which would only hide the digits lost."""
    has_intercepts = free.any() and (free[-1] | ~free.any(axis=0)).all()
    return bool(has_intercepts) and not isinstance(likelihood.at_hand.design, Sparse)


def information(likelihood: Likelihood, free: Array, scores: Array) -> Information:
    """Invert the exact Hessian of the free coefficients."""
    curvature, centre = likelihood.curvature(scores), np.zeros(len(free) - 1)
    if is_worth_centring(likelihood, free):
        rows = np.arange(0, len(scores), max(1, len(scores) // _ROWS_FOR_CENTRE))
        few = likelihood.compiled and curvature.diagonal[rows].any()
        centre = curvature.centre((rows, np.ones(len(rows))) if few else None)
    return invert(curvature.hessian(centre), centre, free, curvature.product)


def invert(
    hessian: Array, centre: Array, free: Array, product: Callable[[Array], Array] | None = None
) -> Information:
    """Invert the Hessian of the columns [X - centre, 1], which lists them class by class.

    Forming a Hessian squares the columns' conditioning. Given its `product` with a step, the weak
    directions are measured again from the data, which is as exact as a QR factorisation.
    """
    kept = np.flatnonzero(free.ravel("F"))
    inverse, log_det, weak = _inverse_factor(hessian[np.ix_(kept, kept)])
    root = np.zeros((free.size, len(kept)))
    root[kept] = inverse
    root = np.ascontiguousarray(root.reshape(*free.shape[::-1], len(kept)).swapaxes(0, 1))
    root[-1] -= np.tensordot(centre, root[:-1], 1)
    for _ in range(_MOST_REFINEMENTS if product and len(weak) and np.isfinite(log_det) else 0):
        whitened = np.eye(len(kept))
        for j in weak:
            assert product is not None
            image = product(np.ascontiguousarray(root[..., j]))
            whitened[j] = whitened[:, j] = np.tensordot(image, root, 2)
        inverse, more, _ = _inverse_factor(whitened)
        root, log_det = root @ inverse, log_det + more
        if np.abs(inverse).max() < 10:
            break
    return Information(root, log_det, centre, not len(weak))


def _inverse_factor(matrix: Array) -> tuple[Array, float, Array]:
    """Return the inverse of the upper Cholesky factor, the log-determinant and the weak columns."""
    diagonal = matrix.diagonal()
    if not len(matrix):
        return matrix, 0.0, np.zeros(0, int)
    if not (np.isfinite(matrix).all() and diagonal.min() > 1e-300):
        return np.full_like(matrix, np.nan), -np.inf, np.zeros(0, int)
    scale = diagonal**-0.5
    matrix = matrix * scale * scale[:, None]
    for damping in (0.0, *10.0 ** np.arange(-15, 4)):
        np.fill_diagonal(matrix, 1 + damping)
        factor, failed = lapack.dpotrf(matrix)
        if not failed:
            break
    inverse = lapack.dtrtri(factor)[0]
    log_det = 2 * float(np.log(factor.diagonal() / scale).sum())
    return inverse * scale[:, None], log_det, np.flatnonzero((inverse**2).sum(0) > _WEAK_INFLATION)


def column_sizes(likelihood: Likelihood) -> Array:
    """Return each column's root mean square, to compare coefficients by."""
    total, mean, squares = likelihood.curvature(likelihood.zero_scores()).moments()
    sizes = np.vstack([np.sqrt(squares / total + mean**2), np.ones(len(total))])
    return np.where(sizes > 0, sizes, 1.0)


def project(design: Design, root: Array) -> Array:
    """Return [X 1] root: n x K x r."""
    width = root.shape[1] * root.shape[2]
    out = np.empty((design.shape[0], width))
    out[:] = root[-1].ravel()
    design.add_scores(np.ascontiguousarray(root[:-1]).reshape(len(root) - 1, width), out)
    return out.reshape(len(out), *root.shape[1:])
