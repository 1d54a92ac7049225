"""What the plots share: colours, axes, and users' text shown as text."""

from collections.abc import Sequence
from functools import cache
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from maxlogit.report.text import printable

# After Okabe and Ito, whose colours stay distinct for colour-blind readers.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31")
GREY = "#8a939d"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (4, 3)), "zorder": 1}

_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
)


@cache
def _chinese_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _CHINESE_FONTS if name in installed][:1]


def as_text(texts: Sequence[str]) -> dict[str, Any]:
    """Return text properties under which `$` starts no formula and Chinese has a font."""
    plain = {"parse_math": False, "usetex": False}
    if all(text.isascii() for text in texts):
        return plain
    return {**plain, "fontfamily": [*rcParams["font.family"], *_chinese_fonts()]}


def shortened(name: Any, most: int) -> str:
    """Cut a name to the width of about `most` small letters."""
    text = printable(name, most)
    width = sum(2.0 if east_asian_width(c) in "WF" else 1.5 if c.isupper() else 1.0 for c in text)
    return text if width <= most else printable(name, int(most * len(text) / width))


def prepare(ax: Axes | None, x_label: str = "", y_label: str = "", grid: Any = "both") -> Axes:
    """Style the axis, or a new figure's."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    if grid:
        ax.grid(axis=grid, color="#e9ecef", linewidth=0.7)
        ax.set_axisbelow(True)
    ax.set_xlabel(shortened(x_label, 50), **as_text([x_label]))
    ax.set_ylabel(shortened(y_label, 50), **as_text([y_label]))
    return ax


def name_ticks(axis: Any, names: Sequence[Any], most: int = 36, **properties: Any) -> None:
    """Label positions 0, 1, 2 and so on."""
    texts = [shortened(name, most) for name in names]
    axis.set_ticks(range(len(texts)), texts, **as_text(texts), **properties)
    axis.set_tick_params(length=0)


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[Any], **properties: Any) -> None:
    texts = [shortened(name, 36) for name in names]
    properties = {"fontsize": "small", "edgecolor": "none", "framealpha": 0.85, **properties}
    box = ax.legend(handles, ["name"] * len(texts), **properties)
    # Set afterwards, since Matplotlib hides a label that starts with an underscore.
    for label, text in zip(box.get_texts(), texts, strict=True):
        label.set(text=text, **as_text(texts))


def legend_above(ax: Axes, handles: Sequence[Any], names: Sequence[Any], columns: int) -> None:
    """For curves that leave no corner free."""
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "borderaxespad": 0}
    legend(ax, handles, names, ncols=columns, columnspacing=1.2, **place)


def log_ticks(axis: Any) -> None:
    """Label a logarithmic axis with plain numbers, enough of them for its range."""
    low, high = sorted(axis.get_view_interval())
    if high < 2.5 * low:
        axis.set_major_locator(MaxNLocator(5))
    else:
        steps = (1.0, 2.0, 5.0) if high < 60 * low else (1.0,)
        axis.set_major_locator(LogLocator(subs=steps, numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    axis.set_tick_params(which="minor", length=0)
