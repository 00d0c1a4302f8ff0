"""Time and memory of reading a generated file, by format and rows: `python experiments/reading/scaling.py`.

Each file has ten number columns and a label. Tables have two category columns as well. Runs on Linux.
"""

import argparse
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from mbmo.tasks.data import read_dataset

NUMBERS = [f"x{place}" for place in range(1, 11)]
FORMATS = ["libsvm", "csv", "parquet", "arff"]


def generate(path: Path, rows: int) -> None:
    numbers = ", ".join(f"hash(i, '{name}') % 1000000 / 10000 AS {name}" for name in NUMBERS)
    categories = "'town' || hash(i) % 30 AS town, 'job' || i % 7 AS job"
    table = duckdb.sql(f"SELECT {numbers}, {categories}, i % 2 AS y FROM range({rows}) t(i)")
    if path.suffix == ".parquet":
        table.write_parquet(str(path))
    elif path.suffix == ".libsvm":
        pairs = ", ".join(f"'{name[1:]}:' || {name}" for name in NUMBERS)
        table.select(f"y, {pairs}").write_csv(str(path), sep=" ", header=False)
    else:
        table.write_csv(str(path), header=path.suffix == ".csv")
    if path.suffix == ".arff":
        kinds = dict.fromkeys(NUMBERS, "numeric") | {"town": "string", "job": "string", "y": "{0,1}"}
        attributes = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        path.write_text(f"@relation generated\n{attributes}@data\n{path.read_text()}")


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def measure(path: Path) -> tuple[float, float]:
    """CPU seconds, and the growth of the process's peak memory."""
    start, memory = time.process_time(), peak_megabytes()
    read_dataset(path, target=None if path.suffix == ".libsvm" else "y")
    return time.process_time() - start, peak_megabytes() - memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[250_000, 1_000_000])
    parser.add_argument("--formats", choices=FORMATS, nargs="+", default=FORMATS)
    options = parser.parse_args()
    print("format,rows,file_mb,cpu_seconds,peak_mb")
    fresh_processes = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh_processes:
        for kind in options.formats:
            for rows in options.rows:
                path = Path(folder, f"data.{kind}")
                generate(path, rows)
                seconds, peak = fresh_processes.submit(measure, path).result()
                print(f"{kind},{rows},{path.stat().st_size / 1e6:.0f},{seconds:.1f},{peak:.0f}", flush=True)


if __name__ == "__main__":
    main()
