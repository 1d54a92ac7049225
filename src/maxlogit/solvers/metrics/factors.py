"""A metric for many correlated dense columns: a diagonal plus a few factors."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.metrics.kinds import Diagonal, inverse_root

FACTORS = 48


class Factors(Diagonal):
    """The exact diagonal, and the columns' strongest correlations as seen in a sample of rows.

    In standardised columns the Hessian is taken as V V' + diag(rest), the same for each class.
    V comes from a randomised range finder: Halko, Martinsson and Tropp (2011), SIAM Rev. 53(2).
    """

    def __init__(
        self,
        objective: Objective,
        point: Point,
        curvature: Curvature,
        sample: tuple[Array, Array],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(objective, point, curvature)
        rows, factor = sample
        scale = np.sqrt(curvature.diagonal[rows].sum(axis=1) * factor)
        centre = self._mean @ self._total / self._total.sum()
        size = (self.squares.sum(axis=1) ** -0.5).astype(np.float32)
        design = objective.likelihood.design

        def standardised(part: Array) -> Array:
            values = design.rows(rows[part]).centred(centre, scale[part], np.float32)[:, :-1]
            return np.multiply(values, size, out=values)

        parts = np.array_split(np.arange(len(rows)), -(-len(rows) // 256))
        blocks = pool.map_items(standardised, parts)

        def product(basis: Array) -> Array:
            runs = pool.fan_out(lambda run: sum(z.T @ (z @ basis) for z in run), blocks)
            return np.nan_to_num(np.asarray(sum(runs), np.float64))

        basis = product(rng.standard_normal((len(size), FACTORS), np.float32))
        basis = (basis @ inverse_root(basis.T @ basis)).astype(np.float32)
        image = product(basis)
        loadings = image @ inverse_root(basis.T @ image)
        # A sample's weaker components are its own noise, at about the level of the weakest.
        strengths, turn = np.linalg.eigh(loadings.T @ loadings)
        loadings = loadings @ (turn * np.sqrt(np.maximum(1 - 1.5 * strengths[:1] / strengths, 0)))
        own = sum(np.einsum("ij,ij->j", z, z) for z in blocks)
        explained = np.einsum("jr,jr->j", loadings, loadings)
        # Rescale to the exact diagonal, which the sample only estimates.
        share = 1 - objective.penalty.ridge[:-1, 0] * objective.shape[1] * size**2
        rescale = np.maximum(share, 0) / np.maximum(np.maximum(own, explained), 1e-30)
        rest = np.maximum(1 - explained * rescale, 1e-3)
        loadings *= np.sqrt(rescale / rest)[:, None]
        self._root = np.sqrt(self._inverse / rest[:, None])
        # Woodbury: (I + L L')^-1 = I - L (I + L' L)^-1 L'.
        self._loadings = loadings @ inverse_root(np.eye(loadings.shape[1]) + loadings.T @ loadings)

    def _solve_slopes(self, centred: Array, out: Array) -> Array:
        centred *= self._root
        centred -= self._loadings @ (self._loadings.T @ centred)
        return np.multiply(centred, self._root, out=out)
