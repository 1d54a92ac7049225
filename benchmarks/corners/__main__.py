"""Time fits that no race covers, and find any peer that comes within a few times of ours."""

import argparse
import math
import os
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from benchmarks.corners.table import CORNERS, Corner
from benchmarks.peers import fitting_peers
from benchmarks.problem import Problem
from benchmarks.race import Entrant, Race, Skip
from benchmarks.races.fits import ours
from benchmarks.runner import Result, Runner, run_ours

# A peer is followed up to this multiple of our time, plus what a first call may add.
FOLLOWED, FIRST_CALL = 4.0, 0.05
# The other peers start an interpreter or compile for every attempt: ask for them with --peer.
USUAL_PEERS = ["scikit-learn", "intelex lbfgs", "glum irls"]


def fastest_passing(
    race: Race, peer: Entrant, problem: Problem, mine: Result, limit: float
) -> Result | None:
    """Tighten the tolerance by half decades, from a loose one, until the peer passes or is slow."""
    first, tightest = peer.tolerances or (1.0, 1.0)
    with Runner(race, peer, problem) as runner:
        exponent = round(2 * math.log10(first)) + 2
        while exponent >= 2 * math.log10(tightest):
            tol = peer.tolerances and 10 ** (exponent / 2)
            result = runner.run(tol, limit=limit + FIRST_CALL, repeat=False)
            if result.problem:
                return None
            if race.accepts(result.values, mine.values):
                return runner.run(tol)
            exponent -= 1 if race.worst_gap(result.values, mine.values) < 1e3 * race.allowed else 2
    return None


def contest(name: str, corner: Corner, peers: list[Entrant], data: Path) -> str:
    problem = corner.load(data)
    race = Race(name, 2, corner.load, partial(ours, solver=corner.solver), [], Problem.objectives)
    mine = run_ours(race, problem)
    if mine.problem:
        return mine.problem
    line, best = f"{1e3 * mine.seconds:9.2f} ms", Result("", seconds=FOLLOWED * mine.seconds)
    for peer in peers:
        if result := fastest_passing(race, peer, problem, mine, best.seconds):
            if not race.accepts(mine.values, result.values):
                return f"{line}  OUR ANSWER IS WORSE than that of {peer.name}"
            best = min(best, result, key=lambda result: result.seconds)
    if not best.name:
        return f"{line}  over {FOLLOWED:g}x" if peers else line
    ratio = best.seconds / mine.seconds
    verdict = "  MISSED" if ratio < race.target else ""
    return f"{line}  {ratio:6.1f}x  {1e3 * best.seconds:9.2f} ms  {best.name}{verdict}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corners", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(CORNERS)}")
    add("--data", type=Path, default="../shared/data", metavar="DIR", help="folder of real data")
    add("--peer", action="append", metavar="TEXT", help="only peers whose name holds this text")
    add("--only-ours", action="store_true", help="skip the peers")
    arguments = parser.parse_args()
    wanted = [] if arguments.only_ours else arguments.peer or USUAL_PEERS
    peers = [peer for peer in fitting_peers("") if any(text in peer.name for text in wanted)]
    os.environ["SKLEARNEX_PREVIEW"] = "1"
    libraries = ["sklearnex.linear_model", "glum"] if peers else []
    for library in ["maxlogit.models.logistic", *libraries]:
        with suppress(ModuleNotFoundError):  # Imported once here, not in every child.
            import_module(library)
    for name in arguments.names or CORNERS:
        try:
            line = contest(name, CORNERS[name], peers, arguments.data)
        except (Skip, ModuleNotFoundError) as reason:
            line = f"skipped: {reason}"
        print(f"{name:20} {line}", flush=True)


if __name__ == "__main__":
    main()
