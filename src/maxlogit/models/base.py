"""What every fitted model can do."""

import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import maxlogit
from maxlogit.store.archive import write_archive


class Model(ABC):
    kind: ClassVar[str]
    """The model's name in its file. It never changes."""

    @abstractmethod
    def to_state(self) -> dict[str, Any]:
        """Return everything about the fitted model, as plain values and arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a model. The state comes from a file, so check what is relied on."""

    def with_features(self, features: Any) -> Self:
        """Take back the user's feature function, which a file cannot hold."""
        if features is not None:
            raise ValueError(f"A {self.kind} model has no feature function. Leave out features=.")
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `maxlogit.load` reads, whole or not at all."""
        write_archive(path, self.kind, self.to_state())

    def report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write an HTML report. `maxlogit.write_report` lists the options, such as `held_out`."""
        maxlogit.write_report(self, path, **options)


def require_fitted(model: object, attribute: str = "coef_") -> None:
    if not hasattr(model, attribute):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
