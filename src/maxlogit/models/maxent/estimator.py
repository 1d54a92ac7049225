"""The maximum-entropy classifier, as a scikit-learn estimator."""

from typing import Any

from maxlogit.models.estimator import Estimator
from maxlogit.models.maxent.fitting import MaxEntFit


class MaxEnt(MaxEntFit, Estimator):
    """The conditional maximum-entropy model, P(y | x) = exp(sum_i w_i f_i(x, y)) / Z(x).

    Parameters
    ----------
    features : None, function, or list or dict of functions
        None crosses each context's predicates with the labels. A context is then a list of names,
        or a dict whose numbers are values and whose strings are categories. Otherwise a context
        is anything, and f(x, y) returns {name: value} or names, or each f_i(x, y) a number.
    C : float
        The variance of the Gaussian prior on each weight; `np.inf` for none.
    l1_ratio : float
        0 for that prior, 1 for a lasso penalty, or a mix between.
    solver : str
        "auto", "gis", "iis", or any other that `LogisticRegression` takes.
    cutoff : int
        Leave out the predicates or features that fewer examples have.
    pairs : "all" or "observed"
        "observed" keeps only the features that fire on some example's own label.
    fit_intercept : bool
        Give each label an unpenalised bias.
    tol : float
        The objective ends within this share of its minimum.
    max_iter : int or None
        None goes on to the optimum.
    verbose : int
        1 prints progress to standard error twice a second, 2 at every iteration.
    n_jobs : int or None
        Threads to use. None takes as many as BLAS may.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.dict, tags.input_tags.two_d_array = True, False
        return tags
