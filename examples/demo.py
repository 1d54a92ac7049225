"""Fit and score a model from the command line, on the Wisconsin breast-cancer data.

scikit-learn ships the data (Wolberg, Street and Mangasarian, 1995). All files go in a temporary
folder.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer

COMMANDS = [
    "fit train.csv --target diagnosis --model tumour.model",
    "evaluate tumour.model test.csv",
    "predict tumour.model new.csv",
]
# An odds ratio is per unit, so the small measurements go in as hundredths.
SCALES = {"radius": 1, "texture": 1, "smoothness": 100, "concavity": 100}


def write_tables(folder: Path) -> None:
    data = load_breast_cancer(as_frame=True)
    table = pd.DataFrame({name: data.frame[f"mean {name}"] * by for name, by in SCALES.items()})
    table["diagnosis"] = data.target_names[data.target]
    table = table.sample(frac=1, random_state=0).rename_axis("patient_id")
    table[:400].to_csv(folder / "train.csv")
    table[400:].to_csv(folder / "test.csv")
    table[400:405].drop(columns="diagnosis").to_csv(folder / "new.csv")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder))
        for command in COMMANDS:
            print(f"\n$ maxlogit {command}", flush=True)
            arguments = [sys.executable, "-m", "maxlogit", *shlex.split(command)]
            subprocess.run(arguments, cwd=folder, check=True)


if __name__ == "__main__":
    main()
