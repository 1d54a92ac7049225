"""Fit Parquet files that are sorted by label, and report passes, peak memory and accuracy.

    python -m benchmarks.out_of_core [ROWS]

The default 20 million rows need 8 GB in the temporary folder, and as much memory for the
in-memory fit that the result is compared with. Each step runs in a new process.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import maxlogit as ml

N_COLUMNS = 50
ROWS_PER_DRAW = 500_000
MOST_PASSES, MOST_BYTES, MOST_DIFFERENCE = 8, 10**9, 1e-6


def write(folder: Path, n_rows: int) -> None:
    """Correlated columns in mixed units. Each label has its own files, and all 0s come first."""
    rng = np.random.default_rng(0)
    mixing = np.eye(N_COLUMNS) + rng.standard_normal((N_COLUMNS, N_COLUMNS)) / 10
    coef = mixing.T @ rng.standard_normal(N_COLUMNS)
    shift, unit = rng.uniform(0, 3, (N_COLUMNS, 1)), 10 ** rng.uniform(-1, 2, (N_COLUMNS, 1))
    for part in range(n_rows // ROWS_PER_DRAW):
        noise = rng.standard_normal((N_COLUMNS, ROWS_PER_DRAW))
        event = 2 * coef @ noise / np.linalg.norm(coef) + rng.logistic(size=ROWS_PER_DRAW) > 1
        columns = (mixing @ noise + shift) * unit
        for label in (0, 1):
            table = {f"x{j}": column[event == label] for j, column in enumerate(columns)}
            table["y"] = np.full(len(table["x0"]), label)
            pq.write_table(pa.table(table), folder / f"{label}-{part:03}.parquet")


def weights(model: Any) -> np.ndarray:
    return np.append(model.coef_, model.intercept_)


def fit_scan(folder: Path) -> tuple[np.ndarray, float, int, int]:
    model, data = ml.LogisticRegression(), ml.scan(folder, "y")
    start = time.perf_counter()
    model.fit(data)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return weights(model), time.perf_counter() - start, data.passes, peak


def fit_in_memory(folder: Path, n_rows: int) -> tuple[np.ndarray, float]:
    """Return the weights, and the seconds that reading every file once took."""
    values, filled, reading = np.empty((n_rows, N_COLUMNS + 1), order="F"), 0, 0.0
    for path in sorted(folder.iterdir()):
        start = time.perf_counter()
        table = pq.read_table(path)
        reading += time.perf_counter() - start
        for j, column in enumerate(table.columns):
            values[filled : filled + len(table), j] = column
        filled += len(table)
    return weights(ml.LogisticRegression().fit(values[:, :-1], values[:, -1])), reading


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main(n_rows: int = 20_000_000) -> int:
    n_rows = max(1, n_rows // ROWS_PER_DRAW) * ROWS_PER_DRAW
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write, folder, n_rows)
        exact, reading = in_new_process(fit_in_memory, folder, n_rows)
        scanned, seconds, passes, peak = in_new_process(fit_scan, folder)
    difference = np.abs(scanned - exact).max()
    print(f"{n_rows:,} rows x {N_COLUMNS} columns of Parquet, sorted by label")
    print(f"fit: {seconds:.1f} s (Arrow alone reads the files once in {reading:.1f} s)")
    print(f"passes: {passes} (at most {MOST_PASSES})")
    print(f"peak resident memory: {peak / 1e9:.2f} GB (under {MOST_BYTES / 1e9:g})")
    print(f"largest difference from the fit in memory: {difference:.1e} ({MOST_DIFFERENCE:g})")
    return int(passes > MOST_PASSES or peak >= MOST_BYTES or difference > MOST_DIFFERENCE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
