"""Random problems, and their optima by plain methods that share no code with maxlogit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

STORAGES = ["C", "F", "float32", "csr", "csc", "frame", "table"]


@dataclass
class Problem:
    X: Any
    values: np.ndarray
    """The columns as the coefficients see them."""
    y: np.ndarray
    weight: np.ndarray | None
    offset: np.ndarray | None
    options: dict
    about: str

    def fit(self, estimator):
        return estimator(**self.options).fit(self.X, self.y, self.weight, self.offset)


def draw(seed, rows=(30, 200, 1000), columns=(1, 3, 12, 40), classes=(2, 2, 3, 5)):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n, p, n_classes, storage = pick(*rows), pick(*columns), pick(*classes), pick(*STORAGES)
    values = rng.standard_normal((n, p)) + pick(0, 0, 1, 5) * rng.standard_normal((n, 1))
    shape = pick("plain", "plain", "heavy tails", "dummies")
    if shape == "heavy tails":
        values *= np.exp(rng.standard_normal((n, p)))
    if shape == "dummies":
        values = 1.0 * (rng.random((n, p)) < np.geomspace(0.5, min(0.5, 12 / n), p))
    if storage in ("csr", "csc") and shape != "dummies":
        values *= rng.random((n, p)) < max(0.1, min(0.8, 6 / p))
    signal = values @ rng.standard_normal((p, n_classes))
    signal *= pick(0.5, 2, 6) / (signal.std() or 1)
    signal[:, -1] -= pick(0, 0, 4)
    y = (signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
    y[: 2 * n_classes] = np.arange(2 * n_classes) % n_classes
    weight = pick(None, None, rng.exponential(size=n), rng.poisson(1.5, n) * 100.0)
    if weight is not None:
        weight[: 2 * n_classes] = 1.0
    if pick(False, False, True):
        order = np.argsort(y, kind="stable")
        values, y, weight = values[order], y[order], None if weight is None else weight[order]
    units = pick("unit", "unit", "scaled", "shifted")
    if units == "shifted" and storage not in ("csr", "csc"):
        values = values + 10 ** rng.uniform(0, 3, p)
    if units != "unit":
        values = values * 10 ** rng.uniform(-3, 3, p)
    offset = pick(None, None, None, rng.standard_normal((n, n_classes) if n_classes > 2 else n))
    l1_ratio = pick(0, 0, 0, 0.5, 1)
    options = {
        "C": pick(1e-4, 0.03, 1.0, 1.0, 100.0, 1e6 if n > 20 * p * n_classes else 10.0),
        "l1_ratio": l1_ratio,
        "fit_intercept": pick(True, True, True, False),
        "solver": pick("auto", "auto", "auto", "newton", "newton-cg", "bfgs", "lbfgs"),
    }
    if p * n_classes > 3000 and options["solver"] == "newton":
        options["solver"] = "auto"
    X, values = _store(values, storage, rng, weight)
    about = f"seed {seed}: {n} x {p} x {n_classes} {storage}, {shape}, {units}, {options}"
    return Problem(X, values, y, weight, offset, options, about)


def _store(values, storage, rng, weight):
    if storage == "float32":
        return values.astype(np.float32), values.astype(np.float32).astype(float)
    if storage == "table":
        codes = np.minimum(rng.geometric(0.4, len(values)), 6)
        levels = np.unique(codes if weight is None else codes[weight > 0])
        frame = pd.DataFrame(values).assign(level=pd.Categorical(codes))
        return frame, np.hstack([values, codes[:, None] == levels])
    convert = {
        "C": np.ascontiguousarray,
        "F": np.asfortranarray,
        "csr": sparse.csr_array,
        "csc": sparse.csc_matrix,
        "frame": pd.DataFrame,
    }
    return convert[storage](values), values


class Reference:
    """The objective in standardised columns, and Newton's method on an active set."""

    def __init__(self, problem):
        options, values = problem.options, problem.values
        n, self.n_classes = len(values), problem.y.max() + 1
        self.weight = np.ones(n) if problem.weight is None else problem.weight
        self.intercept = options["fit_intercept"]
        self.mean = values.mean(axis=0) * self.intercept
        self.scale = np.sqrt(((values - self.mean) ** 2).mean(axis=0))
        self.scale[self.scale < 1e-12 * np.abs(self.mean) + 1e-300] = 1.0
        self.Z = np.column_stack([(values - self.mean) / self.scale, np.full(n, self.intercept)])
        self.Y = np.eye(self.n_classes)[problem.y]
        self.offset = 0.0 if problem.offset is None else problem.offset.reshape(n, -1)
        strength = np.append(1 / self.scale, 0.0)[:, None]
        self.ridge = (1 - options["l1_ratio"]) / options["C"] * strength**2
        self.lasso = options["l1_ratio"] / options["C"] * strength

    def standardised(self, model):
        slopes = model.coef_.T
        return np.vstack([slopes * self.scale[:, None], model.intercept_ + self.mean @ slopes])

    def scores(self, W):
        scores = self.Z @ W + self.offset
        return scores if self.n_classes == 2 else scores - scores.mean(axis=1, keepdims=True)

    def _smooth(self, W):
        scores = self.scores(W)
        log_prob = special.log_softmax(np.pad(scores, [(0, 0), (self.n_classes == 2, 0)]), axis=1)
        prob = np.exp(log_prob)[:, -W.shape[1] :]
        value = -self.weight @ (self.Y * log_prob).sum(axis=1) + (self.ridge * W**2).sum() / 2
        residual = self.weight[:, None] * (prob - self.Y[:, -W.shape[1] :])
        return value, self.Z.T @ residual + self.ridge * W, prob

    def value(self, W):
        return self._smooth(W)[0] + (self.lasso * np.abs(W)).sum()

    def _hessian(self, prob):
        classes = range(prob.shape[1])
        blocks = [
            [
                (self.Z.T * (self.weight * prob[:, k] * ((k == m) - prob[:, m]))) @ self.Z
                for m in classes
            ]
            for k in classes
        ]
        return np.block(blocks) + np.diag(np.tile(self.ridge[:, 0], len(classes)))

    def polish(self, W):
        """Return the optimum, from anywhere near it. The objective is convex, so it is global."""
        if W.size > 1500:
            return self._polish_wide(W)
        lasso = np.broadcast_to(self.lasso, W.shape).ravel("F")
        for _ in range(60):
            _, gradient, prob = self._smooth(W)
            w, g = W.ravel("F"), gradient.ravel("F")
            sign = np.where(w != 0, np.sign(w), -np.sign(g))
            free = (w != 0) | (np.abs(g) > lasso)
            hessian = self._hessian(prob)[np.ix_(free, free)]
            size = np.sqrt(hessian.diagonal()) + 1e-150
            damped = hessian / size / size[:, None] + 1e-12 * np.eye(len(size))
            step = np.zeros_like(w)
            step[free] = -np.linalg.solve(damped, (g + lasso * sign)[free] / size) / size
            best = self.value(W)
            for length in 0.5 ** np.arange(30):
                new = w + length * step
                new = np.where((new * sign < 0) & (lasso > 0), 0, new).reshape(W.shape, order="F")
                if self.value(new) <= best * (1 + 1e-14):
                    break
            else:
                break
            moved, W = np.abs(self.scores(new) - self.scores(W)).max(), new
            if moved < 1e-9:
                break
        return W

    def _polish_wide(self, W):
        """L-BFGS-B on positive and negative parts, which makes the lasso smooth."""

        def objective(parts):
            plus, minus = parts.reshape(2, *W.shape)
            value, gradient, _ = self._smooth(plus - minus)
            slopes = np.stack([self.lasso + gradient, self.lasso - gradient])
            return value + (self.lasso * (plus + minus)).sum(), slopes.ravel()

        start = np.maximum([W, -W], 0).ravel()
        limits = {"maxiter": 150, "ftol": 0, "gtol": 0}
        bounds = optimize.Bounds(0, np.inf)
        found = optimize.minimize(objective, start, jac=True, bounds=bounds, options=limits).x
        return np.subtract(*found.reshape(2, *W.shape))


def errors(problem, model):
    """Return the fit's relative gap in the objective, and its largest error in a score."""
    reference = Reference(problem)
    fitted = reference.standardised(model)
    best = reference.polish(fitted)
    truth = reference.scores(best)
    error = np.abs(reference.scores(fitted) - truth) / (1 + np.abs(truth))
    return reference.value(fitted) / reference.value(best) - 1, error[reference.weight > 0].max()
