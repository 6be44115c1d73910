"""Times `gradport fit --formula` on a long table, from the command's start to its end."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from bench import PROGRAMS
from bench.recipes import Arrays

FORMULA = "bought ~ region * plan + device"
LEVELS = {"region": 12, "plan": 4, "device": 5}


def simulate(rows: int) -> Arrays:
    rng = np.random.default_rng(1)
    codes = {name: rng.integers(0, count, rows, dtype=np.int32) for name, count in LEVELS.items()}
    odds = rng.normal(0, 0.3, (LEVELS["region"], LEVELS["plan"]))[codes["region"], codes["plan"]]
    odds += rng.normal(-1, 0.3, LEVELS["device"])[codes["device"]]
    return codes | {"bought": (rng.logistic(size=rows) < odds).astype(np.int64)}


def write(table: Arrays, path: Path) -> None:
    # The other benchmarks run without it.
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    columns = {"bought": pa.array(table["bought"])}
    for name, count in LEVELS.items():
        columns[name] = pa.array([f"{level:02}" + name[0] for level in range(count)]).take(
            table[name]
        )
    save = pyarrow.parquet.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv
    save(pa.table(columns), path)


def best_log_likelihood(table: Arrays) -> float:
    """By Newton's method on the counts of each combination of levels."""
    shape = tuple(LEVELS.values())
    cells = np.ravel_multi_index([table[name] for name in LEVELS], shape)
    trials, successes = (np.bincount(cells, w, np.prod(shape)) for w in (None, table["bought"]))
    pair, device = np.divmod(np.arange(len(trials)), shape[2])
    X = np.hstack([np.eye(shape[0] * shape[1])[pair], np.eye(shape[2])[device, 1:]])
    odds = np.zeros(len(X))
    for _ in range(20):
        p = 1 / (1 + np.exp(-odds))
        odds += X @ np.linalg.solve(
            X.T * (trials * p * (1 - p)) @ X, X.T @ (successes - trials * p)
        )
    return float(successes @ odds - trials @ np.logaddexp(0, odds))


def timed(what: str, command: list[str], cache: Path) -> dict[str, Any]:
    caches = {"POCL_CACHE_DIR": str(cache), "CUDA_CACHE_PATH": str(cache)}
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | caches, stdout=subprocess.PIPE, check=True)
    print(f"{what:58}{time.perf_counter() - start:7.2f} s", flush=True)
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench formula", description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--csv", action="store_true", help="for a build that reads no Parquet")
    arguments = parser.parse_args()

    program = str(PROGRAMS / "gradport")
    table = simulate(arguments.rows)
    with tempfile.TemporaryDirectory(prefix="gradport-bench-") as name:
        folder = Path(name)
        path = folder / ("table.csv" if arguments.csv else "table.parquet")
        write(table, path)
        given = [FORMULA, "--family", "binomial", "--inputs", str(path), "--json"]
        fit, text = [program, "fit", "--formula", *given], [program, "formula", *given]
        print(f"{FORMULA}, on {arguments.rows:,} rows from {path.name}")
        result = timed("the fit, with no compiled programs", fit, folder / "fit")
        timed("the fit again", fit, folder / "fit")
        timed("only starting, reading, uploading and writing the model", text, folder / "text")
        timed("that again", text, folder / "text")

    difference = abs(result["value"] / best_log_likelihood(table) - 1)
    print(f"{result['iterations']} iterations and {result['evaluations']} evaluations", end=" ")
    print(f"on {result['device']}; the log likelihood is off by {difference:.1e} of itself")
    return 0 if difference < 1e-10 else 1
