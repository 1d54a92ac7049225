"""A formula's text as a response and a list of terms. The algebra of terms is formulaic's."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from maxlogit.inference.expressions import QUOTED, Expression

Term = tuple[Expression, ...]

_MOST_PRODUCTS = 2_000_000
_FULL_WIDTH = str.maketrans("～＋－＊／：＾＝＜＞（）［］，“”‘’", "~+-*/:^=<>()[],\"\"''")
_OUTSIDE_QUOTES = re.compile(f"{QUOTED.pattern}|([{''.join(map(chr, _FULL_WIDTH))}])")


@dataclass(frozen=True)
class Formula:
    response: tuple[Expression, ...]
    """A label, or counts of successes and of failures."""
    terms: tuple[Term, ...]
    intercept: bool = True
    written: str | None = None
    """The text as it was given, if there was one."""

    @classmethod
    def of_columns(cls, response: str, columns: Sequence[str]) -> "Formula":
        """Return `response ~ a + b + ...` for columns of any names at all."""
        terms = tuple((Expression.column(name),) for name in columns)
        return cls((Expression.column(response),), terms)

    @classmethod
    def parse(cls, text: str, columns: Sequence[str], reserved: Collection[str] = ()) -> "Formula":
        """Read a formula. A dot stands for the `columns` other than the response and `reserved`."""
        pieces = read_tokens(text)
        tildes = [i for i, piece in enumerate(pieces) if isinstance(piece, str) and "~" in piece]
        if len(tildes) != 1:
            raise ValueError(f"The formula {text!r} needs one ~, as in 'y ~ age + C(race)'.")
        left = [piece for piece in pieces[: tildes[0]] if isinstance(piece, Expression)]
        used = {*reserved, *(name for expression in left for name in expression.variables)}
        others = [Expression.column(name) for name in columns if name not in used]
        response, terms = _added_up(pieces, tildes[0]) or _expanded(text, pieces, others)
        if len(response) not in (1, 2) or any(len(term) != 1 for term in response):
            raise ValueError(
                f"The left side of {text!r} must be one response, or 'successes + failures'."
            )
        return cls(
            tuple(term[0] for term in response), tuple(filter(None, terms)), () in terms, text
        )

    @property
    def text(self) -> str:
        if self.written is not None:
            return self.written
        left = " + ".join(map(_spelt, self.response))
        right = [":".join(map(_spelt, term)) for term in self.terms]
        return f"{left} ~ {' + '.join(right if self.intercept else ['0', *right]) or '1'}"

    def to_state(self) -> dict[str, Any]:
        return {
            "text": self.written,
            "response": [*map(_expression_state, self.response)],
            "terms": [[*map(_expression_state, term)] for term in self.terms],
            "intercept": self.intercept,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Formula":
        """Rebuild a formula from its terms, and check that its text shows the same code."""
        response = tuple(map(_expression_from, state["response"]))
        terms = tuple(tuple(map(_expression_from, term)) for term in state["terms"])
        if not (len(response) in (1, 2) and all(terms)):
            raise ValueError("its formula lacks a response or has an empty term")
        if state["text"] is not None:
            shown = set(read_tokens(state["text"]))
            if any(not e.is_column and e not in shown for term in (response, *terms) for e in term):
                raise ValueError("its formula and its terms differ")
        return cls(response, terms, bool(state["intercept"]), state["text"])


def read_tokens(text: str) -> list[Expression | str]:
    """Split a formula into factors and the signs between them; refuse code that is not allowed."""
    from formulaic.errors import FormulaicError
    from formulaic.parser.algos.tokenize import tokenize

    if not isinstance(text, str):
        raise ValueError(
            f"The formula is a {type(text).__name__}; give text such as 'y ~ age + C(race)'. "
            "For arrays, fit LogisticRegression(C=np.inf) and call maxlogit.infer."
        )
    plain = _OUTSIDE_QUOTES.sub(lambda m: m[3].translate(_FULL_WIDTH) if m[3] else m[0], text)
    quotes: list[str] = []

    def hide(match: re.Match[str]) -> str:
        """formulaic would count the brackets in a level such as '(40, 60]'."""
        quotes.append(match[0][1:-1])
        return f"{match[0][0]}\0{len(quotes) - 1}\0{match[0][0]}"

    pieces: list[Expression | str] = []
    try:
        for token in tokenize(QUOTED.sub(hide, plain.replace("\0", " "))):
            kind = token.kind and token.kind.value
            word = re.sub(r"\0(\d+)\0", lambda match: quotes[int(match[1])], token.token)
            if kind == "python":
                pieces.append(Expression.parse(word))
            elif kind == "name" and token.token != ".":
                pieces.append(Expression.column(word))
            else:
                pieces.append("%in%" if word == "in" else word)
    except FormulaicError as error:
        raise _unreadable(text, error) from None
    return pieces


Sides = tuple[list[Term], list[Term]]


def _added_up(pieces: list[Expression | str], tilde: int) -> Sides | None:
    """Read the common `y ~ a + b + c` directly, since formulaic's time is square in its length."""
    terms = [(piece,) for piece in pieces[::2] if isinstance(piece, Expression)]
    if (
        tilde != 1
        or pieces[1::2] != ["~", *["+"] * (len(terms) - 2)]
        or len(pieces) != 2 * len(terms) - 1
    ):
        return None
    return [terms[0]], [(), *dict.fromkeys(terms[1:])]


