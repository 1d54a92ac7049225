"""Rows gathered into the sets of a conditional logit."""

from dataclasses import replace

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.matched import Matched
from maxlogit.inference.record import LeftOut
from maxlogit.inference.source import Source
from maxlogit.objective.choice import Choice
from maxlogit.objective.families import Family


def sort_into_sets(groups: Array) -> tuple[Array | None, Array]:
    """Return the order that brings each set's rows together, if needed, and the sets' edges."""
    order = None if (groups[1:] >= groups[:-1]).all() else np.argsort(groups, kind="stable")
    groups = groups if order is None else groups[order]
    starts = np.flatnonzero(np.concatenate([[True], groups[1:] != groups[:-1]])[: len(groups)])
    return order, np.append(starts, len(groups))


def set_numbers(edges: Array) -> Array:
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def sets_family(target: Array, weight: Array | None, edges: Array) -> Choice:
    """Return the likelihood of sets that each hold an event and a row without one."""
    several = np.count_nonzero(target) > len(edges) - 1
    return (Matched if several else Choice)(target, weight, edges=edges)


def gather_sets(
    family: Family, columns: dict[str, Array], source: Source, left_out: LeftOut
) -> tuple[Array | None, Choice, LeftOut]:
    """Return the rows of the informative sets in order (None for all, as they are), and more."""
    if family.n_scores > 1 or family.target.dtype.kind == "f":
        raise ValueError(
            "conditional_logit needs one row per alternative or subject, and a response of two "
            "classes that marks the chosen rows or cases."
        )
    order, edges = sort_into_sets(columns["group"])
    rows = np.arange(source.n_rows) if order is None else order
    sizes = np.diff(edges)
    for option in ("weights", "frequency", "cluster"):
        if option in columns:
            values = columns[option][rows]
            differs = values != np.repeat(values[edges[:-1]], sizes)
            if differs.any():
                raise ValueError(
                    f"{option} changes within the set of row "
                    f"{source.position(rows[differs.argmax()])}. It applies to whole sets, so give "
                    "all rows of a set the same value."
                )
    events = np.add.reduceat(family.target[rows], edges[:-1], dtype=np.int64)
    useful = (events > 0) & (events < sizes)
    if not useful.any():
        raise ValueError(
            "No set holds both an event and a row without one, so there is nothing to fit. "
            "Check that group= names the sets, not the rows."
        )
    left_out = replace(
        left_out,
        sets_without_event=int(np.count_nonzero(events == 0)),
        sets_of_only_events=int(np.count_nonzero(events == sizes)),
        rows_in_those_sets=int(sizes[~useful].sum()),
    )
    if not useful.all():
        rows = order = rows[np.repeat(useful, sizes)]
        edges = np.concatenate([[0], np.cumsum(sizes[useful])])
    family = family if order is None else family.rows(order)
    return order, sets_family(family.target, family.weight, edges), left_out
