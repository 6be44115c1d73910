"""The columns of data frames, and other data that may hold labels in place of numbers."""

from typing import Any, Protocol

import numpy as np

from gradport.arrays import Array, as_array
from gradport.errors import InvalidArgument


class Table(Protocol):
    """Arrays by name: a dict, or a data frame."""

    def __contains__(self, name: Any, /) -> bool: ...
    def __getitem__(self, name: str, /) -> Any: ...


def read_column(name: str, column: Any) -> tuple[Array, list[Any] | None]:
    """The column's numbers, and no labels; or codes from 0, and the label of each code."""
    if list(getattr(column, "columns", ())).count(name) > 1:
        raise InvalidArgument(f"the data frame has more than one column named {name}")

    categorical = getattr(column, "cat", column)
    if hasattr(categorical, "categories") and not _is_numeric(categorical.categories):
        codes = as_array(name, categorical.codes)
        _refuse_missing_labels(name, codes < 0)
        return codes, list(categorical.categories)

    # Left to itself, NumPy would turn a NaN in a list of text into "nan".
    values = np.asarray(column, dtype=None if hasattr(column, "__array__") else object)
    if values.dtype.kind not in "OUT":
        return as_array(name, column), None

    is_text = np.array([isinstance(value, str) for value in values.flat])
    if is_text.any():
        _refuse_missing_labels(name, ~is_text)
        labels, codes = np.unique(values, return_inverse=True)
        return codes.reshape(values.shape).astype(np.int32), labels.tolist()
    is_none = np.reshape([value is None for value in values.flat], values.shape)
    missing = column.isna() if hasattr(column, "isna") else is_none  # pandas has its own NA.
    return as_array(name, np.where(missing, np.nan, values)), None


def _is_numeric(values: Any) -> bool:
    return np.asarray(values).dtype.kind in "biuf"


def _refuse_missing_labels(name: str, missing: Array) -> None:
    if missing.any():
        raise InvalidArgument(
            f"{name} holds labels, but its element {missing.argmax()} is missing or is not text"
        )
