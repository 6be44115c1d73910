"""The labels and column names of data: on their way to the server, and back as names of axes."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gradport.v1 import array_pb2, service_pb2

# For each axis of a parameter, a name for each position, or None.
Axes = list[list[str] | None]

# The server's checks need only a few labels, and a model's message must stay small.
_MAX_CHARACTERS = 100_000


def put_legend(labels: Sequence[Any], headers: Sequence[str], message: array_pb2.Array) -> None:
    if shown := _first_few(labels):
        message.legend.labels.extend(shown)
    if len(names := _first_few(headers)) == len(headers):
        for name in names:
            message.legend.columns.add(name=name)


def read_axes(
    parameter: service_pb2.ModelInfo.Parameter,
    labels: Mapping[str, Sequence[Any]],
    headers: Mapping[str, Sequence[str]],
) -> Axes:
    """The client's own lists stand in for those that were too long to send."""
    axes: Axes = []
    for axis, size in zip(parameter.axes, parameter.shape, strict=False):
        lists = (axis.names, labels.get(axis.codes_of, ()), headers.get(axis.columns_of, ()))
        axes.append(next((list(map(str, names)) for names in lists if len(names) == size), None))
    return axes


def _first_few(labels: Iterable[Any]) -> list[str]:
    # Protobuf refuses the lone surrogates that stand for undecodable bytes.
    texts, measured = itertools.tee(
        str(label).encode(errors="backslashreplace").decode() for label in labels
    )
    totals = itertools.accumulate(len(text) + 1 for text in measured)
    fitting = itertools.takewhile(lambda total: total <= _MAX_CHARACTERS, totals)
    return [text for _, text in zip(fitting, texts, strict=False)]
