"""The logistic distribution, the sigmoid and its inverse."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from maxlogit.arrays import Array

_MOST_STEPS = 100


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
        return sigmoid(np.subtract(x, float(self.mu)) / self.gamma)

    def pdf(self, x: Any) -> Any:
        odds = np.exp(np.abs(np.subtract(x, float(self.mu))) / -self.gamma)
        return odds / (self.gamma * (1 + odds) ** 2)

    def ppf(self, p: Any) -> Any:
        """Return the quantiles, which invert `cdf`."""
        return self.mu + self.gamma * logodds(p)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        """Draw samples. `random_state` is a seed or a NumPy generator."""
        return np.random.default_rng(random_state).logistic(self.mu, self.gamma, size)

    @classmethod
    def fit(cls, samples: Any) -> Self:
        """Return the distribution of greatest likelihood."""
        values = np.asarray(samples, np.float64).ravel()
        if not (finite := np.isfinite(values)).all():
            raise ValueError(f"samples is NaN or infinity in row {finite.argmin()}. Drop that row.")
        if not len(values) or values.min() == values.max():
            raise ValueError("The samples have no spread. Give at least two different values.")
        # In these units the optimum is near the start, however heavy the tails.
        centre = np.median(values)
        spread = np.abs(values - centre).mean()
        slope, shift = _likeliest((values - centre) / spread)
        return cls(float(centre + spread * shift / slope), float(spread / slope))


def _likeliest(u: Array) -> tuple[float, float]:
    """Find z = slope * u - shift by Newton's method; the log-likelihood is concave in these two."""
    n, slope, shift, squares = len(u), 2 * math.log(2), 0.0, u * u
    for _ in range(_MOST_STEPS):
        pull = u * (slope / 2)
        pull -= shift / 2
        np.tanh(pull, out=pull)
        by_slope, by_shift = n / slope - u @ pull, pull.sum()
        bend = np.subtract(1, np.square(pull, out=pull), out=pull)
        a, b, c = n / slope**2 + bend @ squares / 2, bend @ u / 2, bend.sum() / 2
        steps = np.array([c * by_slope + b * by_shift, b * by_slope + a * by_shift]) / (
            a * c - b * b
        )
        size = np.abs(steps).max()
        slope, shift = (slope, shift) + steps / max(1.0, 2 * size)
        if size < 1e-7:  # The error left is its square.
            break
    return slope, shift
