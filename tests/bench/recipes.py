"""What a workload is, and ways to draw its arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Arrays = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """An array that can be made in pieces: `draw` gives the elements at the flat positions."""

    shape: tuple[int, ...]
    draw: Callable[[np.random.Generator, range], Array]
    dtype: str = "float64"


@dataclass(frozen=True)
class SparseRecipe:
    """A SciPy matrix of compressed rows, which is made whole."""

    draw: Callable[[np.random.Generator], Any]


@dataclass(frozen=True)
class Workload:
    text: str
    function: Callable[[Any, Arrays, Arrays], Any]  # Of a peer's functions, parameters and data.
    parameters: dict[str, Recipe]
    data: Mapping[str, Recipe | SparseRecipe]
    batched: bool = False  # The parameters have a leading axis of points.


def normal(*shape: int, scale: float = 1.0) -> Recipe:
    return Recipe(shape, lambda rng, at: rng.normal(0, scale, len(at)))


def design(rows: int, columns: int) -> Recipe:
    return normal(rows, columns, scale=columns**-0.5)


def codes(rows: int, levels: int) -> Recipe:
    return Recipe((rows,), lambda rng, at: rng.integers(0, levels, len(at)), "int32")


def given(values: Array) -> Recipe:
    return Recipe(values.shape, lambda _, at: values.flat[at.start : at.stop], values.dtype.name)
