"""The data of a cross-validation, and its folds."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from sklearn.utils import _safe_indexing, indexable  # both are public

from mbmo.arrays import Indices
from mbmo.errors import require


@dataclass(frozen=True)
class Rows:
    X: Any
    y: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]

    @property
    def arguments(self) -> tuple[Any, ...]:
        return (self.X,) if self.y is None else (self.X, self.y)

    def take(self, rows: Indices, columns: Indices | None) -> "Rows":
        """Some of the rows. Parameters with a value per row are cut too. `columns` is for a precomputed kernel."""

        def cut(value: Any) -> Any:
            return _safe_indexing(indexable(value)[0], rows) if _length(value) == _length(self.X) else value

        X = cut(self.X)
        if columns is not None:
            shape = list(getattr(self.X, "shape", ()))
            require(len(shape) > 1 and shape[0] == shape[1], "a precomputed kernel", "a square array", shape)
            X = _safe_indexing(X, columns, axis=1)
        fit, score = (
            {name: cut(v) for name, v in each.items()} for each in (self.fit_params, self.score_params)
        )
        return Rows(X, cut(self.y), fit, score)


def _length(value: Any) -> int | None:
    """The number of rows of an array, a table or a sequence. None for anything else."""
    if hasattr(value, "shape"):
        return next(iter(value.shape), None)
    if isinstance(value, Sized) and hasattr(value, "__getitem__") and not isinstance(value, str | Mapping):
        return len(value)
    return len(value.__array__()) if hasattr(value, "__array__") else None
