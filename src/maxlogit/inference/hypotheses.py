"""Wald tests of linear hypotheses, given as text or as a matrix."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.estimates import Status, Test
from maxlogit.inference.fitted import Fitted


def wald_test(fit: Fitted, hypotheses: Any) -> Test:
    names = fit.names()
    texts = [hypotheses] if isinstance(hypotheses, str) else hypotheses
    if isinstance(texts, list | tuple) and texts and all(isinstance(text, str) for text in texts):
        contrasts, values = _parsed(", ".join(texts), names)
    else:
        contrasts, values = np.atleast_2d(np.asarray(hypotheses, np.float64)), np.zeros(1)
    if contrasts.shape[1:] != (len(names),) or not (
        np.isfinite(contrasts).all() and contrasts.any()
    ):
        raise ValueError(
            f"Each hypothesis needs {len(names)} finite weights, not all of them zero."
        )
    aliased = contrasts.any(axis=0) & (fit.estimates.shown_status == Status.ALIASED)
    if aliased.any():
        raise ValueError(f"{names[aliased.argmax()]} is aliased, so it cannot be tested.")
    solution = np.linalg.lstsq(contrasts, values * np.ones(len(contrasts)))[0]
    if not np.allclose(contrasts @ solution, values):
        raise ValueError("The hypotheses contradict one another.")
    return fit.estimates.wald_test(contrasts, values)


def _parsed(text: str, names: list[str]) -> tuple[Array, Array]:
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    aliases = {name: f"_b{number}_" for number, name in enumerate(names)}
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    masked = re.sub(rf"(?<![\w.])`?({choices})`?(?![\w.])", lambda match: aliases[match[1]], text)
    # formulaic would read a = b = 0 as one equation.
    chains = [equation.replace("==", "=").split("=") for equation in masked.split(",")]
    pairs = (pair for sides in chains for pair in pairwise(sides if sides[1:] else [*sides, "0"]))
    masked = ", ".join(map("=".join, pairs))
    try:
        parsed = LinearConstraints.from_spec(
            masked, [f"_b{number}_" for number in range(len(names))]
        )
    except (FormulaicError, ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
        raise ValueError(
            f"Cannot read the hypothesis {text!r}. Write linear equations in the names of the "
            f"coefficients, such as '{names[-1]} = 0'."
        ) from None
    return parsed.constraint_matrix.astype(np.float64), parsed.constraint_values.astype(np.float64)
