"""Race maxlogit against its peers, check every answer, and print times, ratios and memory."""

import argparse
import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path

from benchmarks.contest import hold
from benchmarks.races import RACES
from benchmarks.report import print_summary


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__, epilog="races: " + ", ".join(RACES)
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="races to run (default: all)")
    add("--data", type=Path, default="../shared/data", metavar="DIR", help="folder of real data")
    add("--json", type=Path, metavar="FILE", help="also save the results here")
    add("--peer", action="append", metavar="TEXT", help="only peers whose name holds this text")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--only-ours", action="store_true", help="skip the peers")
    mode("--search", action="store_true", help="find and record the peers' fastest settings")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in RACES]:
        parser.error(f"no race is named {unknown[0]!r}; choose from {', '.join(RACES)}")
    if arguments.peer and arguments.only_ours:
        parser.error("--peer chooses peers, but --only-ours skips them; drop one of the two")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, so that children are ended
    outcomes = []
    for name in arguments.names or RACES:
        race = RACES[name]
        wanted = [] if arguments.only_ours else arguments.peer or [""]
        peers = [peer for peer in race.peers if any(text in peer.name for text in wanted)]
        outcomes.append(hold(race, peers, arguments.data, searching=arguments.search))
        if arguments.json:
            arguments.json.write_text(json.dumps([asdict(one) for one in outcomes], indent=1))
    print_summary(outcomes)
    return int(any(outcome.wrong for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
