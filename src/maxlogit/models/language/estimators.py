"""The tagger and the text classifier, as scikit-learn estimators."""

from typing import Any

from maxlogit.models.estimator import Estimator
from maxlogit.models.language.tagger_fitting import TaggerFit
from maxlogit.models.language.text_fitting import TextFit


class Tagger(TaggerFit, Estimator):
    """A maximum-entropy Markov model: each tag depends on the words and on the tag before it.

    Parameters
    ----------
    features : None or function
        f(words, i) returns the context of word i, as `MaxEnt` takes one. It replaces the
        tagger's own features of the words; the previous tag is always added.
    C, l1_ratio, solver, cutoff, tol, max_iter, verbose, n_jobs
        As in `MaxEnt`.
    """

    def __sklearn_tags__(self) -> Any:
        """Say that this is no classifier of rows, so that folds are not stratified."""
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.input_tags.two_d_array = None, None, False
        return tags


class TextClassifier(TextFit, Estimator):
    """Logistic regression on the tf-idf of word and character n-grams, in any language.

    Parameters
    ----------
    C : float, list of floats, or "cv"
        Inverse strength of the penalty. A list, or "cv" for a standard one, is cross-validated.
    cv : int or splitter or None
        The folds for that and for tuning a threshold; None means five.
    column : str or None
        The column that holds the text, when a data frame has several.
    l1_ratio, class_weight, threshold, solver, tol, max_iter, verbose, n_jobs
        As in `LogisticRegression`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
