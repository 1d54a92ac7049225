"""A fit's table from sums over its rows alone, for data that is streamed or distributed."""

from collections.abc import Callable

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.encoded import Encoded
from maxlogit.inference.estimates import Estimates, statuses
from maxlogit.inference.information import invert
from maxlogit.inference.record import LeftOut, Setup, Totals
from maxlogit.inference.result import Fit
from maxlogit.inference.robust import sandwich_root, small_sample_factor, whitened_meat
from maxlogit.inference.sample import free_coefficients
from maxlogit.models.encoding import Encoding


def fit_from_sums(
    encoding: Encoding,
    setup: Setup,
    totals: Totals,
    *,
    coef: Array,
    hessian: Array,
    centre: Array,
    intercept: bool = True,
    aliased: Array | list[int] | None = None,
    outer: Array | None = None,
    product: Callable[[Array], Array] | None = None,
    left_out: LeftOut | None = None,
) -> Fit:
    """Return a fit that has all that a loaded one has. The optimum must be finite.

    `coef` is (p + 1) x K. `hessian`, and `outer` (the summed outer products of the rows' or
    clusters' gradients, for a robust `setup.cov`), are for the columns [X - centre, 1], class by
    class; without an intercept `centre` is zero. `product` multiplies the uncentred Hessian by a
    step, and is called only where nearly dependent columns need it.
    """
    asked = free_coefficients(coef.shape, intercept, setup.base)
    free = asked.copy()
    free[[] if aliased is None else aliased] = False
    root = invert(hessian, centre, free, product).root
    if setup.cov != "model":
        assert outer is not None
        meat = whitened_meat(outer, root, centre)
        if setup.cov != "HC0":
            meat *= small_sample_factor(totals.n, root.shape[2], totals.n_clusters or totals.n)
        root = sandwich_root(root, meat)
    weights = coef - coef[:, [setup.base]] if coef.shape[1] > 1 else coef
    df = totals.n_clusters and totals.n_clusters - 1
    estimates = Estimates(np.ascontiguousarray(weights), root, statuses(asked, free), df)
    return Fit(Encoded(encoding, intercept), setup, estimates, totals, left_out or LeftOut())
