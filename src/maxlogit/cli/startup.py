"""A command runs once, so what it imports counts as much as what it computes."""

import sys
from typing import Any


class _NoPandas:
    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ImportError(name)


def start_arrow_without_pandas() -> None:
    """Arrow's first array imports pandas if it can, which is a quarter of a small job's time.

    Having failed once, Arrow tries again only where it needs pandas.
    """
    import pyarrow

    sys.meta_path.insert(0, _NoPandas())
    try:
        pyarrow.array([])
    finally:
        del sys.meta_path[0]
