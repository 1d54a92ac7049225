"""Run an entrant in a process of its own, so that it shares no threads or memory with others."""

import multiprocessing
import os
import signal
import tempfile
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self

import numpy as np

from benchmarks.clock import Clock
from benchmarks.race import Entrant, Race, Skip

REPEATS = 3
RUN_ONCE_ABOVE = 20.0  # Seconds; above what a first call spends compiling.
# Three calls of a millisecond each are mostly noise, so these are repeated for this many seconds.
SHORTEST_TRIAL = 0.1
TOO_SLOW = "stopped: too slow to win"


@dataclass
class Result:
    """An entrant's best time and checked values, or the `problem` that left it without any."""

    name: str
    tol: float | None = None
    seconds: float | None = None
    extra_bytes: int | None = None
    values: list[float] | None = None
    problem: str | None = None


class Runner:
    """A forked child that runs one entrant on request. Use it in a `with` block."""

    def __init__(self, race: Race, entrant: Entrant, inputs: Any) -> None:
        self.race, self.entrant, self.inputs = race, entrant, inputs

    def __enter__(self) -> Self:
        self._scratch = tempfile.TemporaryDirectory()  # a stopped child cannot tidy up
        self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()
        self._scratch.cleanup()

    def _start(self) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, child_end = context.Pipe()
        self._child = context.Process(target=self._serve, args=(child_end,))
        self._child.start()
        child_end.close()

    def _stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.kill()
        self._child.join()
        self._pipe.close()

    def run(
        self, tol: float | None = None, *, limit: float | None = None, repeat: bool = True
    ) -> Result:
        """Return the best of several timings, or one timing if not `repeat`."""
        if not self._child.is_alive():
            self._start()
        self._pipe.send((tol, limit, repeat))
        # The child's own workers may hold the pipe open after its death.
        while not self._pipe.poll(0.2) and self._child.is_alive():
            pass
        with suppress(EOFError):
            if self._pipe.poll():
                return self._pipe.recv()
        self._child.join()
        self._stop()
        if self._child.exitcode == -signal.SIGALRM:
            return Result(self.entrant.name, tol, problem=TOO_SLOW)
        return Result(self.entrant.name, tol, problem=f"died with status {self._child.exitcode}")

    def _serve(self, pipe: Connection) -> None:
        os.setpgid(0, 0)  # lets the parent end whatever the entrant starts
        self._pipe.close()
        tempfile.tempdir = os.environ["TMPDIR"] = self._scratch.name
        warnings.simplefilter("ignore")  # the check judges convergence
        while True:
            tol, limit, repeat = pipe.recv()
            try:
                pipe.send(self._measure(tol, limit, repeat))
            except (Skip, ModuleNotFoundError) as reason:
                pipe.send(Result(self.entrant.name, tol, problem=f"skipped: {reason}"))
            except Exception as error:
                pipe.send(Result(self.entrant.name, tol, problem=f"failed: {error!r}"))

    def _measure(self, tol: float | None, limit: float | None, repeat: bool) -> Result:
        options = {} if tol is None else {"tol": tol}
        clock = Clock(limit, watch_memory=True)
        answer = self.entrant.run(self.inputs, clock, **options)
        values = np.ravel(self.race.check(self.inputs, answer)).astype(float)
        if not np.isfinite(values).all():
            raise ArithmeticError("the answer is not finite")
        times = [clock.seconds]
        deadline = time.perf_counter() + SHORTEST_TRIAL
        while repeat and _needs_another(times, deadline):
            again = Clock()
            self.entrant.run(self.inputs, again, **options)
            times.append(again.seconds)
        return Result(self.entrant.name, tol, min(times), clock.extra_bytes, values.tolist())


def _needs_another(times: list[float], deadline: float) -> bool:
    return times[0] <= RUN_ONCE_ABOVE and (len(times) < REPEATS or time.perf_counter() < deadline)


def run_ours(race: Race, inputs: Any) -> Result:
    with Runner(race, Entrant("maxlogit", race.ours), inputs) as runner:
        warm_up = runner.run(repeat=False)  # compiles or loads the kernels
        return warm_up if warm_up.problem else runner.run()
