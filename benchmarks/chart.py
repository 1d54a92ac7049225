"""Draw the ratios of a saved run: `python -m benchmarks.chart results.json docs/speed.svg`."""

import json
import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

_MET, _MISSED = "#2a6f97", "#c9772b"


def draw(results: Path, out: Path) -> None:
    races = [race for race in json.loads(results.read_text()) if race["ratio"]]
    races.sort(key=lambda race: race["ratio"])
    names, ratios = [race["race"] for race in races], [race["ratio"] for race in races]
    figure = Figure(figsize=(7, 0.9 + 0.24 * len(races)), layout="constrained")
    axis = figure.subplots()
    colours = [_MET if race["ratio"] >= race["target"] else _MISSED for race in races]
    bars = axis.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axis.bar_label(
        bars, [f"{ratio:.1f}×" if ratio < 10 else f"{ratio:.0f}×" for ratio in ratios], padding=3
    )
    axis.set(xscale="log", xlim=(1, 1.5 * ratios[-1]), ymargin=0.01)
    axis.set_xlabel("Times faster than the fastest peer (orange: below its target)")
    axis.xaxis.set_major_formatter("{x:g}×")
    axis.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "maxlogit"}):
        figure.savefig(out, metadata={"Date": None} if out.suffix == ".svg" else None)


if __name__ == "__main__":
    draw(*map(Path, sys.argv[1:]))
