"""Times a Python function that gives a value and a gradient, in one way for every contestant."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.recipes import Arrays

Call = Callable[[], tuple[Any, Arrays]]

MIN_CALLS = 10


def _timed(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_calls(call: Call, duration: float) -> dict[str, Any]:
    """The first call's time, the median of the others, and the last one's numbers."""
    first = _timed(call)
    seconds: list[float] = []
    stop = time.perf_counter() + duration
    while len(seconds) < MIN_CALLS or time.perf_counter() < stop:
        seconds.append(_timed(call))
    value, gradient = call()
    numbers = {
        "value": np.ravel(value).tolist(),
        "gradient": {name: np.ravel(part).tolist() for name, part in gradient.items()},
    }
    return {"ms": 1e3 * statistics.median_high(seconds), "first_s": first, "numbers": numbers}
