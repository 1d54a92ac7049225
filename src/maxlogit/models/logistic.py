"""Binary and multinomial logistic regression, as a scikit-learn estimator."""

from typing import Any

from maxlogit.models.estimator import Estimator
from maxlogit.models.fitting import LinearFit, PenalisedClassifier


class TableEstimator(PenalisedClassifier, Estimator):
    """What scikit-learn needs to know of `LogisticRegression` and `LogisticRegressionCV`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.missing != "indicator"
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags


class LogisticRegression(LinearFit, TableEstimator):
    """Logistic regression on arrays, sparse matrices and data frames.

    Minimises, as scikit-learn does and with the intercepts unpenalised,

        C * sum_i weight_i * loss_i + (1 - l1_ratio) / 2 * |coef|_2^2 + l1_ratio * |coef|_1

    Parameters
    ----------
    C : float
        Inverse strength of the penalty; `np.inf` for none.
    l1_ratio : float
        0 for ridge, 1 for lasso, or a mix between.
    class_weight : None, "balanced" or dict
        Multiplies the sample weights.
    solver : str
        "auto", "gd", "newton", "newton-cg", "bfgs", "lbfgs", "gis", "iis", or one of
        scikit-learn's other names. All reach the same optimum.
    tol : float
        The objective ends within this share of its minimum, and scores within 100 times it.
    max_iter : int or None
        None takes a limit that suits the solver.
    warm_start : bool
        Start from the last fit, if its columns and classes are the same.
    verbose : int
        1 prints progress to standard error twice a second, 2 at every iteration.
    random_state : int or None
        Seeds the row samples that speed up large fits. None is the same as 0.
    n_jobs : int or None
        Threads to use. None takes as many as BLAS may.
    learning_rate : float or None
        With solver="gd", the fixed step on the summed loss.
    standardize : bool
        Penalise as if each column had unit variance. Coefficients stay in original units.
    penalty_factor : array or dict by column name
        Multiplies each column's penalty: 0 leaves it free, and infinity leaves it out.
    bounds : (lower, upper), list of such pairs, or dict of them by column name
        Limits on the coefficients; None leaves a side open.
    missing : "error" or "indicator"
        "indicator" fills in the training mean and adds a column that flags the missing rows.
    soft_labels : bool
        y is the event's probability, or has a column of probabilities for each class.
    threshold : float, str or None
        Predict the event when its probability exceeds this. "f1", "balanced_accuracy" or
        "accuracy" tunes it on cross-validated predictions.
    device : None, "cpu" or "cuda"
        Where a dense fit runs. None runs it where X is.
    """
