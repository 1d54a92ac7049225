"""The figures of a fit that are simply read off it. `result.Fit` adds those that take work."""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.estimates import Estimates, Status
from maxlogit.inference.inputs import Inputs
from maxlogit.inference.layout import Layout
from maxlogit.inference.optimum import Optimum
from maxlogit.inference.record import LeftOut, Setup, Totals
from maxlogit.inference.sample import Sample

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series


def text_index(*labels: str) -> "Index":
    """pandas takes longer to make an index of text than a small table takes to work out."""
    return _text_index(labels).view()


@lru_cache(64)
def _text_index(labels: tuple[str, ...]) -> "Index":
    import pandas as pd

    return pd.Index(labels)


class Fitted:
    threshold: float | None = None
    """The probability that the event must exceed to be the predicted class; None means half."""

    def __init__(
        self,
        inputs: Inputs,
        setup: Setup,
        estimates: Estimates,
        totals: Totals,
        left_out: LeftOut,
        training: tuple[Sample, Optimum] | None = None,
    ) -> None:
        self.inputs, self.setup, self.estimates = inputs, setup, estimates
        self.totals, self.left_out, self._training = totals, left_out, training
        self._refits: dict[Hashable, Array] = {}

    def remembered(self, key: Hashable, refit: Callable[[], Array]) -> Array:
        """Return figures that take many refits, worked out once for all tables."""
        if key not in self._refits:
            self._refits[key] = refit()
        return self._refits[key].copy()

    @property
    def holds_training(self) -> bool:
        return self._training is not None

    def training(self, purpose: str) -> tuple[Sample, Optimum]:
        if self._training is None:
            raise ValueError(
                f"{purpose} needs the training rows, and a fit that was loaded from a file or "
                "streamed does not hold them. Fit again from the data in memory."
            )
        return self._training

    def require_model_covariance(self, purpose: str, instead: str) -> None:
        if self.cov != "model":
            raise ValueError(
                f"{purpose} rests on the likelihood, which the robust covariance of this fit "
                f"({self.cov}) does not trust. {instead}, or fit with cov='model'."
            )

    @property
    def formula(self) -> str | None:
        return self.inputs.formula.text if isinstance(self.inputs, Layout) else None

    @property
    def classes(self) -> list[Any]:
        """Of two, the last is the event."""
        return list(self.setup.classes)

    @property
    def event(self) -> Any:
        return None if self.multinomial else self.setup.classes[1]

    @property
    def base(self) -> Any:
        return self.setup.classes[self.setup.base]

    @property
    def multinomial(self) -> bool:
        return len(self.setup.classes) > 2

    @property
    def cov(self) -> str:
        return self.setup.cov

    @property
    def firth(self) -> bool:
        return self.setup.firth

    @property
    def separated(self) -> bool:
        """Whether the plain fit was found to have no finite optimum."""
        return bool(self.totals.separating)

    @property
    def converged(self) -> bool:
        return self.totals.converged and (self.firth or not self.separated)

    def labels(self) -> list[tuple[Any, str]]:
        """Return the class and the term of each coefficient, in the order of the tables."""
        names, classes = (
            [*self.inputs.names, "Intercept"],
            self.setup.classes[not self.multinomial :],
        )
        return [(classes[k], names[j]) for j, k in zip(*self.estimates.places, strict=True)]

    def names(self) -> list[str]:
        """Return each coefficient's term, after its class and a colon if there are several."""
        return [f"{label}:{term}" if self.multinomial else term for label, term in self.labels()]

    def index_of(self, keys: list[tuple[Any, str]]) -> "Index":
        import pandas as pd

        if self.multinomial:
            return pd.MultiIndex.from_tuples(keys, names=["class", "term"])
        return text_index(*(term for _, term in keys))

    def _labelled(self, values: Array, name: str) -> "Series | DataFrame":
        import pandas as pd

        classes, terms = zip(*self.labels(), strict=True)
        if not self.multinomial:
            return pd.Series(values, text_index(*terms), name=name)
        width = len(terms) // (len(self.setup.classes) - 1)
        return pd.DataFrame(values.reshape(-1, width).T, terms[:width], classes[::width])

    @property
    def coef(self) -> "Series | DataFrame":
        """NaN where aliased or not estimable, and infinite where separation forces the sign."""
        return self._labelled(self.estimates.coef, "coef")

    @property
    def se(self) -> "Series | DataFrame":
        return self._labelled(self.estimates.se, "se")

    @property
    def z(self) -> "Series | DataFrame":
        return self._labelled(self.estimates.z, "z")

    @property
    def p(self) -> "Series | DataFrame":
        """Two-sided Wald p-values; under clustering, from t on G - 1 degrees of freedom."""
        return self._labelled(self.estimates.p_values(self.estimates.z), "p")

    @property
    def vcov(self) -> "DataFrame":
        import pandas as pd

        index = self.index_of(self.labels())
        return pd.DataFrame(self.estimates.covariance, index, index)

    @property
    def aliased(self) -> list[str]:
        columns = np.flatnonzero((self.estimates.status == Status.ALIASED).any(axis=1))
        return [self.inputs.names[column] for column in columns]

    @property
    def n(self) -> int:
        """The observations used. Each count of `frequency` and each trial is one."""
        return self.totals.n

    @property
    def n_groups(self) -> int | None:
        """The sets that a conditional fit used."""
        return self.totals.n_groups

    @property
    def rank(self) -> int:
        return self.estimates.rank

    @property
    def loglik(self) -> float:
        """With binomial coefficients for grouped data, as in R, and without Firth's penalty."""
        return self.totals.log_binomials - self.totals.loss

    @property
    def null_loglik(self) -> float:
        return self.totals.log_binomials - self.totals.null_loss

    @property
    def penalized_loglik(self) -> float:
        return self.loglik + (self.totals.log_det or 0.0) / 2

    @property
    def deviance(self) -> float:
        return max(0.0, 2 * (self.totals.loss - self.totals.saturated_loss))

    @property
    def null_deviance(self) -> float:
        return max(0.0, 2 * (self.totals.null_loss - self.totals.saturated_loss))

    @property
    def df_resid(self) -> int:
        return self.df_null + self._n_intercepts - self.rank

    @property
    def df_null(self) -> int:
        free_cells = self.totals.n_rows * (len(self.setup.classes) - 1) - (self.totals.n_sets or 0)
        return free_cells - self._n_intercepts

    @property
    def _n_intercepts(self) -> int:
        return int(np.count_nonzero(self.estimates.status[-1]))

    @property
    def has_information_criteria(self) -> bool:
        return self.setup.weights is None or self.cov == "model"

    def _require_criteria(self, name: str) -> None:
        if not self.has_information_criteria:
            self.require_model_covariance(f"With sampling weights, {name}", "Compare by wald_test")

    @property
    def aic(self) -> float:
        self._require_criteria("AIC")
        return 2 * self.rank - 2 * self.loglik

    @property
    def bic(self) -> float:
        """As if each trial had its own row. A conditional fit counts its events, as R does."""
        self._require_criteria("BIC")
        return math.log(self.totals.n_events or self.n) * self.rank + 2 * self.totals.loss

    @property
    def pseudo_r2(self) -> dict[str, float]:
        """McFadden's, Cox and Snell's, and Nagelkerke's."""
        totals = self.totals
        cox_snell = -math.expm1(min(700.0, 2 * (totals.loss - totals.null_loss) / totals.weight))
        null_loss = max(totals.null_loss, 1e-300)
        return {
            "mcfadden": 1 - totals.loss / null_loss,
            "cox_snell": cox_snell,
            "nagelkerke": cox_snell / -math.expm1(-2 * null_loss / totals.weight),
        }
