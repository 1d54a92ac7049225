"""Logistic regression with its penalty chosen by cross-validation, as a scikit-learn estimator."""

from maxlogit.models.logistic import TableEstimator
from maxlogit.models.searching import LinearSearch


class LogisticRegressionCV(LinearSearch, TableEstimator):
    """`LogisticRegression` that picks C and `l1_ratio` on held-out rows, then refits on all.

    Parameters
    ----------
    Cs : int or list
        A count means that many values from 1e-4 to 1e4, evenly spaced in their logarithm.
    l1_ratios : list
    cv : int, splitter or list of (train, test) rows
        An integer is stratified and shuffled with a fixed seed, and keeps `groups` together.
    scoring : str or scorer
        Any of scikit-learn's. Sample weights reach it; class weights do not.
    rule : "min" or "1se"
        "1se" takes the strongest penalty that scores within one standard error of the best.

    The other options are those of `LogisticRegression`.

    Attributes
    ----------
    C_, l1_ratio_ : float
    Cs_, l1_ratios_ : array
    scores_, n_iter_ : array, folds x l1_ratios x Cs
    coefs_paths_ : array, folds x l1_ratios x Cs x classes x coefficients, any intercept last
    """
