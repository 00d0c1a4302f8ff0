"""The journal of a `ParetoSearchCV`."""

import dis
import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mbmo.errors import require
from mbmo.space.digests import SCALARS, Digests
from mbmo.space.source import nested_code, syntax_of
from mbmo.study import Results, stored_results
from mbmo.trials.journal import Journal


class Storage:
    """A search's journal. `sources` are all that the scores depend on; a journal made from others is refused."""

    def __init__(self, path: str | os.PathLike[str], sources: Mapping[str, Any]) -> None:
        require(isinstance(path, str | os.PathLike), "storage", "a file's path", path)
        self.path = Path(path).expanduser().absolute()
        self.results = self._earlier_results()
        self.fingerprint = {}
        for name, source in sources.items():
            digests, code = Digests(loose=True), f"{name} code"
            self.fingerprint[name] = digests.of(_content(source))
            # A journal of version 0.2.0 does not say which code it was made with.
            if name != "data" and (not self.results or code in self.results.fingerprint):
                # An estimator's globals are more often switches, such as for logging, than part of the model.
                self.fingerprint[code] = digests.of(_own_code(digests.met(), constants=name == "scoring"))

    def _earlier_results(self) -> Results | None:
        """The journal's results. One without any is set aside, since its program may have been mended."""
        if not (self.path.is_file() and self.path.stat().st_size):
            return None
        journal = Journal(self.path)
        journal.lock()
        try:
            if results := stored_results(self.path):
                return results
            journal.set_aside()
            return None
        finally:
            journal.unlock()

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """The path for a new journal, which takes this one's place once it is whole."""
        draft = self.path.with_name(f".{self.path.name}.new")
        draft.unlink(missing_ok=True)
        yield draft
        draft.replace(self.path)


def _content(source: Any) -> Any:
    """Data without the details of how they are held, which may differ from run to run."""
    if isinstance(source, pd.DataFrame):
        return [[name, column.to_numpy()] for name, column in source.items()]
    if isinstance(source, pd.Series):
        return source.to_numpy()
    if sparse.issparse(source):
        rows = source.tocsr().sorted_indices()
        return [rows.shape, rows.data, rows.indices.astype(np.int64), rows.indptr.astype(np.int64)]
    return {name: _content(each) for name, each in source.items()} if type(source) is dict else source


def _own_code(things: list[Any], constants: bool) -> set[Any]:
    """The code of the user's own functions and classes among `things`, and of those that they use."""
    libraries = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    found, seen = set[Any](), set[int]()
    while things:
        if id(thing := things.pop()) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, type):
            things += [*thing.__bases__, *(getattr(each, "__func__", each) for each in vars(thing).values())]
        elif isinstance(thing, FunctionType):
            things += [inspect.unwrap(thing)]
            if (getattr(sys.modules.get(thing.__module__), "__file__", None) or "").startswith(libraries):
                continue
            used = _globals_of(thing)
            things += used.values()
            found.add(syntax_of(thing) or thing.__code__)
            found |= {pair for pair in used.items() if constants and type(pair[1]) in SCALARS}
    return found


def _globals_of(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads and does not assign, which leaves out a counter."""
    operations = [each for code in nested_code(function.__code__) for each in dis.get_instructions(code)]
    read, assigned = (
        {o.argval for o in operations if o.opname == name} for name in ("LOAD_GLOBAL", "STORE_GLOBAL")
    )
    return {name: function.__globals__[name] for name in (read - assigned) & function.__globals__.keys()}
