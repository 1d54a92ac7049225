"""Coefficients with their covariance, and the Wald statistics that follow from those alone."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from maxlogit.arrays import Array

# A combination is estimable when its parts along an unseen direction cancel to this share.
_CANCELLED = 1e-7


class Status(IntEnum):
    """These numbers stand in model files."""

    ABSENT = 0
    """Not part of the model: the base class, or an intercept that was left out."""
    ESTIMATED = 1
    ALIASED = 2
    PLUS_INFINITY = 3
    MINUS_INFINITY = 4
    NOT_ESTIMABLE = 5


class Test(NamedTuple):
    """A chi-squared test. Under clustering, `p` compares statistic / df with an F distribution."""

    statistic: float
    df: int
    p: float


def statuses(asked: Array, fitted: Array) -> Array:
    return np.select([fitted, asked], [Status.ESTIMATED, Status.ALIASED]).astype(np.int8)


@dataclass(frozen=True)
class Estimates:
    """Arrays are (p + 1) x K as in the engine. Results are flat: by class, intercept first."""

    weights: Array
    """Finite even where the estimate is not, so that they predict."""
    root: Array
    """(p + 1) x K x r, such that the covariance is root root'."""
    status: Array
    df: int | None = None
    """The degrees of freedom of t statistics; None for normal ones."""
    unseen: Array | None = None
    """Under separation, a random direction that the unseparated rows cannot see."""

    @cached_property
    def places(self) -> tuple[Array, Array]:
        """The row and class of each coefficient that is shown."""
        classes, rows = np.nonzero(np.roll(self.status, 1, axis=0).T)
        return (rows - 1) % len(self.status), classes

    @cached_property
    def shown_status(self) -> Array:
        return self.status[self.places]

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.shown_status != Status.ALIASED))

    @property
    def coef(self) -> Array:
        known = (Status.ESTIMATED, Status.PLUS_INFINITY, Status.MINUS_INFINITY)
        cases = [self.shown_status == status for status in known]
        return np.select(cases, [self.weights[self.places], np.inf, -np.inf], np.nan)

    @property
    def se(self) -> Array:
        lengths = np.linalg.norm(self.root[self.places], axis=1)
        return np.where(self.shown_status == Status.ESTIMATED, lengths, np.nan)

    @property
    def z(self) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.coef / self.se

    @property
    def covariance(self) -> Array:
        root, unknown = self.root[self.places], self.shown_status != Status.ESTIMATED
        return np.where(unknown | unknown[:, None], np.nan, root @ root.T)

    def p_values(self, z: Array) -> Array:
        return 2 * (special.ndtr(-abs(z)) if self.df is None else special.stdtr(self.df, -abs(z)))

    def quantile(self, level: float) -> float:
        """Return how many standard errors an interval reaches to each side."""
        if not (isinstance(level, float | np.floating) and 0 < level < 1):
            raise ValueError(f"level is {level!r}, but must lie between 0 and 1, such as 0.95.")
        upper = (1 + level) / 2
        return float(special.ndtri(upper) if self.df is None else special.stdtrit(self.df, upper))

    def intervals(self, level: float) -> Array:
        return self.coef[:, None] + self.se[:, None] * self.quantile(level) * np.array([-1, 1])

    def wald_test(self, contrasts: Array, values: Array | float = 0.0) -> Test:
        """Test `contrasts @ coef == values`, for rows over the coefficients that are shown."""
        used = np.flatnonzero(contrasts.any(axis=0))
        contrasts, places = contrasts[:, used], (self.places[0][used], self.places[1][used])
        df = _rank(contrasts)
        if not df:
            return Test(0.0, 0, np.nan)
        parts = contrasts * (0.0 if self.unseen is None else self.unseen[places])
        if (np.abs(parts.sum(axis=1)) > _CANCELLED * np.abs(parts).sum(axis=1)).any():
            return Test(np.nan, df, np.nan)
        spread, gaps = contrasts @ self.root[places], contrasts @ self.weights[places] - values
        lengths = np.maximum(np.linalg.norm(spread, axis=1), 1e-300)
        whitened, _, rank, _ = np.linalg.lstsq(spread / lengths[:, None], gaps / lengths, 1e-12)
        if rank < df or df > (self.df or df):  # Too few clusters for so many restrictions.
            return Test(np.nan, df, np.nan)
        statistic = float(whitened @ whitened)
        if self.df is None:
            return chi_squared_test(statistic, df)
        return Test(statistic, df, float(special.fdtrc(df, self.df, statistic / df)))

    def to_state(self) -> dict[str, Any]:
        return {
            "coef": self.weights,
            "covariance_root": self.root,
            "status": self.status,
            "df": self.df,
            "unseen": self.unseen,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Estimates":
        weights, root = (np.asarray(state[key], np.float64) for key in ("coef", "covariance_root"))
        status = np.asarray(state["status"], np.int8)
        unseen = None if state["unseen"] is None else np.asarray(state["unseen"], np.float64)
        shapes = {
            weights.shape,
            root.shape[:-1],
            status.shape,
            np.shape(status if unseen is None else unseen),
        }
        if len(shapes) > 1 or weights.ndim != 2 or not np.isin(status, list(Status)).all():
            raise ValueError("its coefficients and their covariance do not match")
        if not np.isfinite(weights).all():
            raise ValueError("its weights are not finite")
        return cls(weights, root, status, None if state["df"] is None else int(state["df"]), unseen)


def chi_squared_test(statistic: float, df: int) -> Test:
    statistic = max(statistic, 0.0) if df else 0.0
    return Test(statistic, df, float(special.chdtrc(df, statistic)) if df else np.nan)


def _rank(contrasts: Array) -> int:
    if not contrasts.size:
        return 0
    return int(np.linalg.matrix_rank(contrasts / np.abs(contrasts).max(axis=0)))
