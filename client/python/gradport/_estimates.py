"""Estimates with their errors and intervals, as labelled rows, text and data frames."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gradport._arrays import decode
from gradport._errors import Error
from gradport.v1 import array_pb2

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS_SHOWN = 50  # Of one array.


class Row(NamedTuple):
    """One element of a parameter or output. A number that is not known is NaN."""

    name: str
    estimate: float
    std_error: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    p_value: float = math.nan


def or_nan(values: Mapping[str, Any], found: Mapping[str, array_pb2.Array]) -> dict[str, Any]:
    """For each name in `values`, returns its array in `found`, or else NaN in its shape."""
    return {
        name: (decode(found[name]) if name in found else np.full(np.shape(value), math.nan))[()]
        for name, value in values.items()
    }


def rows_of(names: Iterable[str], *arrays: Any) -> Iterator[Row]:
    """`arrays` are in the order of Row's fields."""
    numbers = (map(float, np.ravel(array)) for array in arrays)
    return itertools.starmap(Row, zip(names, *numbers, strict=False))


def first_few(rows: Iterable[Row], size: int) -> Iterator[Row | str]:
    yield from itertools.islice(rows, MAX_ROWS_SHOWN)
    if size > MAX_ROWS_SHOWN:
        yield f"({size - MAX_ROWS_SHOWN} more)"


def interval_columns(level: float) -> dict[str, str]:
    return {"lower": f"{50 - 50 * level:g}%", "upper": f"{50 + 50 * level:g}%"}


def format_rows(rows: Iterable[Row | str], headings: Mapping[str, str]) -> list[str]:
    """Formats the fields in `headings` as a table. A row that is a str gets its own line."""
    table = [["", *headings.values()]]
    for row in rows:
        if isinstance(row, str):
            table.append([row])
        else:
            name = row.name if row.name.isprintable() else repr(row.name)
            table.append([name, *(_cell(row, field) for field in headings)])
    width = max(len(name) for name, *_ in table)
    return [
        " ".join([f"{name:<{width}}", *(f"{cell:>13}" for cell in cells)]).rstrip()
        for name, *cells in table
    ]


def make_frame(*arguments: Any, **keywords: Any) -> "pd.DataFrame":
    try:
        import pandas as pd
    except ImportError:
        raise Error("a data frame needs pandas: pip install pandas") from None
    return pd.DataFrame(*arguments, **keywords)


def frame_of(rows: Iterable[Row], columns: Sequence[str] = Row._fields[1:]) -> "pd.DataFrame":
    """`columns` name the first numbers of each row."""
    listed = list(rows)
    numbers = [row[1 : 1 + len(columns)] for row in listed]
    return make_frame(numbers, index=[row.name for row in listed], columns=columns, dtype=float)


def _cell(row: Row, field: str) -> str:
    number = getattr(row, field)
    if math.isnan(number) and field != "estimate":
        return ""
    return f"{number:.3g}" if field == "p_value" else f"{number:.6g}"
