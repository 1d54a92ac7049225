"""The `maxlogit` command. Each command parses its options, calls `maxlogit.workflow` and prints."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

import click

from maxlogit.cli import terminal
from maxlogit.cli.commands import app

BAD_INPUT = 2
CLOSED_PIPE = 141  # what a shell reports for SIGPIPE


def main() -> None:
    """Run the command line and exit."""
    # Leave through the `finally` blocks, which remove temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    terminal.survive_any_encoding()
    # Idle BLAS threads would spin for 2**28 cycles, on the cores that parse the file.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Collecting garbage among the objects that imports make, and again at exit, is wasted time.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    if status:
        _discard_unwritten_output()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. Bad input gives one plain message."""
    try:
        try:
            with app.make_context("maxlogit", list(arguments) or ["--help"]) as context:
                app.invoke(context)
        except click.exceptions.Exit as stop:
            return stop.exit_code
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return CLOSED_PIPE
    except (click.ClickException, ValueError, OSError, MemoryError) as error:
        terminal.tell(f"Error: {_explain(error)}")
        return BAD_INPUT
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return " ".join(error.format_message().split())
    if isinstance(error, MemoryError):
        return f"This job does not fit in memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return terminal.with_flags(str(error))


def _discard_unwritten_output() -> None:
    """Python flushes at exit, and would complain again of a closed pipe or a full disk."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
