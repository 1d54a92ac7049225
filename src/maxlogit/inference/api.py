"""`logit` and `conditional_logit`."""

from typing import Any

from maxlogit.inference.fitting import fit_sample, warn_about
from maxlogit.inference.formula import Formula
from maxlogit.inference.reading import Options, read_sample
from maxlogit.inference.result import Fit
from maxlogit.kernels import pool


def logit(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    cov: str = "auto",
    cluster: Any = None,
    firth: bool | str = False,
    event: Any = None,
    base: Any = None,
) -> Fit:
    """Fit a binary, grouped or multinomial logit model by maximum likelihood.

    Parameters
    ----------
    formula : str
        Such as "low ~ age + C(race)", or "successes + failures ~ dose". Rows that lack a value
        are left out, and counted in the summary.
    data : data frame or dict of columns
    weights : column name or array
        Sampling weights. They make the errors robust, unless cov="model".
    frequency : column name or array
        How many observations each row stands for.
    offset : column name, expression or array
        Added to the log-odds. For several classes, a list of names or an array, one column each.
    cov : "auto", "model", "HC0", "HC1", "HC3" or "cluster"
        "auto" is clustered given `cluster`, HC1 given `weights`, and else model-based.
    cluster : column name or array
    firth : bool or "auto"
        Use Firth's penalised likelihood; "auto" does so only if the data are separated.
    event : label
        Which of two classes is modelled.
    base : label
        The class that the others are compared with; by default the first.
    """
    options = Options(
        weights=weights,
        frequency=frequency,
        offset=offset,
        cov=cov,
        cluster=cluster,
        firth=firth,
        event=event,
        base=base,
    )
    return warn_about(fit_quietly(formula, data, options))


def conditional_logit(
    formula: str,
    data: Any,
    *,
    group: Any,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    cov: str = "auto",
    cluster: Any = None,
    event: Any = None,
) -> Fit:
    """Fit a model of choices among alternatives, or of matched cases and controls.

    Each row is an alternative or a subject, and `group` (a column name or array) gives its set.
    Sets may have any size and any number of events. There is no intercept. The other options are
    those of `logit`; `weights`, `frequency` and `cluster` apply to whole sets.
    """
    if group is None:
        raise ValueError("group is None. Name the column that gives each row's set.")
    options = Options(
        group=group,
        weights=weights,
        frequency=frequency,
        offset=offset,
        cov=cov,
        cluster=cluster,
        event=event,
    )
    return warn_about(fit_quietly(formula, data, options))


def fit_quietly(formula: str | Formula, data: Any, options: Options) -> Fit:
    """Fit, and leave it to the caller to show the fit's `notes`."""
    with pool.threads():
        return fit_sample(read_sample(formula, data, options), options.firth)
