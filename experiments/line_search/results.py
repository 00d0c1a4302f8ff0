"""The command line that the scripts share, and result files that let them resume."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from mbmo_solvers.descent import KernelLogisticRegression

FOLDER = Path(__file__).parent / "results"


class Results:
    """Named results, one JSON line each. Delete a line, or the file, to measure it again."""

    def __init__(self, path: Path, deadline: float = float("inf")) -> None:
        self._path, self._deadline = path, deadline
        lines = path.read_text().splitlines() if path.exists() else []
        self.known: dict[str, Any] = dict(map(json.loads, lines))

    def get(self, name: str, measure: Callable[..., Any], *arguments: Any) -> Any:
        """The stored result, or else `measure(*arguments)`, which is stored."""
        if name not in self.known:
            if time.monotonic() > self._deadline:
                sys.exit(f"Out of time before {name}. Run the same command again to go on.")
            # Five digits keep the files small.
            text = json.dumps(measure(*arguments))
            result = json.loads(text, parse_float=lambda number: float(f"{float(number):.5g}"))
            self.known[name] = result
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                print(json.dumps([name, result], separators=(",", ":")), file=file)
            print(name, "done", flush=True)
        return self.known[name]


OpenResults: TypeAlias = Callable[[str], Results]


def run_parts(description: str | None, parts: list[Callable[[Path, OpenResults], object]]) -> None:
    """Call the parts that the command line asks for, each with the data folder and a way to open results."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds travel/ and svm/")
    parser.add_argument("--only", choices=[part.__name__ for part in parts], help="run just this part")
    parser.add_argument("--out", type=Path, default=FOLDER, help="the folder of the result files")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="begin nothing after this long")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds

    prepare_process()
    for part in parts:
        if options.only in (None, part.__name__):
            part(options.data, lambda stem: Results(options.out / f"{stem}.jsonl", deadline))


def prepare_process() -> None:
    """Use one thread, and load the compiled loops, which would otherwise count towards the first fit."""
    threadpool_limits(1)
    KernelLogisticRegression(max_epochs=1).fit(*make_classification(random_state=0))
