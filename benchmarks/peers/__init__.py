"""Peers that fit a `Problem` and return its `Weights`."""

from functools import partial

from benchmarks.peers import external, libraries
from benchmarks.race import Entrant

_ALL = [
    *(
        Entrant(f"scikit-learn {solver}", partial(libraries.sklearn, solver=solver), (1e-4, 1e-10))
        for solver in libraries.SKLEARN_SOLVERS
    ),
    Entrant("intelex lbfgs", partial(libraries.intelex, solver="lbfgs"), (1e1, 1e-6)),
    Entrant("intelex newton-cg", partial(libraries.intelex, solver="newton-cg"), (1e-2, 1e-10)),
    *(
        Entrant(f"glum {solver}", partial(libraries.glum, solver=solver), (1e-3, 1e-7))
        for solver in libraries.GLUM_SOLVERS
    ),
    Entrant("skglm", libraries.skglm, (1e-4, 1e-10)),
    Entrant("statsmodels", libraries.statsmodels),
    Entrant("adelie", external.adelie, (1e-7, 1e-14)),
    Entrant("adelie one thread", partial(external.adelie, n_threads=1), (1e-7, 1e-14)),
    Entrant("glmnet", external.glmnet, (1e-7, 1e-13)),
    Entrant("adelie by a path", partial(external.by_path, external.adelie), (1e-7, 1e-14)),
    Entrant("glmnet by a path", partial(external.by_path, external.glmnet), (1e-7, 1e-13)),
]


def fitting_peers(favourite: str) -> list[Entrant]:
    """Every peer, the likely winner first, so that its time limits the search of the others."""
    return sorted(_ALL, key=lambda peer: peer.name != favourite)
