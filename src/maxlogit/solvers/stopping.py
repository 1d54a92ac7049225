"""When a fit is close enough: judged on the objective and on every row's score."""

import math
from dataclasses import dataclass, field

from maxlogit.design.base import LARGE_STORED_VALUES
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.method import Proposal

WIDE_COEFFICIENTS = 2000
# A decrement below this share of the objective is the square of rounding error.
_ROUNDING_DECREMENT = 1e-26
# Below this share, a decrement that has stopped shrinking is noise.
_NOISY_DECREMENT = 1e-11
# Below this share, a fall cannot show in double precision.
_INVISIBLE = 1e-16


def is_wide(objective: Objective) -> bool:
    return (objective.shape[0] - 1) * objective.shape[1] > WIDE_COEFFICIENTS


@dataclass(frozen=True)
class Accuracy:
    gap: float
    """Relative to the objective."""
    promised_score: float
    """Relative to 1 + |score|."""
    wanted_score: float
    """What is aimed at, if rounding allows."""

    @classmethod
    def of(cls, objective: Objective, tol: float) -> "Accuracy":
        """Small problems go on to rounding error; wide and large ones need only the objective."""
        wide, score = is_wide(objective), 100 * tol
        if objective.likelihood.n_stored <= LARGE_STORED_VALUES:
            return cls(tol, score, score * (0.1 if wide else 1e-5))
        # Without a penalty, only settled scores show that the optimum is finite.
        if wide and not objective.penalty.unpenalised[:-1].any():
            return cls(tol, math.inf, math.inf)
        return cls(tol, score, score)


@dataclass
class Progress:
    """The steps so far, and what they imply about the distance left."""

    accuracy: Accuracy
    decrements: list[float] = field(default_factory=list)
    falls: list[float] = field(default_factory=list)
    changes: list[float] = field(default_factory=list)

    def record(self, proposal: Proposal, fall: float, score_change: float) -> None:
        self.decrements.append(proposal.decrement)
        self.falls.append(max(fall, 0.0))
        self.changes.append(score_change)

    def forget(self) -> None:
        self.decrements, self.falls, self.changes = [], [], self.changes[-1:]

    def arrived(self, value: float, proposal: Proposal) -> bool:
        """Whether the proposed step ends within the accuracy wanted."""
        if abs(proposal.decrement) <= _ROUNDING_DECREMENT * value:
            return True
        allowed = self.accuracy.gap * value
        if proposal.score_error is not None:
            return proposal.score_error < self.accuracy.wanted_score and proposal.gap <= allowed
        if not self.decrements or proposal.gap > allowed or proposal.decrement < -1e-15 * value:
            return False
        contraction = abs(proposal.decrement) / self.decrements[-1]
        # In a long run the metric is poor, and the falls so far are a second witness.
        slow = len(self.falls) > 5 and self.falls[-1] > 1e-4 * allowed
        if slow and 4 * _remainder(self.falls, contraction) > allowed:
            return False
        # A fit that needed several steps has uneven curvature, and its rate is less to be trusted.
        wanted = self.accuracy.wanted_score / (3 if len(self.changes) > 3 else 1)
        return wanted == math.inf or _remainder(self.changes, math.sqrt(contraction)) <= wanted

    def stalled(self, value: float, proposal: Proposal) -> bool:
        """Whether rounding has ended all progress."""
        if len(self.decrements) >= 10 and max(self.decrements[-10:]) < _INVISIBLE * value:
            return True
        patience = max(5, len(self.decrements) // 5)
        if len(self.decrements) <= patience or proposal.decrement > _NOISY_DECREMENT * value:
            return False
        return min(self.decrements[-patience:]) > 0.7 * min(self.decrements[:-patience])

    def keeps_promise(self, value: float, proposal: Proposal) -> bool:
        """Whether a fit that can go no further is accurate enough all the same."""
        if proposal.score_error is not None:
            return False
        change = min(self.changes[-3:], default=0.0)
        if self.decrements:
            change *= min(1.0, 3 * math.sqrt(abs(proposal.decrement) / self.decrements[-1]))
        # Rows predicted to the last digit can drift on without the objective knowing.
        steady = (
            change <= self.accuracy.promised_score / 3
            or abs(proposal.decrement) < _INVISIBLE * value
        )
        return steady and abs(proposal.decrement) <= 0.01 * self.accuracy.gap * value

    def drifting(self, first_value: float) -> bool:
        """Whether scores keep moving though the objective has stopped: the sign of separation."""
        if len(self.decrements) < 4 or self.decrements[-1] > 1e-8 * first_value:
            return False
        return min(self.changes[-2:]) > max(3e-3, 0.4 * max(self.changes[-4:-2]))


def _remainder(steps: list[float], least_ratio: float) -> float:
    """Estimate what is left of a shrinking series, with more margin the slower it shrinks.

    In a long run, sums over windows smooth out uneven steps, and the last step shows a slowing.
    """

    def tail(window: int, least: float, most: float) -> float:
        recent, before = sum(steps[-window:]), sum(steps[-2 * window : -window])
        ratio = recent / before if before > 0 else max(min(0.1, 30 * least), 2 * least)
        ratio = min(max(ratio, least), most)
        if ratio >= 1:
            return math.inf
        return recent * ratio / (1 - ratio) * min(8.0, max(0.2, 6 * ratio, 20 * ratio**2))

    if len(steps) < 12:
        return tail(1, least_ratio, 1.0)
    return max(tail(len(steps) // 6, 0.0, 1.0), tail(1, least_ratio, 0.7))
