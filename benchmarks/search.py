"""Find each peer's loosest tolerance that passes a race's check, and keep the fastest peers."""

import math
from collections.abc import Sequence
from typing import Any

from benchmarks.race import Entrant, Race
from benchmarks.records import Record, Setting, write_record
from benchmarks.report import print_result
from benchmarks.runner import TOO_SLOW, Result, Runner

KEPT = 3
SLOW_TRIES = 1  # looser tolerances tried after a peer runs out of time
LOOSEST = 8  # half decades, so 1e4; some peers test a gradient summed over all rows
FIRST_LIMIT = 600.0  # seconds for an attempt, until some peer has passed
# An attempt is stopped at this multiple of the best time, plus a margin for first-call costs.
PATIENCE, MARGIN = 1.3, 0.3


def search(race: Race, inputs: Any, record: Record, peers: Sequence[Entrant]) -> None:
    """Update `record`, and its file after each peer, so that a search can be run in parts."""
    if record.best is None:
        _find_best(race, inputs, record, peers)
    passed: list[Result] = []
    for peer in peers:
        record.fastest = [setting for setting in record.fastest if setting.name != peer.name]
        if result := _loosest_passing(race, peer, inputs, record):
            passed.append(result)
            record.fastest.append(Setting(peer.name, result.tol, float(f"{result.seconds:.3g}")))
        # A later peer can lower the best values so far that an earlier pass no longer counts.
        outdone = {result.name for result in passed if not race.accepts(result.values, record.best)}
        standing = [setting for setting in record.fastest if setting.name not in outdone]
        record.fastest = sorted(standing, key=lambda setting: setting.seconds)[:KEPT]
        write_record(race.name, record)


def _find_best(race: Race, inputs: Any, record: Record, peers: Sequence[Entrant]) -> None:
    """Take the first best values from the first peer that can run, at its tightest tolerance."""
    for peer in peers:
        with Runner(race, peer, inputs) as runner:
            _attempt(runner, peer.tolerances and peer.tolerances[1], record)
        if record.best is not None:
            write_record(race.name, record)
            return


def _loosest_passing(race: Race, peer: Entrant, inputs: Any, record: Record) -> Result | None:
    """Move the tolerance by decades until a pass and a miss are neighbours, then try between."""
    with Runner(race, peer, inputs) as runner:
        if peer.tolerances is None:
            result = _attempt(runner, None, record)
            return result if race.accepts(result.values, record.best) else None

        first, tightest = (round(2 * math.log10(tol)) for tol in peer.tolerances)
        passes = []
        too_loose, tight_enough = [], []  # exponents of the tolerance, in half decades
        step = first
        while tightest <= step <= LOOSEST and step not in too_loose + tight_enough:
            result = _attempt(runner, float(f"{10 ** (step / 2):.0e}"), record)
            if race.accepts(result.values, record.best):
                passes.append(result)
                tight_enough.append(step)
            elif result.problem == TOO_SLOW and len(tight_enough) < SLOW_TRIES:
                tight_enough.append(step)
            elif result.problem:
                break
            else:
                too_loose.append(step)
            step = max(tight_enough) + (1 if too_loose else 2) if tight_enough else step - 2
    return min(passes, key=lambda result: result.seconds, default=None)


def _attempt(runner: Runner, tol: float | None, record: Record) -> Result:
    limit = PATIENCE * record.fastest[0].seconds + MARGIN if record.fastest else FIRST_LIMIT
    # Only quick runs are worth repeating here: noise and first-call costs would misrank them.
    result = runner.run(tol, limit=limit, repeat=False)
    if not result.problem and result.seconds < MARGIN:
        result = runner.run(tol)
    record.lower_best(result.values)
    print_result(runner.race, result, record.best)
    return result
