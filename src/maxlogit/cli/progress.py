"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from maxlogit.cli.terminal import escaped

Share = Callable[[], float | None]

_DELAY = 0.7  # seconds; quicker commands show no bar, and do not pay for importing one
_PAUSE = 0.1


class Stages:
    """Call it to name the stage that begins; `share` may tell how much of that stage is done."""

    def __init__(self) -> None:
        self.current: tuple[str, Share | None] = ("Starting", None)
        self.finished = threading.Event()

    def __call__(self, name: str, share: Share | None = None) -> None:
        self.current = (name, share)


@contextmanager
def progress(wanted: bool = True) -> Iterator[Stages]:
    """Draw the stages while the block runs, if standard error is a terminal."""
    stages = Stages()
    if not (wanted and sys.stderr.isatty()):
        yield stages
        return
    painter = threading.Thread(target=_draw, args=(stages,), daemon=True)
    painter.start()
    try:
        yield stages
    finally:
        stages.finished.set()
        painter.join()


def _draw(stages: Stages) -> None:
    started = perf_counter()
    if stages.finished.wait(_DELAY):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as live:
        while not stages.finished.is_set():
            name, ask = stages.current
            share = ask() if ask else None
            line = Table.grid(padding=(0, 1))
            line.add_row(
                Text(escaped(name)),
                ProgressBar(None if share is None else 1.0, share or 0.0, width=30),
                Text("" if share is None else f"{share:4.0%}"),
                Text(f"{perf_counter() - started:.0f} s"),
            )
            live.update(line, refresh=True)
            stages.finished.wait(_PAUSE)
