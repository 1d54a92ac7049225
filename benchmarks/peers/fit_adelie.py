"""Fit with adelie, in its own environment. See external.py for the arguments."""

import sys
import time
from pathlib import Path

import adelie
import numpy as np
import scipy.sparse as sp

n_threads, folder = int(sys.argv[1]), Path(sys.argv[2])
n_rows, n_columns, _ = map(int, sys.argv[3:6])
l1_ratio, tol = map(float, sys.argv[6:8])
values, y, alphas = (np.fromfile(folder / name) for name in ("values", "y", "alphas"))
if (folder / "indptr").exists():
    indices, indptr = (np.fromfile(folder / name, np.int32) for name in ("indices", "indptr"))
    X = sp.csr_matrix((values, indices, indptr), shape=(n_rows, n_columns))
else:
    X = values.reshape(n_rows, n_columns)

print("ready", flush=True)
start = time.perf_counter()
if sp.issparse(X):
    matrix = adelie.matrix.sparse(X.tocsc(), n_threads=n_threads)
else:
    matrix = adelie.matrix.dense(np.asfortranarray(X), n_threads=n_threads)
state = adelie.grpnet(
    matrix,
    adelie.glm.binomial(y),
    alpha=l1_ratio,
    lmda_path=alphas,
    tol=tol,
    irls_tol=tol,
    early_exit=False,
    n_threads=n_threads,
    progress_bar=False,
)
print(time.perf_counter() - start, flush=True)

np.column_stack([state.intercepts, state.betas.toarray()]).tofile(folder / "weights")
