"""The columns of data frames, and other data that may hold labels in place of numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np

from gradport._arrays import Array, Columns, Host, as_array
from gradport._errors import InvalidArgument, warn
from gradport._from_r import warn_of_na_label, with_na_as_nan

LabelOrder = Literal["sorted", "declared"]


class Table(Protocol):
    """Arrays by name: a dict, a pandas or Polars frame, an Arrow table, or a structured array."""

    def __getitem__(self, name: str, /) -> Any: ...


@dataclass(frozen=True)
class Column:
    values: Host
    labels: list[Any] | None = None  # Of each code, when the values are codes.
    headers: list[str] | None = None  # Of each column, when the values are a frame's.
    truths: bool = False  # Whether floats stand for bools, some of which are missing.


def names_of(table: Any) -> list[Any]:
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names)
    if hasattr(table, "keys"):
        return list(table.keys())
    for attribute in ("column_names", "columns"):
        if hasattr(table, attribute):
            return list(getattr(table, attribute))
    raise InvalidArgument(f"data is a dict of arrays or a data frame, not {type(table).__name__}")


def read_column(
    name: str,
    column: Any,
    order: LabelOrder | None = "sorted",
    *,
    allow_missing: bool = False,
    factors: bool = False,
) -> Column:
    """Reads numbers as they are, and text as codes from 0. With no `order`, text is sorted, with a
    warning if its type declares another order. A missing label, if allowed, gets the code -1.
    With `factors`, a categorical of numbers has labels too."""
    if hasattr(column, "columns"):
        return _read_frame(name, column)

    categorical = getattr(column, "cat", column)
    if hasattr(categorical, "categories") and (factors or not _is_numeric(categorical.categories)):
        codes = as_array(name, categorical.codes)
        if not allow_missing:
            _refuse_missing_labels(name, codes < 0)
        return Column(codes, list(categorical.categories))

    # Left to itself, NumPy would turn a NaN in a list of text into "nan".
    values = np.asarray(column, dtype=None if hasattr(column, "__array__") else object)
    if values.dtype.kind not in "OUT":
        return Column(as_array(name, column))

    cells = values.ravel().tolist()
    if any(isinstance(cell, str) for cell in cells):
        labels = sorted({str.__str__(cell) for cell in cells if isinstance(cell, str)})
        code_of = {label: code for code, label in enumerate(labels)}
        warn_of_na_label(name, code_of)
        codes = np.array([code_of[cell] if isinstance(cell, str) else -1 for cell in cells], "i4")
        refused = codes < 0
        if allow_missing:
            refused[refused] = [not _is_missing(cells[k]) for k in np.flatnonzero(refused)]
        _refuse_missing_labels(name, refused)
        text = Column(codes.reshape(values.shape), labels)
        return _in_order(name, text, _declared_labels(column), order)
    is_none = np.reshape([cell is None for cell in cells], values.shape)
    missing = column.isna() if hasattr(column, "isna") else is_none  # pandas has its own NA.
    truths = all(isinstance(cell, bool | np.bool_) or _is_missing(cell) for cell in cells)
    return Column(as_array(name, np.where(missing, np.nan, values)), truths=truths)


def as_fitted(
    name: str, column: Column, labels: Sequence[Any] | None, headers: Sequence[str] | None
) -> Host:
    """Gives new rows the codes and the order of columns that the model was compiled with."""
    if column.headers and headers and column.headers != headers:
        if sorted(column.headers) != sorted(headers):
            raise InvalidArgument(f"{name} had the columns {headers}, but now has {column.headers}")
        matrix = column.values
        columns = matrix.columns if isinstance(matrix, Columns) else matrix.T
        return Columns([columns[column.headers.index(header)] for header in headers], matrix.dtype)
    if (labels is None) != (column.labels is None) and column.values.size:
        kinds = ("numbers", "labels") if labels is None else ("labels", "numbers")
        raise InvalidArgument(f"{name} held {kinds[0]} when compiled, but now holds {kinds[1]}")
    if labels is None or column.labels is None:
        return column.values
    code_of = {label: code for code, label in enumerate(labels)}
    given = np.asarray(column.values)
    # The last entry keeps the code of a missing label.
    codes = np.array([*(code_of.get(label, -2) for label in column.labels), -1], np.int32)[given]
    if (codes == -2).any():
        position = codes.argmin()
        unseen = column.labels[given.flat[position]]
        raise InvalidArgument(
            f"element {position} of {name} is {unseen!r}, a label that the model has not seen"
        )
    return np.asarray(codes)


def like_labels(column: Column, labels: Sequence[Any] | None) -> Column:
    """Turns a numeric column into labels if it was fitted as a categorical, or has no rows."""
    values = column.values
    if not labels or column.labels is not None or (values.size and not _is_numeric(labels[:1])):
        return column
    numbers, codes = np.unique(np.asarray(values), return_inverse=True)
    return Column(codes.reshape(values.shape), numbers.tolist())


def _declared_labels(column: Any) -> list[str] | None:
    """Those of a Polars enum, or of an ordered Arrow dictionary, which pandas may wrap."""
    dtype = getattr(column, "dtype", None)
    if type(dtype).__name__ == "Enum":
        return list(column.dtype.categories)
    arrow = column.array.__arrow_array__() if hasattr(dtype, "pyarrow_dtype") else column
    if not getattr(getattr(arrow, "type", None), "ordered", False):
        return None
    chunks = getattr(arrow, "chunks", [arrow])
    return list(dict.fromkeys(label for chunk in chunks for label in chunk.dictionary.to_pylist()))


def _in_order(
    name: str, column: Column, declared: list[str] | None, order: LabelOrder | None
) -> Column:
    if declared is None or declared == column.labels or order == "sorted":
        return column
    if order == "declared":
        return Column(as_fitted(name, column, declared, None), declared)
    warn(
        f"the type of column {name} declares the labels {declared[:5]}, but its codes follow "
        f"the sorted labels that occur, {(column.labels or [])[:5]}. Compile with "
        'label_order="declared" for its own order, or with label_order="sorted" to keep this one'
    )
    return column


def _read_frame(name: str, frame: Any) -> Column:
    names = names_of(frame)
    for header in names:
        if names.count(header) > 1:
            raise InvalidArgument(f"the data frame has more than one column named {header}")
    headers = [str(header) for header in names]
    given: list[Any] = [getattr(frame[header], "dtype", None) for header in names]
    if all(_is_plain(dtype, "biuf") and dtype == given[0] for dtype in given):
        return Column(as_array(name, frame), headers=headers)  # Often no copy.
    if all(_is_plain(dtype, "iuf") for dtype in given):
        dtype = np.result_type(*given)
        if dtype.kind == "f" and np.can_cast(dtype, np.float64):  # Even a uint64 fits then.
            parts = [with_na_as_nan(np.asarray(frame[header])) for header in names]
            return Column(Columns(parts, dtype), headers=headers)
    columns = [read_column(f"{name}'s column {header}", frame[header]) for header in names]
    for header, column in zip(headers, columns, strict=True):
        if column.labels is not None:
            raise InvalidArgument(
                f"{name}'s column {header} holds labels; give it a name of its own, and use "
                "one_hot or an index"
            )
    arrays = [np.asarray(column.values) for column in columns]
    dtypes = {array.dtype for array in arrays}
    dtype = np.result_type(*dtypes)
    if dtype.kind in "fc":  # Here a small integer counts as int32, as it does on the server.
        dtype = np.result_type(*(np.int32 if each.kind in "iu" else each for each in dtypes), dtype)
    return Column(Columns(arrays, dtype), headers=headers)


def _is_plain(dtype: Any, kinds: str) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in kinds


def _is_numeric(values: Any) -> bool:
    return np.asarray(values).dtype.kind in "biuf"


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _refuse_missing_labels(name: str, missing: Array) -> None:
    if missing.any():
        raise InvalidArgument(
            f"{name} holds labels, but its element {missing.argmax()} is missing or is not text"
        )
