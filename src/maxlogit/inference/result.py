"""What `logit`, `conditional_logit` and `infer` return."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference import diagnostics, margins, prediction, ratio_tests, tables
from maxlogit.inference.encoded import Encoded
from maxlogit.inference.estimates import Estimates, Test
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.hypotheses import wald_test
from maxlogit.inference.layout import Layout
from maxlogit.inference.record import LeftOut, Setup, Totals, checked
from maxlogit.inference.summary import Summary, summarise
from maxlogit.models.base import Model
from maxlogit.models.linear import LinearClassifier

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class Fit(Fitted, Model):
    """An unpenalised fit with its statistics.

    Coefficients are labelled by term. With several classes, `coef`, `se`, `z` and `p` have a column
    for each class but the base, and tables have a row for each (class, term). Saved fits hold no
    rows, so a loaded one has its tables, Wald tests and predictions, but nothing that refits.
    """

    kind = "logit"

    def summary(self, method: str = "wald", level: float = 0.95) -> Summary:
        """Return the model, its coefficients and its fit as text that notebooks show as a table."""
        return summarise(self, method, level)

    def table(self, method: str = "wald", level: float = 0.95) -> "DataFrame":
        """Return coef, se, z, p, low and high. With "profile", p is from likelihood ratios."""
        return tables.frame(self, tables.coefficients(self, method, level))

    def conf_int(self, method: str = "wald", level: float = 0.95) -> "DataFrame":
        """Return "wald" or "profile" limits, low and high. Firth's profile is the penalised one."""
        low, high = tables.intervals(self, method, level).T
        return tables.frame(self, {"low": low, "high": high})

    def odds_ratios(self, method: str = "wald", level: float = 0.95) -> "DataFrame":
        """Return odds_ratio, low, high and p, with a row for each factor's reference level."""
        return tables.odds_ratios(self, method, level)

    def drop1(self) -> "DataFrame":
        """Test each term that no interaction contains: df, statistic and p.

        These are likelihood-ratio tests, or Wald tests under a robust covariance.
        """
        return ratio_tests.drop1(self)

    def lr_test(self, other: "Fitted") -> Test:
        """Compare two nested fits of the same rows, in either order."""
        return ratio_tests.nested_test(self, other)

    def wald_test(self, hypotheses: Any) -> Test:
        """Test linear hypotheses jointly.

        Give text such as "age = 0" or "C(race)[T.2] = C(race)[T.3]", a list of such texts, or a
        matrix with a column per row of `table()`. With several classes, write "class:term".
        """
        return wald_test(self, hypotheses)

    def marginal_effects(self, level: float = 0.95) -> "DataFrame":
        """Return each variable's average effect on the probability, with delta-method errors.

        It is a derivative for numbers, and a difference for levels and 0/1 columns.
        """
        return margins.marginal_effects(self, level)

    def predict(
        self,
        data: Any = None,
        *,
        kind: str = "probability",
        interval: bool = False,
        level: float | None = None,
        offset: Any = None,
        group: Any = None,
    ) -> "Series | DataFrame":
        """Return a "probability", "link" or "class" for each row; NaN where a value is missing.

        Without `data`, for the rows that were fitted. `interval` adds se, low and high, at a
        `level` of 0.95 by default. An offset or group that was fitted by name is read from `data`,
        unless it is given here.
        """
        if level is not None and not interval:
            raise ValueError("level= is that of an interval. Pass interval=True too.")
        rows = prediction.read_rows(self, data, offset, group)
        return prediction.predict(self, rows, kind, 0.95 if interval and level is None else level)

    def predict_proba(self, data: Any, *, offset: Any = None, group: Any = None) -> Array:
        """Return a plain array of probabilities, with a column for each of `classes`."""
        rows = prediction.read_rows(self, data, offset, group)
        return rows.spread_out(prediction.probabilities(self, rows))

    def residuals(self, kind: str = "deviance") -> "Series | DataFrame":
        """Return "deviance", "pearson" or "response" residuals of the rows that were fitted."""
        return diagnostics.residuals(self, kind)

    def leverage(self) -> "Series":
        """Return each row's leverage; in a conditional fit, that of its set."""
        return diagnostics.leverage(self)

    def cooks_distance(self) -> "Series":
        """Return each row's Cook's distance; in a conditional fit, that of its set."""
        return diagnostics.cooks_distance(self)

    def vif(self) -> "DataFrame":
        """Return each term's generalised variance inflation: vif, df and vif ** (1 / df)."""
        return diagnostics.vif(self)

    def auc(self) -> float:
        """Return the area under the ROC curve; for several classes, the mean of one-vs-rest."""
        return diagnostics.auc(self)

    def brier(self) -> float:
        """Return the mean squared error of the probabilities, summed over several classes."""
        return diagnostics.brier(self)

    def calibration(self, bins: int = 10) -> "DataFrame":
        """Return the predicted and observed rates in groups of equal weight, by rising risk."""
        return diagnostics.calibration(self, bins)

    def to_classifier(self) -> LinearClassifier:
        """Return the same model as an estimator holds it, if its terms are plain columns."""
        if self.setup.group is not None:
            raise ValueError("A conditional logit scores sets of rows, which a classifier cannot.")
        model, weights = LinearClassifier(), self.estimates.weights
        model.encoding_ = self.inputs.to_encoding()
        model.classes_ = np.array(self.classes)
        model.coef_, model.intercept_ = weights[:-1].T.copy("F"), weights[-1].copy()
        model.threshold_, model.uses_offset_ = self.threshold, self.setup.offset is not None
        model.converged_, model.n_iter_, model.history_ = self.converged, np.array([0]), {}
        return model

    def to_state(self) -> dict[str, Any]:
        return {
            "inputs": self.inputs.to_state(),
            "setup": asdict(self.setup),
            "estimates": self.estimates.to_state(),
            "totals": asdict(self.totals),
            "left_out": asdict(self.left_out),
            "threshold": self.threshold,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimates, setup = (
            Estimates.from_state(state["estimates"]),
            checked(Setup(**state["setup"])),
        )
        width, n_scores = estimates.weights.shape
        saved = state["inputs"]
        inputs = (
            Layout.from_state(saved) if "formula" in saved else Encoded.from_state(saved, width - 1)
        )
        if len(inputs.names) != width - 1 or len(setup.classes) != max(2, n_scores):
            raise ValueError("its weights do not match its columns and classes")
        totals, left_out = Totals(**state["totals"]), LeftOut(**state["left_out"])
        fit = cls(inputs, setup, estimates, checked(totals), checked(left_out))
        if (threshold := state.get("threshold")) is not None:
            fit.threshold = float(threshold)
        fit.summary()  # It reads every saved fact, so a damaged one shows now.
        return fit

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
