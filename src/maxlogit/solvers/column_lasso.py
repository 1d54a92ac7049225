"""The proximal Newton step by coordinate descent on the columns themselves.

Source: Yuan, Ho and Lin (2012), JMLR 13, here with the intercepts eliminated exactly.
"""

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Settings, Step
from maxlogit.solvers.metrics import inverse_root
from maxlogit.solvers.quadratic import model_terms

_MOST_SWEEPS = 60
_VALUES_PER_CALL = 2**26  # About a tenth of a second, so that Ctrl-C is heard.


class ColumnLasso:
    doubt = 2.0

    def __init__(self, objective: Objective, settings: Settings) -> None:
        matrix = objective.likelihood.design.to_sparse().tocsc()
        self._arrays = (
            matrix.indptr,
            matrix.indices.view(f"u{matrix.indices.itemsize}"),
            matrix.data,
        )
        self._rng = np.random.default_rng(settings.seed)
        self._precision = 0.03
        self._guards = 2

    def step(self, objective: Objective, point: Point) -> Array:
        likelihood = objective.likelihood
        chosen = _working_coefficients(objective, point)
        columns, classes = np.divmod(chosen, objective.shape[1])
        # Rare features overshoot, at the start and for a few steps after each time that they do.
        scores = likelihood.guarded(point.scores) if self._guards > 0 else point.scores
        mass, share, groups = likelihood.family.coupling(likelihood.curvature(scores).state)
        intercepts = np.flatnonzero(objective.movable[-1])
        bend, coupling = (
            np.zeros(len(chosen)),
            np.zeros((len(chosen), mass.shape[1] * bool(len(intercepts)))),
        )
        kernels.column_descent.curvatures(
            *self._arrays, columns, classes, mass, share, groups, bend, coupling
        )
        whiten = inverse_root(
            (np.diag(mass.sum(axis=0)) - mass.T @ share)[np.ix_(intercepts, intercepts)]
        )
        coupling, pull = coupling[:, intercepts] @ whiten, point.gradient[-1, intercepts] @ whiten
        gradient = point.gradient.ravel()[chosen] - coupling @ pull
        own = np.maximum(bend - np.einsum("ck,ck->c", coupling, coupling), 1e-13 * np.abs(bend))
        terms = objective.coordinate_terms(point.coef).reshape(-1, 4)[chosen]
        terms = model_terms(terms, gradient, own, objective.penalty.ridge[columns, 0], point.value)
        cells = np.zeros((*mass.T.shape, 3))
        cells[..., 0], cells[..., 1] = mass.T, share.T
        move, coupled = np.zeros(len(chosen)), np.zeros(len(pull))
        state = (cells, groups, np.zeros(groups[-1] + 1), coupling, coupled, terms, move)
        work = np.diff(self._arrays[0])[columns].sum()

        def sweep(visit: Array) -> float:
            parts = np.array_split(self._rng.permutation(visit), work // _VALUES_PER_CALL + 1)
            kernel = kernels.column_descent.sweep
            return sum(kernel(*self._arrays, columns, classes, *state, part) for part in parts)

        everyone = np.arange(len(chosen))
        enough = self._precision * sweep(everyone)
        for count in range(1, _MOST_SWEEPS):
            full = count % 4 == 0
            if sweep(everyone if full else np.flatnonzero(move != -terms[:, 0])) <= enough:
                break
        step = np.zeros(objective.shape)
        step.flat[chosen] = move
        step[-1, intercepts] = -whiten @ (pull + coupled)
        return step

    def observe(self, objective: Objective, step: Step) -> None:
        self._guards = 3 if step.overshot else self._guards - 1
        fall = max(step.old.value - step.new.value, 0.0) / step.old.value
        self._precision = min(0.03, max(1e-3, fall**0.5))

    def recover(self) -> bool:
        return False


def _working_coefficients(objective: Objective, point: Point) -> Array:
    """Return the flat positions of the slopes that are not zero, or may not stay so."""
    coef, lasso = point.coef[:-1], objective.penalty.lasso
    live = (coef != 0) | (np.abs(point.gradient[:-1]) >= (0 if lasso is None else 0.9 * lasso[:-1]))
    return np.flatnonzero(live & objective.movable[:-1])
