"""The record that every solver keeps."""

import math
from time import perf_counter

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Settings

MOST_RECORDED_COEFFICIENTS = 200


class History:
    """One entry for the start and one for each iteration."""

    def __init__(self, settings: Settings, with_coefs: bool = True) -> None:
        self._with_coefs = with_coefs
        self._report = settings.report
        self._started = perf_counter()
        self._entries: list[tuple[float, float, float]] = []
        self._coefs: list[Array] = []

    @property
    def n_iter(self) -> int:
        return max(0, len(self._entries) - 1)

    def record(self, objective: Objective, point: Point) -> None:
        gradient = objective.penalty.steepest(point.coef, point.gradient)
        norm = math.sqrt(np.vdot(gradient, gradient))
        self._entries.append((point.value, norm, perf_counter() - self._started))
        if self._with_coefs and point.coef.size <= MOST_RECORDED_COEFFICIENTS:
            self._coefs.append(point.coef)
        if self._report is not None:
            self._report(self.n_iter, point.value, norm)

    def to_dict(self) -> dict[str, Array]:
        """Return `objective`, `gradient_norm` and `time`; for small models `coef`, `intercept`."""
        columns = np.array(self._entries).reshape(-1, 3).T
        record = {"objective": columns[0], "gradient_norm": columns[1], "time": columns[2]}
        if self._coefs:
            coefs = np.array(self._coefs)
            record |= {"coef": coefs[:, :-1].transpose(0, 2, 1), "intercept": coefs[:, -1]}
        return record
