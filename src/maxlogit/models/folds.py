"""Cross-validation folds. Held-out rows get zero weight, so X is never copied."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import UnseenLevelWarning, warn
from maxlogit.kernels import pool
from maxlogit.models.encoding_learning import relearn_fills
from maxlogit.models.options import build_objective, read_settings
from maxlogit.models.penalty_series import fit_path
from maxlogit.models.splits import fold_numbers, given_splits, read_groups
from maxlogit.models.training import Training
from maxlogit.objective.families import Family
from maxlogit.objective.likelihood import Likelihood
from maxlogit.solvers.starts import class_totals


@dataclass(frozen=True)
class Fold:
    training: Training
    """What the fold learns from. Its classes and encoding owe nothing to held-out rows."""
    seen: Array
    """Which of all the classes it has."""
    test: Array
    """The held-out rows that can be scored."""

    def fit(self, options: Any, Cs: Array, l1_ratio: float) -> tuple[Array, Array]:
        """Return coefficients and iterations at each C. An unseen class has intercept -inf."""
        training, class_weight = self.training, options.class_weight
        if isinstance(class_weight, Mapping):  # It may name classes that this fold lacks.
            class_weight = {
                label: class_weight.get(label, 1.0) for label in training.classes.tolist()
            }
        likelihood = training.class_weighted(class_weight)
        unit = build_objective(options, likelihood, training.encoding, 1.0, l1_ratio)
        with training.naming_bad_values():
            coefs, n_iter, _ = fit_path(unit, Cs, read_settings(options), None)
        if self.seen.all():
            return coefs, n_iter
        widened = np.zeros((*coefs.shape[:2], len(self.seen)))
        widened[:, -1] = -np.inf
        widened[..., self.seen] = coefs
        return widened, n_iter

    def scores(self, coefs: Array, offset: Array | None) -> Array:
        """Return the held-out rows' scores for each set of coefficients."""
        likelihood, (count, width, n_scores) = self.training.likelihood, coefs.shape
        side_by_side = np.ascontiguousarray(coefs.transpose(1, 0, 2)).reshape(width, -1)
        scores = np.empty((len(self.test), count * n_scores))
        step = max(64, 2**18 * likelihood.n_rows // max(likelihood.n_stored, 1))

        def write(first: int) -> None:
            rows = likelihood.rows(self.test[first : first + step])
            rows.write_scores(side_by_side, scores[first : first + step], with_offset=False)

        pool.map_items(write, range(0, len(self.test), step))
        by_path = scores.reshape(len(self.test), count, n_scores).transpose(1, 0, 2)
        return np.ascontiguousarray(by_path) if offset is None else by_path + offset[self.test]


@dataclass
class Folds:
    options: Any
    training: Training
    X: Any
    y: Any
    cv: Any = 5
    groups: Any = None

    @property
    def threshold(self) -> float | None:
        """What the folds decide by. One that is to be tuned is not known yet."""
        return None if isinstance(self.options.threshold, str) else self.options.threshold

    @cached_property
    def splits(self) -> list[tuple[Array, Array]]:
        """Each fold's training and held-out rows, numbered as the likelihood's are."""
        family, kept = self.training.likelihood.family, self.training.kept_rows
        if self.cv is not None and not isinstance(self.cv, Integral):
            return given_splits(self.cv, self.X, self.y, self.groups, kept)
        weight = family.weight
        rows = np.arange(len(family.target)) if weight is None else np.flatnonzero(weight)
        soft = family.target.dtype.kind == "f"
        labels = np.zeros(len(rows), int) if soft else family.target[rows]
        groups = self.groups
        if groups is not None:
            groups = read_groups(groups, np.shape(self.y)[0], rows if kept is None else kept[rows])
        count = 5 if self.cv is None else int(self.cv)
        numbers = fold_numbers(labels, groups, count, read_settings(self.options).seed)
        return [(rows[numbers != fold], rows[numbers == fold]) for fold in range(count)]

    def __iter__(self) -> Iterator[Fold | None]:
        """Yield each fold, or None for one that has nothing to learn from or to score."""
        whole, classes = self.training.likelihood, self.training.classes
        for number, (train, test) in enumerate(self.splits):
            family = whole.family.reweighted(np.bincount(train, minlength=whole.n_rows) * 1.0)
            seen = class_totals(family) > 0
            if whole.family.weight is not None:
                test = test[whole.family.weight[test] > 0]
            if not seen.all():
                test = test[_within(whole.family.rows(test), seen)] if seen.sum() > 1 else test[:0]
                warn(
                    f"Fold {number} has no training rows of class {classes[~seen].tolist()}, so "
                    f"{'held-out rows of that class are' if len(test) else 'the fold is'} "
                    "left out of the score."
                )
            yield Fold(self._training(family, seen), seen, test) if len(test) else None

    def _training(self, family: Family, seen: Array) -> Training:
        whole, encoding = self.training.likelihood, self.training.encoding
        design, offset = whole.design, whole.offset
        if any(column.flagged and column.levels is None for column in encoding.columns or []):
            kept = self.training.kept_rows
            weight = np.zeros(np.shape(self.y)[0])
            weight[slice(None) if kept is None else kept] = family.weight
            encoding = relearn_fills(encoding, self.X, weight)
            with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):
                design = encoding.transform(self.X)
            design = design if kept is None else design.rows(kept)
        if not seen.all():
            renumbered = np.maximum(np.cumsum(seen) - 1, 0)
            target = (
                family.target[:, seen] if family.target.ndim == 2 else renumbered[family.target]
            )
            family = replace(family, target=np.ascontiguousarray(target), n_scores=int(seen.sum()))
            offset = None if offset is None else np.ascontiguousarray(offset[:, seen])
        return Training(encoding, self.training.classes[seen], Likelihood(design, family, offset))

    def held_out_scores(self, C: float, l1_ratio: float) -> tuple[Array, Array, Array | None]:
        """Return a binary model's held-out log-odds, with their rows' targets and weights."""
        whole, rows, scores = self.training.likelihood, [], []
        for fold in filter(None, self):
            coefs, _ = fold.fit(self.options, np.array([C]), l1_ratio)
            rows.append(fold.test)
            scores.append(fold.scores(coefs, whole.offset)[0, :, 0])
        if not rows:
            raise ValueError("No fold has both classes, so the threshold cannot be tuned. Set it.")
        family = whole.family.rows(np.concatenate(rows))
        return np.concatenate(scores), family.target, family.weight


def _within(family: Family, seen: Array) -> Array:
    """Mark the rows whose classes are all among those seen."""
    return family.target @ ~seen == 0 if family.target.ndim == 2 else seen[family.target]
