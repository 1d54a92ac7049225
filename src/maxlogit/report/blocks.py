"""The parts of a page. All their text is plain, and escaped when the page is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

HALF, FULL = 4.5, 9.3
"""A plot's width in inches."""


@dataclass(frozen=True)
class Plot:
    title: str
    draw: Callable[[Axes], object]
    caption: str = ""
    width: float = HALF
    height: float = 3.2


@dataclass(frozen=True)
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1
    """How many columns come before the numbers."""
    half: bool = False


@dataclass(frozen=True)
class Figures:
    """Headline numbers, each as (name, value, remark)."""

    items: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Facts:
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Notes:
    items: Sequence[str]
    alarming: bool = False


Block = Plot | Table | Figures | Facts | Notes


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    lead: str = ""
    badge: str = ""
