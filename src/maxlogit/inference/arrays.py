"""`infer`: the statistics of an unpenalised estimator."""

from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference import extras
from maxlogit.inference.blocks import infer_from_blocks, source_for
from maxlogit.inference.encoded import Encoded
from maxlogit.inference.events import place_of
from maxlogit.inference.fitting import fit_sample, warn_about
from maxlogit.inference.optimum import plain_outcome
from maxlogit.inference.reading import Options, family_of, missing_among, numbered
from maxlogit.inference.record import LeftOut, Setup
from maxlogit.inference.result import Fit
from maxlogit.inference.sample import Sample, product_of
from maxlogit.inference.source import Source
from maxlogit.kernels import pool
from maxlogit.models.base import require_fitted
from maxlogit.models.frames import as_frame
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.matrices import refuse_non_finite
from maxlogit.models.targets import read_family
from maxlogit.objective.likelihood import Likelihood
from maxlogit.solvers.checked import Outcome
from maxlogit.solvers.method import DEFAULT_TOL
from maxlogit.solvers.minimise import NotFiniteError

_NOT_THE_FIT = (
    "The model is not the maximum-likelihood fit of these data. Pass the rows and offset "
    "that it was fitted on, and its sample_weight as weights= (sampling weights) or "
    "frequency= (counts). If it did not converge, fit it again."
)
_ROWS_COMPARED = 2000


def infer(
    model: LinearClassifier,
    X: Any,
    y: Any = None,
    *,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    cov: str = "auto",
    cluster: Any = None,
    base: Any = None,
) -> Fit:
    """Return the statistics of a `LogisticRegression(C=np.inf)`, as `logit` would.

    Give the data that it was fitted on. Its `sample_weight` goes in as sampling `weights` or as
    `frequency` counts, whichever it was. `base` names the class that several are compared with.
    X may be a scan or a Dask collection; the result then lacks what needs single rows.
    """
    _check_unpenalised(model)
    options = Options(
        weights=weights, frequency=frequency, offset=offset, cov=cov, cluster=cluster, base=base
    )
    source, options = source_for(X, y, options) or (None, options)
    if model.uses_offset_ and options.offset is None:
        raise ValueError("The model was fitted with an offset. Pass the same offset= here.")
    response = getattr(y, "name", None) if source is None else source.roles.get("target")
    setup = _setup(model, str(response or "y"), options)
    start = np.vstack([model.coef_.T, model.intercept_])
    if start.shape[1] > 1:
        start = start - start[:, [setup.base]]
    with pool.threads(getattr(model, "n_jobs", None)):
        if source is not None:
            fit = infer_from_blocks(model, source, setup, np.ascontiguousarray(start))
            if fit is None:
                raise ValueError(_NOT_THE_FIT)
            return fit
        sample = _read(model, X, y, options, setup)
        try:
            outcome = plain_outcome(sample.objective, np.ascontiguousarray(start))
        except NotFiniteError:
            refuse_non_finite(sample.likelihood.design, lambda: sample.inputs.names)
            raise
        _check_same_fit(model, sample.likelihood, start, outcome)
        return warn_about(fit_sample(sample, outcome=outcome))


def _check_unpenalised(model: Any) -> None:
    if not isinstance(model, LinearClassifier):
        raise ValueError(
            f"infer takes a maxlogit.LogisticRegression, not a {type(model).__name__}."
        )
    require_fitted(model)
    if getattr(model, "C", None) != np.inf:
        raise ValueError(
            "The model is penalised, so its standard errors and tests would not be valid. "
            "Fit LogisticRegression(C=np.inf)."
        )
    for option in ("class_weight", "bounds", "soft_labels", "penalty_factor"):
        if (value := getattr(model, option)) is not None and value is not False:
            raise ValueError(f"infer does not apply to a model fitted with {option}. Leave it out.")


def _setup(model: LinearClassifier, response: str, options: Options) -> Setup:
    labels = model.classes_.tolist()
    base = 0 if options.base is None else place_of(options.base, labels, "base")
    if base and len(labels) == 2:
        raise ValueError(f"An estimator's event is its last class, so base must be {labels[0]!r}.")
    return options.setup(response, labels, base, "the last in sorted order")


def _read(model: LinearClassifier, X: Any, y: Any, options: Options, setup: Setup) -> Sample:
    index = X.index if hasattr(X, "iloc") else None
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    columns = _columns(X, n_rows, options)
    weight = product_of(columns.get("weights"), columns.get("frequency"))
    classes, family = read_family(y, n_rows, weight)
    if not np.array_equal(classes, model.classes_):
        raise ValueError(
            f"y has the classes {classes.tolist()}, but the model {model.classes_.tolist()}."
        )
    extras.check_offset(columns.get("offset"), setup.classes, family.n_scores)
    design, target = model.encoding_.transform(X), family.target
    if weight is not None and not weight.all():
        rows = np.flatnonzero(weight)
        design, target, weight = design.rows(rows), target[rows], weight[rows]
        columns = {key: column[rows] for key, column in columns.items()}
        index = rows if index is None else index[rows]
    return Sample(
        Encoded(model.encoding_, bool(getattr(model, "fit_intercept", True))),
        Likelihood(design, family_of(target, weight, setup), columns.get("offset")),
        setup,
        LeftOut(zero_weight=n_rows - len(target)),
        counts=columns.get("frequency"),
        clusters=numbered(columns.get("cluster")),
        index=index,
    )


def _columns(X: Any, n_rows: int, options: Options) -> dict[str, Array]:
    if all(name is None for name in options.names().values()):
        return {}
    columns = options.read(Source(X) if as_frame(X) else Source.of_length(n_rows))
    for name, rows in missing_among(columns, options).items():
        raise ValueError(f"{name} is NaN (a missing value) in row {rows.argmax()}. Fill it in.")
    return columns


def _check_same_fit(model: Any, likelihood: Likelihood, start: Array, outcome: Outcome) -> None:
    """An estimator records neither rows nor weights, but only the right ones give its optimum."""
    point, slack = outcome.solution.point, 10 * max(model.tol, DEFAULT_TOL)
    if outcome.separation is not None:
        same = likelihood.evaluate(start)[0] - point.value <= slack * point.value + 1e-3
    else:
        rows = np.arange(0, likelihood.n_rows, likelihood.n_rows // _ROWS_COMPARED + 1)
        some = likelihood.rows(rows)
        same = some.score_change(some.scores(start), point.scores[rows]) <= 100 * slack
    if not same:
        raise ValueError(_NOT_THE_FIT)
