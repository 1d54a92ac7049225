"""Print results as they come, and a table of ratios at the end."""

from dataclasses import dataclass, field

from benchmarks.race import Race
from benchmarks.runner import Result


@dataclass
class Outcome:
    """One race's results. `ratio` is set only if both our time and a peer's count."""

    race: str
    target: float
    verdict: str = ""
    wrong: bool = False
    ratio: float | None = None
    memory_share: float | None = None
    ours: Result | None = None
    fastest_peer: Result | None = None
    peers: list[Result] = field(default_factory=list)
    best: list[float] | None = None


def print_result(race: Race, result: Result, best: list[float] | None) -> None:
    if result.problem:
        detail = result.problem
    else:
        memory = "" if result.extra_bytes is None else f"{result.extra_bytes / 1e6:+.0f} MB"
        detail = (
            f"{result.seconds:9.3g} s {memory:>9}  gap {race.worst_gap(result.values, best):.0e}"
        )
        if not race.accepts(result.values, best):
            detail += "  (does not count)"
    setting = result.name if result.tol is None else f"{result.name}, tol {result.tol:.0e}"
    print(f"{race.name:12} {setting:42} {detail}", flush=True)


def print_summary(outcomes: list[Outcome]) -> None:
    row = "{:12} {:>9} {:>9}  {:30} {:>7} {:>7} {:>7}  {}".format
    print("\n" + row("race", "ours, s", "peer, s", "fastest peer", "ratio", "target", "memory", ""))
    for outcome in outcomes:
        ours, peer = outcome.ours, outcome.fastest_peer
        print(
            row(
                outcome.race,
                _cell(ours and ours.seconds, "{:.3g}"),
                _cell(peer and peer.seconds, "{:.3g}"),
                _cell(peer and peer.name, "{}"),
                _cell(outcome.ratio, "{:.1f}x"),
                _cell(outcome.target, "{:g}x"),
                _cell(outcome.memory_share, "{:.0%}"),
                outcome.verdict,
            )
        )


def _cell(value: object, template: str) -> str:
    return "-" if value is None else template.format(value)
