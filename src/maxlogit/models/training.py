"""Training data as the estimators take it, read once into the engine's form."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.device import to_host
from maxlogit.models.devices import placed
from maxlogit.models.encoding import Encoding
from maxlogit.models.encoding_learning import learn_encoding
from maxlogit.models.matrices import refuse_non_finite
from maxlogit.models.options import check_choice, penalty_factors
from maxlogit.models.targets import (
    absent_classes,
    class_factors,
    read_family,
    read_offset,
    read_weights,
    refuse_oversized,
    with_class_factors,
)
from maxlogit.objective.families import Family
from maxlogit.objective.likelihood import Likelihood
from maxlogit.solvers.minimise import NotFiniteError
from maxlogit.solvers.scaling import NegativeFeatureError


@dataclass(frozen=True)
class Training:
    encoding: Encoding
    classes: Array
    likelihood: Likelihood
    """With sample weights, but not yet class weights, which each fold works out for itself."""
    kept_rows: Array | None = None
    """The rows of X that the likelihood holds, if not all."""

    def class_weighted(self, class_weight: Any) -> Likelihood:
        likelihood = self.likelihood
        if class_weight is None:
            return likelihood
        factors = class_factors(class_weight, self.classes, likelihood.family)
        family = with_class_factors(likelihood.family, factors)
        return Likelihood(likelihood.design, family, likelihood.offset)

    def refuse_non_finite(self) -> None:
        refuse_non_finite(self.likelihood.design, self.encoding.coefficient_names)

    @contextmanager
    def naming_bad_values(self) -> Iterator[None]:
        """When a solver meets a value that it cannot take, say where it is."""
        try:
            yield
        except NegativeFeatureError as error:
            raise ValueError(error.describe(self.encoding.coefficient_names())) from None
        except NotFiniteError as error:
            try:
                self.refuse_non_finite()
            except ValueError as located:
                raise located from None
            raise ValueError(str(error)) from None


def read_training(
    options: Any, X: Any, y: Any, sample_weight: Any, offset: Any, penalised: bool
) -> Training:
    """Check and encode the data, under the options of a `LogisticRegression`."""
    for name in ("fit_intercept", "standardize", "soft_labels"):
        check_choice(name, getattr(options, name), (True, False))
    check_choice("missing", options.missing, ("error", "indicator"))
    y, sample_weight, offset = map(to_host, (y, sample_weight, offset))

    @cache
    def response(n_rows: int) -> tuple[Array, Family]:
        weight, absent = read_weights(sample_weight, n_rows), absent_classes(options.class_weight)
        return read_family(y, n_rows, weight, options.soft_labels, absent)

    def unpenalised(inputs: Encoding) -> Array:
        factors = np.broadcast_to(penalty_factors(options.penalty_factor, inputs), inputs.n_inputs)
        return (factors == 0) | (np.isfinite(factors) & (not penalised))

    encoding, design = learn_encoding(
        X,
        lambda n_rows: response(n_rows)[1].weight,
        unpenalised,
        options.fit_intercept,
        options.missing == "indicator",
    )
    classes, family = response(design.shape[0])
    weight = family.weight
    refuse_oversized(*design.shape, family.n_scores)
    offset = read_offset(offset, design.shape[0], family.n_scores, classes, weight)
    likelihood = Likelihood(placed(design, getattr(options, "device", None)), family, offset)
    if weight is not None and not weight.all() and _only_absent_junk(likelihood, weight > 0):
        kept = np.flatnonzero(weight)
        return Training(encoding, classes, likelihood.rows(kept), kept)
    return Training(encoding, classes, likelihood)


def _only_absent_junk(likelihood: Likelihood, counted: Array) -> bool:
    """Rows of zero weight stay in place, unless only they hold values that would spoil a sum."""
    sums = np.abs(likelihood.scores(np.ones((likelihood.shape[0], 1)), with_offset=False)[:, 0])
    sound = sums < 1e30
    return bool(sound[counted].all() and not sound.all())
