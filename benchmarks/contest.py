"""Hold one race: run the entrants, and judge whose times count."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.race import Entrant, Race, Skip, own_size
from benchmarks.records import Record, read_record
from benchmarks.report import Outcome, print_result
from benchmarks.runner import Result, Runner, run_ours
from benchmarks.search import search

# A peer recorded within this factor of the fastest may win on another day or machine.
CLOSE = 1.25


def hold(race: Race, peers: Sequence[Entrant], data: Path, *, searching: bool) -> Outcome:
    outcome = Outcome(race.name, race.target)
    try:
        inputs = race.load(data)
    except (Skip, ModuleNotFoundError) as reason:
        outcome.verdict = f"skipped: {reason}"
        return outcome

    record = read_record(race.name)
    if searching:
        search(race, inputs, record, peers)
    has_yardstick = record.best is not None or race.gap is own_size
    ours = outcome.ours = run_ours(race, inputs)
    record.lower_best(ours.values)
    print_result(race, ours, record.best)
    outcome.peers = _run_fastest(race, peers, inputs, record)
    outcome.best = record.best

    counted = [peer for peer in outcome.peers if _counts(race, peer, record)]
    peer = outcome.fastest_peer = min(counted, key=lambda peer: peer.seconds, default=None)
    if race.size and ours.extra_bytes is not None:
        outcome.memory_share = ours.extra_bytes / race.size(inputs)
    if not _counts(race, ours, record):
        outcome.wrong = not (ours.problem or "").startswith("skipped")
        outcome.verdict = ours.problem or "OUR ANSWER FAILS THE CHECK"
    elif peer:
        outcome.ratio = peer.seconds / ours.seconds
        outcome.verdict = "met" if outcome.ratio >= race.target else "MISSED"
    elif missed := [peer.seconds for peer in outcome.peers if not peer.problem]:
        bound = min(missed) / ours.seconds
        outcome.verdict = f"over {bound:.1f}x: the peers had not reached the answer by then"
    elif peers or not has_yardstick:
        outcome.verdict = "no peer's time counts; run --search"
    else:
        outcome.verdict = "answer checked"
    return outcome


def _run_fastest(race: Race, peers: Sequence[Entrant], inputs: Any, record: Record) -> list[Result]:
    """Run the recorded peers, fastest first, until one counts and the rest are not close to it."""
    by_name = {peer.name: peer for peer in peers}
    results = []
    slowest_wanted = float("inf")
    for setting in record.fastest:
        if setting.name in by_name and setting.seconds <= slowest_wanted:
            with Runner(race, by_name[setting.name], inputs) as runner:
                result = runner.run(setting.tol)
            record.lower_best(result.values)
            print_result(race, result, record.best)
            results.append(result)
            if _counts(race, result, record):
                slowest_wanted = min(slowest_wanted, CLOSE * setting.seconds)
    return results


def _counts(race: Race, result: Result, record: Record) -> bool:
    return not result.problem and race.accepts(result.values, record.best)
