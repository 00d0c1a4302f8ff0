"""Time and memory of reading a generated file, by format and rows.

python -m experiments.reading.scaling

Each file has ten number columns and a label. Tables have two category columns as well. Runs on Linux.
"""

import argparse
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.dataset
import pyarrow.parquet  # noqa: F401  # so that loading them is not timed

from experiments.store import RunStore
from experiments.tables import markdown_frame
from mbmo.tasks.data import read_dataset

FORMATS = ["libsvm", "csv", "parquet", "arff"]


def generate(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame({f"x{place}": rng.integers(10**6, size=rows) / 10**4 for place in range(1, 11)})
    table["town"] = rng.choice([f"town{number}" for number in range(30)], rows)
    table["job"] = rng.choice([f"job{number}" for number in range(7)], rows)
    table["y"] = rng.integers(2, size=rows)
    if path.suffix == ".parquet":
        table.to_parquet(path)
        return
    header, line = ",".join(table) + "\n", ",".join(["{}"] * 13) + "\n"
    if path.suffix == ".libsvm":
        header, line = "", "{12} " + " ".join(f"{place + 1}:{{{place}}}" for place in range(10)) + "\n"
    elif path.suffix == ".arff":
        kinds = dict.fromkeys(table, "numeric") | {"town": "string", "job": "string", "y": "{0,1}"}
        attributes = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        header = f"@relation generated\n{attributes}@data\n"
    path.write_text(header + "".join(line.format(*row) for row in table.itertuples(index=False)))


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def with_mbmo(path: Path) -> tuple[float, float]:
    """CPU seconds, and the growth of the process's peak memory."""
    start, memory = time.process_time(), peak_megabytes()
    read_dataset(path, target=None if path.suffix == ".libsvm" else "y")
    return time.process_time() - start, peak_megabytes() - memory


def with_pandas(path: Path) -> float:
    if path.suffix not in (".csv", ".parquet"):
        return np.nan
    start = time.process_time()
    (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[250_000, 1_000_000])
    parser.add_argument("--formats", choices=FORMATS, nargs="+", default=FORMATS)
    options = parser.parse_args()
    store = RunStore(Path(__file__).parent / "scaling.jsonl")
    fresh_processes = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh_processes:
        for kind in options.formats:
            for rows in options.rows:
                path = Path(folder, f"data.{kind}")
                generate(path, rows)
                runs = range(3 if kind in ("csv", "parquet") else 1)  # the quick ones are noisy
                seconds, peak = min(fresh_processes.submit(with_mbmo, path).result() for _ in runs)
                pandas = min(fresh_processes.submit(with_pandas, path).result() for _ in runs)
                result = {
                    "file_mb": round(path.stat().st_size / 1e6),
                    "cpu_seconds": round(seconds, 2),
                    "peak_mb": round(peak),
                    "pandas_cpu_seconds": None if np.isnan(pandas) else round(pandas, 2),
                }
                store.replace({"format": kind, "rows": rows}, result)
    print(markdown_frame(store.frame()))


if __name__ == "__main__":
    main()
