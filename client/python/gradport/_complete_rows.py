"""Leaves out the rows of a table that have a missing value."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradport._arrays import Array, Columns
from gradport._errors import InvalidArgument
from gradport._sparse import is_sparse
from gradport._tables import Column


def drop_missing_rows(arrays: Mapping[str, Any]) -> tuple[dict[str, Any], Array | None, list[str]]:
    """Drops rows from the arrays with the longest first axis. A shorter array may have a row for
    each group, so it stays whole. Returns the arrays, whether each row is kept (None if all are),
    and the names of the arrays that had a missing value."""
    lengths = {name: _shape(array)[:1] for name, array in arrays.items()}
    longest = max(lengths.values(), default=())
    missing = {}
    for name, array in arrays.items():
        if not isinstance(array, Column) or not (rows := _rows_with_missing(array)).any():
            continue
        if longest and lengths[name] == longest:
            missing[name] = rows
        elif array.labels is not None:
            raise InvalidArgument(f"{name} holds labels, but its row {rows.argmax()} is missing")
    if not missing:
        return dict(arrays), None, []
    kept = ~np.logical_or.reduce(list(missing.values()))
    complete = {
        name: _kept_rows(name, array, kept, name in missing) if lengths[name] == longest else array
        for name, array in arrays.items()
    }
    return complete, kept, list(missing)


def drop_unused_labels(arrays: Mapping[str, Any], *, together: bool) -> dict[str, Any]:
    """Recodes text columns without the labels that no row has. With `together`, columns that
    have the same labels go on sharing their codes."""
    groups: dict[tuple[tuple[Any, ...], str], list[str]] = {}
    for name, array in arrays.items():
        if isinstance(array, Column) and array.labels is not None:
            groups.setdefault((tuple(array.labels), "" if together else name), []).append(name)
    recoded = dict(arrays)
    for (labels, _), names in groups.items():
        used = np.zeros(len(labels), bool)
        for name in names:
            used[arrays[name].values] = True
        if not used.all():
            codes = np.cumsum(used, dtype=np.int32) - 1
            left = [labels[code] for code in np.flatnonzero(used)]
            recoded |= {name: Column(codes[arrays[name].values], left) for name in names}
    return recoded


def _shape(array: Any) -> tuple[int, ...]:
    return tuple((array.values if isinstance(array, Column) else array).shape)


def _rows_with_missing(column: Column) -> Array:
    values = column.values
    if column.labels is None and values.dtype.kind not in "fc":
        return np.zeros(0, bool)
    if isinstance(values, Columns):
        return np.asarray(np.logical_or.reduce([np.isnan(part) for part in values.columns]))
    missing = np.isnan(values) if column.labels is None else values < 0
    return np.asarray(missing.any(axis=tuple(range(1, values.ndim))))


def _kept_rows(name: str, array: Any, kept: Array, had_missing: bool) -> Any:
    if is_sparse(array):
        return array.tocsr()[np.flatnonzero(kept)]
    if not isinstance(array, Column):
        raise InvalidArgument(f"{name} is on the server already, so its rows cannot be dropped")
    if isinstance(array.values, Columns):
        parts = [part[kept] for part in array.values.columns]
        return dataclasses.replace(array, values=Columns(parts, array.values.dtype))
    values = array.values[kept]
    # A missing value makes floats of a column of integers or bools.
    if had_missing and values.dtype == np.float64:
        if array.truths:
            values = values.astype(bool)
        elif np.all((values == np.trunc(values)) & (np.abs(values) < 2**53)):
            values = values.astype(np.int64)
    return dataclasses.replace(array, values=values)
