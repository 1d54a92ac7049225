"""Sections as one HTML file that refers to nothing outside itself."""

import io
import os
import re
import warnings
from collections.abc import Sequence
from datetime import date

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from maxlogit import __version__
from maxlogit.report import blocks
from maxlogit.report.text import printable
from maxlogit.store.atomic import atomic_path

_INK = "#1f2933"
_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, in fonts of its own
    "svg.hashsalt": "maxlogit",
    "font.size": 9,
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK
    ),
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_MOST_CHARACTERS = 2000


def write_page(
    path: str | os.PathLike[str], title: str, subtitle: str, sections: Sequence[blocks.Section]
) -> None:
    environment = Environment(
        loader=PackageLoader("maxlogit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda v: v if isinstance(v, Markup) else printable(v, _MOST_CHARACTERS),
    )
    environment.filters |= {"svg": _svg, "kind": lambda block: type(block).__name__}
    html = environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        sections=[section for section in sections if section.blocks or section.lead],
        half=blocks.HALF,
        version=__version__,
        today=date.today().isoformat(),
    )
    with atomic_path(path) as temporary:
        temporary.write_text(html, encoding="utf-8")


def _svg(plot: blocks.Plot) -> Markup:
    """Draw a plot. Matplotlib escapes the text in it."""
    file = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((plot.width, plot.height), dpi=72)
        FigureCanvasSVG(figure)
        plot.draw(figure.subplots())
        TightLayoutEngine(pad=0.4).execute(figure)  # once: a figure's own engine would draw twice
        figure.savefig(file, format="svg", metadata=_NO_METADATA)
    svg = file.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # they would repeat in the page
    return Markup(re.sub(r"\s*\n\s*", " ", svg))
