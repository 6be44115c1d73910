"""Says where the data has missing values, when a message suggests that one is the cause."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gradport._arrays import Columns, Host
from gradport._errors import InvalidArgument

# A missing value is a NaN, and makes a column of integers floating.
_SYMPTOM = re.compile(r"\bnan\b|NaN|integer|not finite")
_MAX_PLACES = 10

Places = Callable[[], Sequence[str]]


def places_in(name: str, array: Host, headers: Sequence[str] | None) -> Iterator[str]:
    if array.dtype.kind != "f":
        return
    if len(array.shape) == 2:
        columns = array.columns if isinstance(array, Columns) else array.T
        names = [f"column {header} of {name}" for header in headers or range(len(columns))]
    else:
        columns, names = [np.ravel(array)], [f"column {name}" if array.shape else name]
    for where, column in zip(names, columns, strict=True):
        if count := np.count_nonzero(missing := np.isnan(column)):
            others = f" and {count - 1} more" if count > 1 else ""
            yield f"{where}, at row {missing.argmax()}{others}"


def with_cause(message: str, places: Places) -> str:
    if not _SYMPTOM.search(message) or not (found := places()):
        return message
    lines = [*found[:_MAX_PLACES], *["..."] * (len(found) > _MAX_PLACES)]
    return "\n  ".join([f"{message}\nThe cause may be a missing value, which is NaN:", *lines])


def blamed(error: InvalidArgument, places: Places) -> InvalidArgument:
    return type(error)(with_cause(str(error), places))


@contextlib.contextmanager
def blaming(places: Places) -> Iterator[None]:
    try:
        yield
    except InvalidArgument as error:
        raise blamed(error, places) from None
