import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from maxlogit.cli import run


@dataclass
class Output:
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), skip_blank_lines=False)


class Command:
    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, line, *more, status=0):
        """Run the words of `line`, and then `more` as they are."""
        code = run([*line.split(), *map(str, more)])
        output = Output(*self._capfd.readouterr())
        assert code == status, output.err
        return output

    def refused(self, line, *more):
        """Return the one plain message that bad input gets."""
        output = self(line, *more, status=2)
        assert not output.out
        assert output.err.startswith("Error: ")
        assert output.err.count("\n") == 1
        return output.err


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capfd)


@pytest.fixture
def patients(cli, rng):
    """Also in patients.csv. The event, "case", is the first in sorted order."""
    n = 300
    frame = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "age": rng.normal(50, 10, n).round(1),
            "dose": rng.gamma(2, 1, n).round(3),
            "ward": rng.choice(["east", "north", "west"], n),
            "stage": rng.choice([1, 2, 10], n),
        }
    )
    score = 0.08 * (frame.age - 50) - 0.4 * frame.dose + (frame.ward == "west")
    frame["y"] = np.where(score + rng.logistic(size=n) > 0, "case", "control")
    frame.to_csv("patients.csv", index=False)
    return frame


@pytest.fixture
def write(cli):
    return lambda name, text: Path(name).write_text(text, encoding="utf-8")


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).resolve().parents[2] / "examples"
