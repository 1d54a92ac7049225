"""Coordinate descent on compressed sparse columns, for any softmax-shaped Hessian.

In scores the Hessian is diag(mass) less, within each group, mass share'. Coefficient c joins
column `columns[c]` to class `classes[c]`.
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel


@kernel
def curvatures(
    starts: Array,
    rows: Array,
    values: Array,
    columns: Array,
    classes: Array,
    mass: Array,
    share: Array,
    groups: Array,
    own: Array,
    with_intercepts: Array,
) -> None:
    """Write each coefficient's second derivative with itself, and with every intercept."""
    for c in range(columns.size):
        k, group, by_mass, by_share, total = classes[c], -1, 0.0, 0.0, 0.0
        for entry in range(starts[columns[c]], starts[columns[c] + 1]):
            i, value = rows[entry], np.float64(values[entry])
            if groups[i] != group:
                total -= by_mass * by_share
                group, by_mass, by_share = groups[i], 0.0, 0.0
            amount = value * mass[i, k]
            total += value * amount
            by_mass += amount
            by_share += value * share[i, k]
            for other in range(with_intercepts.shape[1]):
                with_intercepts[c, other] += amount * (np.float64(other == k) - share[i, other])
        own[c] = total - by_mass * by_share


@kernel
def sweep(
    starts: Array,
    rows: Array,
    values: Array,
    columns: Array,
    classes: Array,
    cells: Array,
    groups: Array,
    group_change: Array,
    coupling: Array,
    coupled: Array,
    terms: Array,
    move: Array,
    visit: Array,
) -> float:
    """Minimise the model along each coefficient visited; return the curvature-weighted change.

    `cells[k, i]` holds mass, share and the score's change so far. A row of `terms` holds the
    coefficient, its lasso weight, its least and greatest move, the gradient, the curvature and the
    ridge. The intercepts follow at their best, through the low-rank term `coupling`.
    """
    moved = 0.0
    for c in visit:
        cell, first, last = cells[classes[c]], starts[columns[c]], starts[columns[c] + 1]
        coef, lasso, bend = terms[c, 0], terms[c, 1], terms[c, 5]
        slope = terms[c, 4] + terms[c, 6] * move[c]
        for entry in range(first, last):
            i = rows[entry]
            slope += values[entry] * cell[i, 0] * (cell[i, 2] - group_change[groups[i]])
        for k in range(coupled.size):
            slope -= coupling[c, k] * coupled[k]
        aim = move[c] - slope / bend
        new = min(max(-coef, aim - lasso / bend), aim + lasso / bend)
        new = min(max(new, terms[c, 2]), terms[c, 3])
        change = new - move[c]
        if change == 0.0:
            continue
        move[c] = new
        moved += bend * change**2
        for entry in range(first, last):
            i = rows[entry]
            cell[i, 2] += change * values[entry]
            group_change[groups[i]] += change * values[entry] * cell[i, 1]
        for k in range(coupled.size):
            coupled[k] += change * coupling[c, k]
    return moved