def _expanded(text: str, pieces: list[Expression | str], dot: list[Expression]) -> Sides:
    from formulaic import Formula as Algebra
    from formulaic.errors import FormulaicError

    # formulaic sees only stand-in names, so it evaluates nothing and no name can confuse it.
    dot = dot if "." in pieces else []
    known = dict.fromkeys([*(piece for piece in pieces if isinstance(piece, Expression)), *dot])
    aliases = {expression: f"f{i}" for i, expression in enumerate(known)}
    meaning = {alias: expression for expression, alias in aliases.items()}
    _check_powers(pieces, len(aliases))
    masked = " ".join(aliases[p] if isinstance(p, Expression) else p for p in pieces)
    context = {"__formulaic_variables_available__": [aliases[expression] for expression in dot]}
    try:
        parsed = Algebra(masked, _context=context)
    except (FormulaicError, RecursionError) as error:
        reason = re.sub(r"\bf\d+\b", lambda match: meaning[match[0]].text, str(error))
        raise _unreadable(text, reason) from None
    left, right = (_terms(text, getattr(parsed, side, ()), meaning) for side in ("lhs", "rhs"))
    return left, right


def _unreadable(text: str, reason: object) -> ValueError:
    first_line = str(reason).partition("\n")[0]
    return ValueError(f"The formula {text!r} cannot be read. {first_line}")


def _check_powers(pieces: list[Expression | str], n_factors: int) -> None:
    for base, sign, power in zip(pieces, pieces[1:], pieces[2:], strict=False):
        if sign not in ("**", "^") or not (isinstance(power, str) and power.isdecimal()):
            continue
        if isinstance(base, Expression):
            raise ValueError(
                f"In a formula, {base.text}{sign}{power} crosses a term with itself, which changes "
                f"nothing. For a power, write I({_spelt(base)}**{power})."
            )
        if n_factors ** min(int(power), 99) > _MOST_PRODUCTS:
            raise ValueError(f"The power {power} makes too many interactions. Use a lower one.")


def _terms(text: str, side: Any, meaning: dict[str, Expression]) -> list[Term]:
    """Return one side's terms, with the intercept as an empty one."""
    if side and isinstance(side, tuple):
        raise ValueError(
            f"The formula {text!r} has parts joined by |. For fixed effects, add C(group) or "
            "use conditional_logit."
        )
    terms = []
    for term in side:
        aliases = [factor.expr for factor in term.factors if factor.expr != "1"]
        if stray := [alias for alias in aliases if alias not in meaning]:
            raise ValueError(f"The formula {text!r} uses {stray[0]} as a term. Put it in I(...).")
        terms.append(tuple(meaning[alias] for alias in aliases))
    return terms


def _spelt(expression: Expression) -> str:
    bare = not expression.is_column or expression.text.isidentifier()
    return expression.text if bare else f"`{expression.text}`"


def _expression_state(expression: Expression) -> dict[str, str]:
    return {"column" if expression.is_column else "code": expression.text}


def _expression_from(state: dict[str, str]) -> Expression:
    if "code" in state:
        return Expression.parse(state["code"])
    return Expression.column(str(state["column"]))
