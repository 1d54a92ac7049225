"""Whole processes: the `maxlogit` command against the script that a pandas user would write."""

import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import maxlogit as ml
from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.problem import objective
from benchmarks.race import Entrant, Race, own_size

FIT_SCRIPT = """
import sys, joblib, pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

table = pd.read_csv("table.csv")
levels = (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number"))
model = make_pipeline(
    make_column_transformer(levels, remainder="passthrough"),
    LogisticRegression(C=1, solver=sys.argv[1], tol=float(sys.argv[2]), max_iter=1000),
)
joblib.dump(model.fit(table.drop(columns="y"), table["y"]), "script.joblib")
"""
PREDICT_SCRIPT = """
import joblib, pandas as pd

model = joblib.load("script.joblib")
chances = model.predict_proba(pd.read_csv("table.csv"))
result = pd.DataFrame(chances, columns=[f"probability_{label}" for label in model.classes_])
result.insert(0, "prediction", model.classes_[chances.argmax(axis=1)])
result.to_csv("out.csv", index=False)
"""
FIT = ("-m", "maxlogit", "fit", "table.csv", "--target", "y", "--C", "1", "--model", "ours.model")


class Table:
    """Rows of numbers and 5 categories, as a frame and as a CSV file."""

    def __init__(self, n_rows: int, n_numbers: int) -> None:
        frame, self.y = synthetic.table(n_rows, n_numbers, [3, 5, 10, 20, 50])
        self.frame, self._temporary = frame.round(4), tempfile.TemporaryDirectory()
        self.folder = Path(self._temporary.name)
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(
            pa.table(self.frame.assign(y=self.y)), self.folder / "table.csv", plain
        )

    def run(self, clock: Clock, *arguments: str) -> None:
        clock.watch_memory = False
        with clock:
            python(*arguments, folder=self.folder)

    def model(self, name: str) -> object:
        import joblib

        return (ml.load if name == "ours.model" else joblib.load)(self.folder / name)


def python(*arguments: str, folder: Path | None = None) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@cache
def load(_: Path, n_rows: int = 1_000_000, n_numbers: int = 20) -> Table:
    return Table(n_rows, n_numbers)


def fit_ours(table: Table, clock: Clock) -> str:
    table.run(clock, *FIT)
    return "ours.model"


def fit_script(solver: str, table: Table, clock: Clock, tol: float) -> str:
    table.run(clock, "-c", FIT_SCRIPT, solver, str(tol))
    return "script.joblib"


def fitted_objective(table: Table, name: str) -> float:
    model = table.model(name)
    coef = (model if name == "ours.model" else model[-1]).coef_
    return objective(model.decision_function(table.frame), table.y, coef, 1.0)


def predict_ours(table: Table, clock: Clock) -> str:
    if not (table.folder / "ours.model").exists():
        fit_ours(table, Clock())
    table.run(clock, "-m", "maxlogit", "predict", "ours.model", "table.csv", "-o", "out.csv")
    return "ours.model"


def predict_script(table: Table, clock: Clock) -> str:
    if not (table.folder / "script.joblib").exists():
        fit_script("lbfgs", table, Clock(), 1e-4)
    table.run(clock, "-c", PREDICT_SCRIPT)
    return "script.joblib"


def worst_error(table: Table, name: str) -> float:
    """Compare the file with what the entrant's own model gives for the frame."""
    written = pd.read_csv(table.folder / "out.csv", usecols=["probability_1"]).to_numpy()[:, 0]
    return np.abs(written - table.model(name).predict_proba(table.frame)[:, 1]).max()


def start(arguments: tuple[str, ...], _: None, clock: Clock) -> str:
    clock.watch_memory = False
    with clock:
        return python(*arguments)


_IMPORTS = ("-c", "import pandas, sklearn.linear_model; print('Usage')")
_SCRIPTS = [
    Entrant(f"pandas and scikit-learn {solver}", partial(fit_script, solver), (1e-4, 1e-8))
    for solver in ("lbfgs", "newton-cholesky")
]
RACES = [
    Race(
        "cli-help",
        4,  # about 0.3 s, where the script's imports take 1.3 s
        load=lambda _: None,
        ours=partial(start, ("-m", "maxlogit", "--help")),
        peers=[Entrant("the script's imports", partial(start, _IMPORTS))],
        check=lambda _, text: float("Usage" not in text),
        gap=own_size,
    ),
    Race("cli-fit", 3, load, fit_ours, _SCRIPTS, fitted_objective),
    Race("cli-small", 2, partial(load, n_rows=200), fit_ours, _SCRIPTS, fitted_objective),
    Race(
        "cli-wide",
        2,
        partial(load, n_rows=2000, n_numbers=3000),
        fit_ours,
        _SCRIPTS[:1],
        fitted_objective,
    ),
    Race(
        "cli-predict",
        3,
        load,
        predict_ours,
        [Entrant("pandas and scikit-learn", predict_script)],
        worst_error,
        gap=own_size,
        allowed=1e-12,
    ),
]
