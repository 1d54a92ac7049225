"""How long work tells its caller where it is."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

Share: TypeAlias = Callable[[], float | None]


class Progress(Protocol):
    def __call__(self, name: str, share: Share | None = None) -> None:
        """Begin a stage. `share` may be asked, from any thread, how much of it is done."""


def silent(name: str, share: Share | None = None) -> None:
    """The progress that nobody watches."""
