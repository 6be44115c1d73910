"""Times gradport's kernels over many shapes and kinds of model, beside one read of their data.

It shows cliffs that the workloads would miss. Each case also checks its value against NumPy.
The read is of the bytes as supplied. Only counts and codes are whole numbers, which the server may
store narrow. All other data needs every bit of a float64.
"""

import argparse
import contextlib
import functools
import json
import math
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special, stats

import gradport
from bench import PROGRAMS
from bench.contestants import plain_read
from bench.recipes import Array, Arrays
from bench.report import TOLERANCE

_CALLS = 11


@dataclass(frozen=True)
class Case:
    text: str
    data: Arrays
    point: Arrays
    expected: Callable[[], Any]
    options: dict[str, Any] = field(default_factory=lambda: {"gradient": True})


class Cases:
    """Each takes about `elements` numbers of data, which at 2 GB are `2**28`."""

    def __init__(self, elements: int) -> None:
        self._elements = elements
        self._rng = np.random.default_rng(1)
        self._numbers = np.resize(self._rng.standard_normal(1_000_003), elements)

    def all(self) -> Iterator[tuple[str, Callable[[], Case]]]:
        part = functools.partial
        for k in 1, 2, 3, 7, 13, 31, 33, 64, 65, 100, 129, 255, 257, 501, 1001, 2000:
            yield f"columns {k}", part(self.logistic, k, 0)
        for points in 2, 4, 8, 16, 32, 64, 128:
            yield f"points {points}", part(self.logistic, 64, points)
        for name in "bernoulli_logit", "poisson_log":
            yield f"{name}, as a density", part(self.regression, name, density=True)
            yield f"{name}, written out", part(self.regression, name, density=False)
        for groups in 10, 300, 10_000, 1_000_000:
            yield f"gather, {groups} groups", part(self.gather, groups, skewed=False)
        yield "gather, skewed groups", part(self.gather, 100_000, skewed=True)
        yield "special functions", self.special_functions
        for k in 8, 1000, 1_000_000:
            yield f"row sums, {k} columns", part(self.sums, k, 1)
            yield f"column sums, {k} columns", part(self.sums, k, 0)
        yield "matrix times vector", part(self.times_vector, "A", np.asarray)
        yield "triangle times vector", part(self.times_vector, "tril(A)", np.tril)

    def _matrix(self, rows: int, columns: int) -> Array:
        return self._numbers[: rows * columns].reshape(rows, columns)

    def logistic(self, k: int, points: int) -> Case:
        X = self._matrix(self._elements // 4 // max(k, 4), k)
        y = self._rng.random(len(X))  # Shares: beside few columns, narrow flags would flatter.
        b = self._rng.standard_normal((points, k) if points else k) / math.sqrt(k)
        return Case(
            "data X, y; param b[cols(X)]; eta = X @ b; target += y * eta - softplus(eta)",
            {"X": X, "y": y},
            {"b": b},
            lambda: (y * (eta := b @ X.T) - np.logaddexp(0, eta)).sum(-1),
            {"gradient": True, "batched": ["b"] if points else []},
        )

    def regression(self, name: str, density: bool) -> Case:
        X = self._matrix(self._elements // 4 // 16, 16)
        y = self._rng.integers(0, 2, len(X), np.int32)
        b = self._rng.standard_normal(16) / 8
        poisson = name == "poisson_log"
        formula = "y * eta - " + ("exp(eta) - lgamma(y + 1)" if poisson else "softplus(eta)")
        likelihood = f"y ~ {name}(eta)" if density else f"target += {formula}"
        return Case(
            f"data X, y; param b[cols(X)]; eta = X @ b; {likelihood}",
            {"X": X, "y": y},
            {"b": b},
            lambda: (y * (eta := X @ b) - (np.exp(eta) if poisson else np.logaddexp(0, eta))).sum(),
        )

    def gather(self, groups: int, skewed: bool) -> Case:
        y = self._numbers[: self._elements // 32]
        draws = self._rng.zipf(1.3, len(y)) if skewed else self._rng.integers(0, groups, len(y))
        g, a = (draws % groups).astype(np.int32), self._rng.standard_normal(groups)
        return Case(
            f"data y, g; param a[{groups}]; target += -0.5 * (y - a[g]) ** 2",
            {"y": y, "g": g},
            {"a": a},
            lambda: -0.5 * ((y - a[g]) ** 2).sum(),
        )

    def special_functions(self) -> Case:
        X = self._matrix(self._elements // 64, 8)
        y = self._rng.integers(0, 30, len(X), np.int32)
        b = self._rng.standard_normal(8) / 8
        return Case(
            "data X, y; param b[8], phi; y ~ neg_binomial_2_log(X @ b, phi)",
            {"X": X, "y": y},
            {"b": b, "phi": 2.5},
            lambda: stats.nbinom.logpmf(y, 2.5, special.expit(math.log(2.5) - X @ b)).sum(),
        )

    def sums(self, k: int, axis: int) -> Case:
        A = self._matrix(max(self._elements // k, 1), min(k, self._elements))
        return Case(f"sum(A, axis={axis})", {}, {"A": A}, lambda: A.sum(axis), {"resident": True})

    def times_vector(self, matrix: str, part: Callable[[Array], Array]) -> Case:
        n = math.isqrt(self._elements)
        A, v = self._matrix(n, n), self._rng.standard_normal(n)
        return Case(f"{matrix} @ v", {"A": A}, {"v": v}, lambda: part(A) @ v, {})


def measure(gp: gradport.Connection, case: Case) -> dict[str, Any]:
    seconds = []
    with contextlib.ExitStack() as held:
        model = held.enter_context(gp.compile(case.text, data=case.data))
        point = case.point
        if not case.data:  # Results of data alone would be computed only once.
            point = {name: held.enter_context(gp.upload(array)) for name, array in point.items()}
        for _ in range(_CALLS):
            call = model.evaluate(point, time_kernels=True, **case.options)
            seconds.append(call.kernel_seconds)
        value, expected = np.asarray(call.value), case.expected()
    return {
        "kernel_ms": 1e3 * statistics.median(seconds),
        "difference": float(np.max(np.abs(value - expected)) / np.max(np.abs(expected))),
        "data_bytes": sum(array.nbytes for array in (case.data or case.point).values()),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench sweep", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex that picks cases by name")
    parser.add_argument("--device", default="", help="gpu, cpu or an index")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of the data")
    parser.add_argument("--json", type=Path, default="build/sweep.json", help="all results")
    arguments = parser.parse_args()
    elements = math.ceil(2**28 * arguments.scale)
    read = plain_read(PROGRAMS, arguments.device, 8 * elements)
    print(f"{read['name']} reads {8e-6 * elements / read['ms']:.0f} GB/s")
    print(f"{'':32}{'data MB':>9}{'kernels ms':>12}{'over a read':>13}{'difference':>12}")

    rows = {}
    with gradport.connect(device=arguments.device or None) as gp:
        for name, make in Cases(elements).all():
            if not re.search(arguments.pattern, name):
                continue
            row = rows[name] = measure(gp, make())
            row["over_read"] = row["kernel_ms"] / read["ms"] * 8 * elements / row["data_bytes"]
            print(
                f"{name:32}{row['data_bytes'] / 1e6:9.0f}{row['kernel_ms']:12.3f}"
                f"{row['over_read']:13.2f}{row['difference']:12.0e}",
                flush=True,
            )
    arguments.json.write_text(json.dumps({"device": read["name"], "cases": rows}, indent=1))
    return int(not all(row["difference"] <= TOLERANCE for row in rows.values()))
