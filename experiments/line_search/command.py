"""The command line that the experiments of this folder share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from mbmo_solvers.descent import KernelLogisticRegression

RESULTS = Path(__file__).parent / "results"


def run_parts(description: str | None, parts: list[Callable[[Path], object]]) -> None:
    """Call the parts that the command line asks for, each with the folder of the results."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=[part.__name__ for part in parts], help="run just this part")
    parser.add_argument("--results", type=Path, default=RESULTS, help="runs that are there are not repeated")
    options = parser.parse_args()

    prepare_process()
    for part in parts:
        if options.only in (None, part.__name__):
            part(options.results)


def prepare_process() -> None:
    """Use one thread, and load the compiled loops, which would otherwise count towards the first fit."""
    threadpool_limits(1)
    KernelLogisticRegression(max_epochs=1).fit(*make_classification(random_state=0))
