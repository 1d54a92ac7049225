"""Each input column's part in each row's score."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.sparse import Sparse


def contributions(model: Any, design: Design, offset: Array | None, index: Any) -> Any:
    """Implement `LinearClassifier.explain`."""
    encoding, values = model.encoding_, design.to_sparse()
    owners = np.repeat(np.arange(encoding.n_inputs), encoding.widths)
    names = encoding.input_names()
    for extra in ["intercept"] + ["offset"] * (offset is not None):
        names.append(f"({extra})" if extra in names else extra)

    def of_class(k: int) -> Any:
        spread = (model.coef_[k], (np.arange(len(owners)), owners))
        parts = [values @ sparse.csr_array(spread, shape=(len(owners), encoding.n_inputs))]
        parts.append(np.full((design.shape[0], 1), model.intercept_[k]))
        if offset is not None:
            parts.append(offset[:, k : k + 1])
        table = sparse.hstack(parts, format="csr")
        if isinstance(design, Sparse):
            return table
        return pd.DataFrame(table.toarray(), index if isinstance(index, pd.Index) else None, names)

    if len(model.coef_) == 1:
        return of_class(0)
    by_class = {label: of_class(k) for k, label in enumerate(model.classes_.tolist())}
    return by_class if isinstance(design, Sparse) else pd.concat(by_class, axis=1)
