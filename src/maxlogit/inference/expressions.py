"""The code inside a formula, such as `log(age)`, read as a tree and never run by Python.

Only the operators and functions listed in `transforms` exist, so a formula from a model file can
do nothing but arithmetic on columns.
"""

import ast
import keyword
import re
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from maxlogit.inference import transforms
from maxlogit.inference.source import Source

QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")
# Words that Python reserves but a formula does not, so they can name columns.
_FREE_WORDS = set(keyword.kwlist) - {"and", "or", "not", "in", "True", "False", "None"}
_NO_IDENTIFIER = re.compile(rf"{QUOTED.pattern}|(?<![\w.])({'|'.join(sorted(_FREE_WORDS))})\b")
_ALIAS = re.compile(r"_quoted(\d+)_")
_MOST_NODES = 2000


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    options: dict[str, "Node"] = field(default_factory=dict)


@dataclass(frozen=True)
class Constant:
    value: Any


Node = Call | Constant | str
"""A string is a column's name."""


@dataclass(frozen=True)
class Expression:
    text: str
    """Spelt as formulaic spells it in a term's name."""
    tree: Node = field(compare=False)
    is_column: bool = False

    @classmethod
    def column(cls, name: str) -> "Expression":
        return cls(name, name, True)

    @classmethod
    def parse(cls, code: str) -> "Expression":
        quoted: list[str] = []

        def hide(match: re.Match[str]) -> str:
            if match[1]:
                return match[1]
            quoted.append(match[3] or match[2])
            return f" _quoted{len(quoted) - 1}_ "

        try:
            tree = ast.parse(_NO_IDENTIFIER.sub(hide, code).strip(), mode="eval").body
            if sum(1 for _ in ast.walk(tree)) > _MOST_NODES:
                raise ValueError("it is too long")
            text = _ALIAS.sub(lambda match: f"`{quoted[int(match[1])]}`", ast.unparse(tree))
            return cls(text, _read(tree, quoted))
        except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError) as error:
            reason = error.msg if isinstance(error, SyntaxError) else error
            raise ValueError(f"A formula cannot hold {code[:200]!r}: {reason}.") from None

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(_columns(self.tree)))


def _columns(node: Node) -> list[str]:
    if isinstance(node, Call):
        return [name for n in (*node.arguments, *node.options.values()) for name in _columns(n)]
    return [node] if isinstance(node, str) else []


def _dotted(node: ast.expr, quoted: list[str]) -> str | None:
    if isinstance(node, ast.Name):
        alias = _ALIAS.fullmatch(node.id)
        return quoted[int(alias[1])] if alias else node.id
    if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
        owner = _dotted(node.value, quoted)
        return owner and f"{owner}.{node.attr}"
    return None


def _read(node: ast.expr, quoted: list[str]) -> Node:
    def call(function: str, *arguments: ast.expr) -> Call:
        return Call(function, tuple(_read(argument, quoted) for argument in arguments))

    def operator(op: ast.AST, *operands: ast.expr) -> Call:
        if isinstance(op, ast.BitXor):
            raise ValueError("write a power as x**2, not x^2")
        if type(op).__name__ not in transforms.OPERATORS:
            raise ValueError(f"the operator {type(op).__name__} is not allowed")
        return call(type(op).__name__, *operands)

    if (name := _dotted(node, quoted)) is not None:
        return Call(name, ()) if name in transforms.NAMED_VALUES else name
    match node:
        case ast.Constant(value) if value is None or isinstance(value, int | float | str):
            return Constant(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return Constant(-number)
        case ast.List(items) | ast.Tuple(items):
            return call("list", *items)
        case ast.BinOp(left, op, right):
            return operator(op, left, right)
        case ast.UnaryOp(unary, operand):
            return operator(unary, operand)
        case ast.BoolOp(joint, values):
            parts = [_read(value, quoted) for value in values]
            return reduce(lambda a, b: Call(type(joint).__name__, (a, b)), parts)
        case ast.Compare(left, ops, rest):
            tests = map(operator, ops, [left, *rest], rest)
            return reduce(lambda a, b: Call("And", (a, b)), tests)
        case ast.Call(ast.Name("Q"), [ast.Constant(str(column))], []):
            return column
        case ast.Call(ast.Attribute(owner, "astype"), [ast.Name("int" | "float" as kind)], []):
            return call("np.trunc" if kind == "int" else "np.positive", owner)
        case ast.Call(function, arguments, keywords):
            name = _dotted(function, quoted)
            if name not in transforms.FUNCTIONS:
                if not (
                    isinstance(function, ast.Attribute) and function.attr in transforms.METHODS
                ):
                    raise ValueError(transforms.unknown_function(name or ast.unparse(function)))
                name, arguments = transforms.METHODS[function.attr], [function.value, *arguments]
            if any(not word.arg or word.arg.startswith("_") for word in keywords):
                raise ValueError(f"{name} has no such option")
            options = {str(word.arg): _read(word.value, quoted) for word in keywords}
            return Call(name, call(name, *arguments).arguments, options)
    raise ValueError(f"{ast.unparse(node)[:80]!r} is not a column, number, operator or transform")


def evaluate(node: Node, source: Source | None, learnt: dict[str, dict[str, Any]]) -> Any:
    """Work out a tree's value. What its transforms learn from the first data stays in `learnt`."""
    count = 0

    def value(node: Node) -> Any:
        nonlocal count
        if isinstance(node, Constant):
            return node.value
        if isinstance(node, str):
            if source is None:
                raise ValueError(f"{node!r} stands where a fixed value is needed")
            if source.is_categorical(node):
                return source.labels(node)
            return source.number(node).astype(np.float64, copy=False)
        arguments = [value(argument) for argument in node.arguments]
        options = {name: value(option) for name, option in node.options.items()}
        if node.function not in transforms.LEARNING:
            return transforms.apply(node.function, arguments, options)
        count += 1
        state = learnt.setdefault(f"{node.function} {count}", {})
        return transforms.apply_learning(node.function, arguments, options, state)

    with np.errstate(all="ignore"):
        return value(node)
