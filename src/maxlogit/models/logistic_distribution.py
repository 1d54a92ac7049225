"""The logistic distribution, the sigmoid and its inverse."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special


def sigmoid(z: Any) -> Any:
    """Return 1 / (1 + exp(-z)), the smooth stand-in for the unit step. It never overflows."""
    return special.expit(z)


def logodds(p: Any) -> Any:
    """Return log(p / (1 - p)), the inverse of `sigmoid`; infinite at 0 and 1."""
    values = np.asarray(p)
    if (outside := (values < 0) | (values > 1)).any():
        raise ValueError(f"p holds {values[outside][0]:g}, but a probability lies between 0 and 1.")
    return special.logit(p)


@dataclass(frozen=True)
class Logistic:
    """F(x) = 1 / (1 + exp(-(x - mu) / gamma)), symmetric about (mu, 1/2)."""

    mu: float = 0.0
    gamma: float = 1.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mu) and 0 < self.gamma < math.inf):
            raise ValueError(f"{self} needs a finite mu, and a finite gamma above zero.")

    def cdf(self, x: Any) -> Any:
        return sigmoid(np.subtract(x, self.mu) / self.gamma)

    def pdf(self, x: Any) -> Any:
        z = np.subtract(x, self.mu) / self.gamma
        return sigmoid(z) * sigmoid(-z) / self.gamma

    def ppf(self, p: Any) -> Any:
        """Return the quantiles, which invert `cdf`."""
        return self.mu + self.gamma * logodds(p)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Draw samples. `random_state` is a seed or a NumPy generator."""
        return np.random.default_rng(random_state).logistic(self.mu, self.gamma, size)

    @classmethod
    def fit(cls, samples: Any) -> Self:
        """Return the distribution of greatest likelihood."""
        from scipy import stats

        values = np.asarray(samples, np.float64).ravel()
        if not (finite := np.isfinite(values)).all():
            raise ValueError(f"samples is NaN or infinity in row {finite.argmin()}. Drop that row.")
        if not len(values) or values.min() == values.max():
            raise ValueError("The samples have no spread. Give at least two different values.")
        # SciPy's search is reliable only for values of about unit size.
        centre = np.median(values)
        spread = np.abs(values - centre).mean()
        mu, gamma = stats.logistic.fit((values - centre) / spread, loc=0.0, scale=0.7)
        return cls(float(centre + spread * mu), float(spread * gamma))
