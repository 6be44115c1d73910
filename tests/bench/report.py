"""Checks the contestants' numbers against each other, and prints the table."""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from bench.contestants import Result

Row = dict[str, Any]

# Sums of ten million terms, taken in different orders, agree far better than this.
TOLERANCE = 1e-10

_CLIENTS = "gradport", "C++"


def difference(a: dict[str, Any], b: dict[str, Any]) -> float:
    """The largest gap in the value or a gradient, relative to that array's largest element."""
    if a["gradient"].keys() != b["gradient"].keys():
        return math.inf
    pairs = [(a["value"], b["value"])]
    pairs += [(part, b["gradient"][name]) for name, part in a["gradient"].items()]
    worst = 0.0
    for pair in pairs:
        x, y = (np.array(side, dtype=float) for side in pair)  # JSON's null becomes NaN.
        if x.shape != y.shape or not np.isfinite([x, y]).all():
            return math.inf
        if (x != y).any():
            worst = max(worst, float(abs(x - y).max() / np.abs([x, y]).max()))
    return worst


def summarise(data_bytes: int, read: Result, results: dict[str, Result]) -> Row:
    """One workload's row. It has a speed-up only if all numbers agree."""
    numbers = {who: result.pop("numbers") for who, result in results.items() if "numbers" in result}
    gaps = {
        f"{a} and {b}": difference(numbers[a], numbers[b])
        for a, b in itertools.combinations(numbers, 2)
    }
    failures = [f"{who} differ by {gap:.1e}" for who, gap in gaps.items() if gap > TOLERANCE]
    agree = not failures
    peers = [results[who]["ms"] for who in numbers if who not in _CLIENTS]
    for who, result in (results | {"plain read": read}).items():
        if "error" in result:
            failures.append(f"{who}: {result['error']}")
        if "uncompiled" in result and not peers:
            failures.append(f"{who} cannot compile it, and no other peer checked the answer")

    row: Row = {"data_bytes": data_bytes, "read_ms": read.get("ms"), "failures": failures}
    row |= {"difference": max(gaps.values(), default=None) if peers else None, "results": results}
    if "gradport" in numbers:
        ours = results["gradport"]
        row["peak_over_data"] = ours["peak_bytes"] / data_bytes
        row["resident_over_data"] = ours["resident_bytes"] / data_bytes
        if read.get("ms"):
            row["kernel_over_read"] = ours["kernel_ms"] / read["ms"]
        if peers and agree:
            row["speedup"] = min(peers) / ours["ms"]
    return row


def _line(first: str, cells: Sequence[str], titles: Sequence[str]) -> str:
    padded = (cell.rjust(max(len(title), 8)) for cell, title in zip(cells, titles, strict=True))
    return f"{first:<14}" + "  ".join(padded)


def _cell(number: float | None, style: str = ".3f") -> str:
    return "-" if number is None else format(number, style)


def _titles(peers: Sequence[str]) -> list[str]:
    times = ["C++", "kernels", "plain read", "kernels/read", "first call s"]
    memory = ["data MB", "resident MB", "peak MB"]
    return ["gradport", *peers, "speed-up", *times, *memory, "difference"]


def heading(peers: Sequence[str]) -> str:
    return _line("ms", _titles(peers), _titles(peers))


def describe(name: str, row: Row, peers: Sequence[str]) -> str:
    results = row["results"]
    ours = results["gradport"]
    sizes = row["data_bytes"], ours.get("resident_bytes"), ours.get("peak_bytes")
    cells = [
        *(_cell(results[who].get("ms")) for who in ("gradport", *peers)),
        _cell(row.get("speedup"), ".2f"),
        _cell(results.get("C++", {}).get("ms")),
        _cell(ours.get("kernel_ms")),
        _cell(row["read_ms"]),
        _cell(row.get("kernel_over_read"), ".2f"),
        _cell(ours.get("first_s"), ".2f"),
        *(_cell(size and size / 1e6, ".1f") for size in sizes),
        "unchecked" if row["difference"] is None else f"{row['difference']:.0e}",
    ]
    lines = [_line(name, cells, _titles(peers))]
    for who, result in results.items():
        if "refused" in result:
            lines.append(f"  {who} refuses it: {result['refused'].splitlines()[0]}")
        if "uncompiled" in result:
            lines.append(f"  {who} cannot compile it: {result['uncompiled'][:120]}")
    lines += [f"  FAILED: {failure}" for failure in row["failures"]]
    return "\n".join(lines)


def speedups(rows: dict[str, Row]) -> dict[str, float]:
    return {name: row["speedup"] for name, row in rows.items() if "speedup" in row}


def overall(rows: dict[str, Row]) -> str:
    if not (known := speedups(rows)):
        return "No workload has a speed-up."
    least = min(known, key=known.__getitem__)
    return (
        f"Speed-up over {len(known)} of {len(rows)} workloads: geometric mean "
        f"{statistics.geometric_mean(known.values()):.2f}, least {known[least]:.2f} ({least})"
    )
