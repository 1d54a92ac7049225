"""Which factors of a term lose a level, so that no term repeats what earlier ones span.

This is the rule of patsy and formulaic: https://patsy.readthedocs.io/en/latest/formulas.html
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

from maxlogit.inference.expressions import Expression
from maxlogit.inference.formula import Term

Scope = dict[Expression, bool]
"""Some of a term's factors, each with whether it is coded with one column fewer."""

_MOST_CROSSED_FACTORS = 8


def scopes_of(
    terms: Sequence[Term], spanning: Collection[Expression], intercept: bool
) -> Iterator[tuple[Term, list[Scope]]]:
    """Yield each term with the scopes that it adds. `spanning` factors' columns sum to one."""
    spanned: set[frozenset[Expression]] = {frozenset()} if intercept else set()
    for term in terms:
        if sum(factor in spanning for factor in term) > _MOST_CROSSED_FACTORS:
            raise ValueError(f"An interaction may cross {_MOST_CROSSED_FACTORS} factors at most.")
        # A factor in full is its reduced form plus the constant.
        choices = [(factor, None) if factor in spanning else (factor,) for factor in term]
        subsets = [[factor for factor in chosen if factor] for chosen in product(*choices)]
        new = [
            {f: f in spanning for f in part} for part in subsets if frozenset(part) not in spanned
        ]
        spanned.update(map(frozenset, new))
        yield term, _merged(new)


def _merged(scopes: list[Scope]) -> list[Scope]:
    """Join each pair that differs by one reduced factor into one scope with it in full."""
    merged: list[Scope] = []
    for scope in sorted(scopes, key=len):
        for smaller in merged:
            extra = [factor for factor, cut in scope.items() if smaller.get(factor) != cut]
            if len(smaller) == len(scope) - 1 and len(extra) == 1 and scope[extra[0]]:
                merged.remove(smaller)
                merged = _merged([*merged, scope | {extra[0]: False}])
                break
        else:
            merged.append(scope)
    return merged
