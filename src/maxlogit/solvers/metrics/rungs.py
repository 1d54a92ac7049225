"""The metrics that suit a problem, from cheap to exact, and what each would cost."""

from dataclasses import dataclass
from typing import Literal

from maxlogit.design.dense import Dense
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.metrics.factors import FACTORS

MOST_MATRIX_ENTRIES = 64_000_000
"""Half a gigabyte: a full Hessian for 8,000 coefficients."""

# With 8 rows per coefficient, a sampled Hessian's eigenvalues are within a factor 2 of the truth.
_ROWS_PER_COEFFICIENT = 8
# Beyond that, rows are added while they cost less than this share of a pass.
_SAMPLE_BUDGET = 0.5
# A first metric may cost this many passes: more if the only cheaper one is the diagonal.
_OPENING_BUDGET, _UPGRADE_BUDGET = 20, 4

Kind = Literal["diagonal", "factors", "blocks", "full"]


@dataclass(frozen=True)
class Rung:
    kind: Kind
    n_rows: int
    cost: float
    """Rough nanoseconds to build."""
    at_once: bool = False
    """Whether all classes' blocks come from one product."""


def factorising_cost(size: int) -> float:
    return size**3 / 100 + 12 * size**2 + 1e5


def list_rungs(objective: Objective, most_entries: float) -> list[Rung]:
    likelihood = objective.likelihood
    family, design = likelihood.at_hand.family, likelihood.at_hand.design
    n, (width, n_scores), pass_cost = likelihood.n_rows, objective.shape, likelihood.pass_cost

    def rung(kind: Kind, growth: float) -> Rung:
        if kind == "full":
            size, copies = width * n_scores, 1
            row_cost = family.hessian_cost(design)
        else:
            size, copies, row_cost = width, n_scores, design.gram_cost()
        factorising = copies * factorising_cost(size)
        fetching = likelihood.hessian_overhead(copies * size**2)
        exact = Rung(kind, n, copies * n * row_cost + factorising + fetching)
        if not (likelihood.compiled and family.independent_rows):
            return exact
        affordable = _SAMPLE_BUDGET * min(n_scores, 2) * pass_cost / (row_cost * copies)
        rows = int(growth * max(_ROWS_PER_COEFFICIENT * size, affordable, 1000))
        cost = copies * (rows * row_cost + 3e5) + 5.0 * n * n_scores + factorising
        # Sparse data has rare columns, which a sample serves badly.
        worth = 2.5 if 2 * likelihood.n_stored > n * (width - 1) else 5.0
        return exact if exact.cost < worth * cost + fetching else Rung(kind, rows, cost + fetching)

    rungs = [Rung("diagonal", n, pass_cost)]
    dense = isinstance(design, Dense) and likelihood.at_hand is likelihood
    if dense and family.independent_rows and width > 4 * FACTORS and design.compiled:
        rows = min(n, max(2000, min(8 * width, n // 8)))
        rungs.append(Rung("factors", rows, 1.5 * pass_cost + rows * width * 5.0 + 1e6))
    if n_scores > 1 and n_scores * width**2 <= 2 * most_entries:
        blocks = rung("blocks", 1)
        cost = n * width**2 * (0.3 + n_scores / 150) + n_scores * factorising_cost(width)
        at_once = likelihood.at_hand is likelihood and n_scores > 20 and cost < 2 * blocks.cost
        rungs.append(Rung("blocks", n, cost, at_once=True) if at_once else blocks)
    if (width * n_scores) ** 2 <= most_entries:
        growth = 1
        while rungs[-1].kind != "full" or rungs[-1].n_rows < n:
            rungs.append(rung("full", growth))
            growth *= 4
    # Factors are no bargain beside a whole matrix that costs little more.
    if len(rungs) > 2 and rungs[1].kind == "factors" and rungs[2].cost < 1.5 * rungs[1].cost:
        del rungs[1]
    return rungs


def opening_rung(rungs: list[Rung], pass_cost: float) -> int:
    opening = 0
    for place, rung in enumerate(rungs[1:], 1):
        budget = _UPGRADE_BUDGET if opening else _OPENING_BUDGET * (1 + (rung.kind == "factors"))
        affordable = rung.cost <= max(budget * pass_cost, 1.5 * rungs[opening].cost)
        if affordable and rung.kind != rungs[place - 1].kind:
            opening = place
    return opening
