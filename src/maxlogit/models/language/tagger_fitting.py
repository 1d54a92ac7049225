"""Training a tagger. It does not import scikit-learn."""

from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.language.tagger_model import (
    Sentences,
    TaggerModel,
    flat_tags,
    history_predicates,
    read_sentences,
    word_contexts,
    word_place,
)
from maxlogit.models.language.templates import DEFAULT_TEMPLATES, learn_columns
from maxlogit.models.language.views import learn_lexicon
from maxlogit.models.maxent.choices import Choices, Examples, label_numbers, read_classes
from maxlogit.models.maxent.contexts import read_entries
from maxlogit.models.maxent.fitting import FeatureFit
from maxlogit.models.maxent.training import fit_predicates, read_options
from maxlogit.models.maxent.vocabulary import Learner, side_by_side, table_entries
from maxlogit.solvers.method import DEFAULT_TOL


class TaggerFit(TaggerModel, FeatureFit):
    """`Tagger` without its scikit-learn base classes. Its options are told there."""

    def __init__(
        self,
        *,
        features: Any = None,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        solver: str = "auto",
        cutoff: int = 1,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.C = C
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.cutoff = cutoff
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, sentences: Any, tags: Any, column: str = "upos") -> Self:
        """Fit to lists of words and lists of their tags. `column` is only kept, as `column_`."""
        options, own = read_options(self), self.features is None
        if not (own or callable(self.features)):
            raise ValueError("features must be None or a function f(words, i).")
        sentences = read_sentences(sentences, own)
        labels = flat_tags(sentences, tags)
        classes = read_classes(labels)
        target = label_numbers(labels, classes.tolist())
        lexicon = learn_lexicon(chain.from_iterable(sentences), labels) if own else {}
        learner = Learner()
        if own:
            entries = table_entries(learn_columns(DEFAULT_TEMPLATES, lexicon, sentences, learner))
        else:
            contexts = word_contexts(self.features, sentences)
            entries = read_entries(contexts, word_place(sentences), learner)
        history = np.fromiter(learner.find(history_predicates(classes)), np.int32)
        previous = table_entries(history[_previous_tags(sentences, target), None])
        vocabulary, matrix = learner.finish(side_by_side(entries, previous))
        del entries
        examples = Examples((), classes, target, Choices(len(target), classes.tolist()))
        with pool.threads(self.n_jobs):
            features, fit = fit_predicates(vocabulary, matrix, examples, options)
        # A file holds the weights in single precision, which is far finer than the fit's accuracy.
        self._adopt(classes, features, replace(fit, coef=fit.coef.astype(np.float32).astype(float)))
        self.column_ = column
        self._prepare(DEFAULT_TEMPLATES if own else None, lexicon, self.features)
        return self


def _previous_tags(sentences: Sentences, target: Array) -> Array:
    """Return the tag before each word, or -1 for a sentence's first."""
    previous = np.roll(target, 1)
    previous[np.cumsum([0, *filter(None, map(len, sentences))])[:-1]] = -1
    return previous
