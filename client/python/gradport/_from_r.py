"""Recovers R's missing values, which reticulate disguises when it hands data to Python."""

import sys
from collections.abc import Container
from typing import Any

import numpy as np
import numpy.typing as npt

from gradport._errors import warn

_NA_INTEGER = -(2**31)  # R has no such integer, and stores NA as it.


def _is_in_r() -> bool:
    return "rpycall" in sys.modules  # Reticulate's own module.


def with_na_as_nan(array: npt.NDArray[Any]) -> npt.NDArray[Any]:
    if array.dtype.kind == "i" and _is_in_r() and array.min(initial=0).item() == _NA_INTEGER:
        return np.where(array == _NA_INTEGER, np.nan, array)
    return array


def warn_of_na_label(name: str, labels: Container[str]) -> None:
    if "NA" in labels and _is_in_r():
        warn(
            f'{name} has the label "NA", which is also how reticulate passes missing text. Make it '
            "a factor in a data frame, where NA stays missing"
        )
