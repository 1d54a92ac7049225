"""What the search has found: per race, the best checked values and the fastest peer settings."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

FILE = Path(__file__).with_name("records.json")


@dataclass
class Setting:
    """A peer at its loosest passing tolerance. `seconds` only ranks peers and limits searches."""

    name: str
    tol: float | None
    seconds: float


@dataclass
class Record:
    best: list[float] | None = None
    fastest: list[Setting] = field(default_factory=list)

    def lower_best(self, values: list[float] | None) -> None:
        if values is not None:
            self.best = values if self.best is None else np.minimum(self.best, values).tolist()


def read_record(race_name: str) -> Record:
    stored = _read_all().get(race_name)
    if stored is None:
        return Record()
    return Record(stored["best"], [Setting(**setting) for setting in stored["fastest"]])


def write_record(race_name: str, record: Record) -> None:
    text = json.dumps(_read_all() | {race_name: asdict(record)}, indent=1, sort_keys=True)
    # One line for each innermost list or object keeps the file short and its diffs readable.
    text = re.sub(r"[\[{][^\[\]{}]*[\]}]", lambda flat: " ".join(flat[0].split()), text)
    FILE.write_text(text + "\n")


def _read_all() -> dict:
    return json.loads(FILE.read_text()) if FILE.exists() else {}
