"""Where a run's data came from and how it was read, kept in its folder so that a model can be trained again."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mbmo.errors import InputError
from mbmo.files import write_whole

if TYPE_CHECKING:
    from mbmo.tasks.data import Dataset

FILE, COLUMNS = "origin.json", "columns.toml"


@dataclass(frozen=True)
class Origin:
    data: str | None  # None for the demo
    test: str | None = None
    target: str | None = None
    groups: str | None = None
    drop: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    time: str | None = None
    task: str | None = None
    weights: str | None = None
    encoding: str | None = None
    schema: dict[str, Any] | None = None  # the content of a columns.toml. A saved one leaves nothing to infer
    split: str | None = None  # which split was chosen, and why

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            origin = cls(**json.loads((folder / FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot read {folder / FILE}, which mbmo tune writes: {error}") from None
        return replace(origin, drop=tuple(origin.drop), categories=tuple(origin.categories))

    def save(self, folder: Path, dataset: "Dataset") -> None:
        """Writes the schema twice: here for mbmo, and as columns.toml for the user, whose edits are kept."""
        from mbmo.tasks.data.declarations import as_toml, content_of

        schema = None if dataset.release else content_of(dataset)
        files = {
            name: str(Path(path).absolute()) for name in ("data", "test") if (path := getattr(self, name))
        }
        content = asdict(self) | files | {"schema": schema, "split": dataset.why_split or None}
        write_whole(folder / FILE, (json.dumps(content, indent=1) + "\n").encode())
        if schema and not (folder / COLUMNS).exists():
            write_whole(folder / COLUMNS, as_toml(schema).encode())

    @property
    def options(self) -> tuple[Any, ...]:
        return (
            self.target,
            self.groups,
            self.drop,
            self.categories,
            self.time,
            self.task,
            self.weights,
            self.encoding,
        )

    def read(self, release: int | None = None) -> "Dataset":
        """Read the data set. `release` is 1 or 2 for a folder from 0.1 or 0.2."""
        from mbmo.tasks.data import demo_dataset, read_dataset

        if self.data is None:
            return replace(demo_dataset(), release=release)
        test = Path(self.test) if self.test else None
        dataset = read_dataset(Path(self.data), test, *self.options, self.schema, release)  # type: ignore[call-arg]
        return replace(dataset, release=release, why_split=self.split or dataset.why_split)
