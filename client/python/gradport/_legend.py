"""Sends the labels and column names of data to the server, and names results by them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gradport.v1 import array_pb2, formula_pb2, service_pb2

# For each axis of an array, a name for each position, or None.
Axes = list[list[str] | None]

SMALL_LEGEND_BYTES = 100_000  # Any server takes this much for each array.
_WRAPPERS = {"group_sd": "sd({})", "group_correlation": "cor({})"}


def put_legend(
    labels: Sequence[Any], headers: Sequence[str], max_bytes: int, message: array_pb2.Array
) -> None:
    if shown := _fitting(labels, max_bytes):
        message.legend.labels.extend(shown)
    if len(names := _fitting(headers, max_bytes)) == len(headers):
        for name in names:
            message.legend.columns.add(name=name)


def is_small(labels: Sequence[Any]) -> bool:
    return len(_fitting(labels, SMALL_LEGEND_BYTES)) == len(labels)


def read_axes(
    parameter: service_pb2.ModelInfo.Parameter,
    labels: Mapping[str, Sequence[Any]],
    headers: Mapping[str, Sequence[str]],
) -> Axes:
    """Returns the labels of each axis. The client's own serve where a legend was too long."""
    axes: Axes = []
    for axis, size in zip(parameter.axes, parameter.shape, strict=False):
        own = list(map(str, labels.get(axis.codes_of) or headers.get(axis.columns_of, ())))
        originals = {_sendable(name): name for name in own if not name.isascii()}
        names = [originals.get(name, name) for name in axis.names] or own
        axes.append(names if len(names) == size else None)
    return axes


def axis_titles(parameter: service_pb2.ModelInfo.Parameter) -> list[str | None]:
    """For each axis, the data whose labels or columns it runs along."""
    return [axis.codes_of or axis.columns_of or None for axis in parameter.axes]


def labelled_names(name: str, shape: Sequence[int], axes: Axes | None) -> Iterator[str]:
    """In row-major order: "alpha", "a[north]", "W[north, 2]"."""
    known = axes if axes and len(axes) == len(shape) else [None] * len(shape)
    along = (
        names if names and len(names) == size else map(str, range(size))
        for names, size in zip(known, shape, strict=True)
    )
    return (f"{name}[{', '.join(at)}]" if at else name for at in itertools.product(*along))


def reported_names(reports: Iterable[formula_pb2.FormulaResponse.Report]) -> dict[str, list[str]]:
    """For each array that a formula reports, names that tell its elements apart from those of other
    sections: "age", "sd(clinic:age)", "sigma". An element with an empty name is not shown."""
    return {
        report.array: [
            name and _WRAPPERS.get(report.section, "{}").format(name)
            for name in report.names or [report.section]
        ]
        for report in reports
    }


def _sendable(text: str) -> str:
    # Protobuf refuses the lone surrogates that stand for undecodable bytes.
    return text.encode(errors="backslashreplace").decode()


def _fitting(labels: Iterable[Any], max_bytes: int) -> list[str]:
    texts = []
    for label in labels:
        text = _sendable(str(label))
        max_bytes -= len(text.encode()) + 2
        if max_bytes < 0:
            break
        texts.append(text)
    return texts
