"""A model's source, and the upload of the data that it uses."""

import contextlib
import difflib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from gradport import _handles as handles
from gradport import graph
from gradport._arrays import DTYPES, Host, as_array
from gradport._channel import Channel, release_all
from gradport._errors import InvalidArgument
from gradport._handles import DeviceArray, Origin
from gradport._legend import put_legend
from gradport._missing import places_in
from gradport._sparse import Csr, as_csr, is_sparse
from gradport._tables import LabelOrder, Table, as_fitted, names_of, read_column
from gradport.v1 import array_pb2, graph_pb2, service_pb2

Source = str | graph.Expr | graph.Target | graph_pb2.Graph
Schedule = Literal["auto", "gpu", "cpu"]
Scatter = Literal["auto", "private_copies", "sorted_segments", "local_atomics", "global_atomics"]

_Names = Sequence[service_pb2.InspectResponse.Name]
_ROLE_DATA = service_pb2.InspectResponse.ROLE_DATA
_ROLE_FREE = service_pb2.InspectResponse.ROLE_FREE


@dataclass
class Definition:
    """All that it takes to compile a model, now or after the server has lost it."""

    serialized: bytes  # A ModelDefinition with no data.
    constants: dict[str, Any]  # The arrays that stood in a graph's expressions.
    data: dict[str, Origin | Csr[Origin]] = field(default_factory=dict)
    labels: dict[str, list[Any]] = field(default_factory=dict)
    headers: dict[str, list[str]] = field(default_factory=dict)

    def message(self) -> service_pb2.ModelDefinition:
        message = service_pb2.ModelDefinition.FromString(self.serialized)
        for name, origin in self.data.items():
            if isinstance(origin, Csr):
                origin.encode(_put_handle, message.data[name])
            else:
                _put_handle(origin, message.data[name])
            put_legend(self.labels.get(name, ()), self.headers.get(name, ()), message.data[name])
        return message

    @functools.cached_property
    def missing(self) -> list[str]:
        """Where the data has NaN. It reads all of it, so it is only for errors."""
        return [
            place
            for name, origin in self.data.items()
            if isinstance(origin, Origin) and not isinstance(origin.host, str)
            for place in places_in(name, origin.host, self.headers.get(name))
        ]

    def compile(self, channel: Channel) -> service_pb2.ModelInfo:
        """Sends again any of the data that the server turns out to lack."""
        with self.borrowing(channel, self.data):
            return channel.call("Compile", self.message(), service_pb2.ModelInfo)

    def borrowing(self, channel: Channel, names: Any) -> contextlib.ExitStack:
        arrays = contextlib.ExitStack()
        for name in names:
            origin = self.data[name]
            for part in origin.parts.values() if isinstance(origin, Csr) else [origin]:
                arrays.enter_context(DeviceArray(channel, part, owned=False))
        return arrays

    def bind(
        self,
        channel: Channel,
        table: Table | None,
        order: LabelOrder | None,
        uploads: contextlib.ExitStack,
    ) -> None:
        """Uploads what the model uses of `table`. The arrays last as long as `uploads`."""

        def read(name: str, values: Any) -> Host:
            column = read_column(name, values, order)
            if column.labels is not None:
                self.labels[name] = column.labels
            if column.headers is not None:
                self.headers[name] = column.headers
            return column.values

        given = {} if table is None else _used(_inspect(channel, self.message(), ()), table)
        self.data = _upload(channel, given | self.constants, read, uploads)
        self.constants = dict.fromkeys(self.constants)  # Their origins have them now.

    def for_new_rows(
        self, channel: Channel, table: Table, outputs: Sequence[str], uploads: contextlib.ExitStack
    ) -> "Definition":
        """The same model over other data, whose labels get the codes that they have here."""
        names = _inspect(channel, self.message(), outputs)

        def read(name: str, values: Any) -> Host:
            column = read_column(name, values, "sorted")
            if any(entry.name == name and entry.only_groups for entry in names):
                return column.values
            return as_fitted(name, column, self.labels.get(name), self.headers.get(name))

        uploads.enter_context(self.borrowing(channel, self.constants))
        given = _used(names, table)
        given = {name: values for name, values in given.items() if name in self.data}
        data = {name: self.data[name] for name in self.constants}
        data |= _upload(channel, given, read, uploads)
        headers = {
            name: self.headers[name]
            for name in self.headers
            if _is_like(data.get(name), self.data[name])
        }
        return Definition(self.serialized, {}, data, headers=headers)


def define(
    source: Source, dtype: npt.DTypeLike, schedule: Schedule = "auto", scatter: Scatter = "auto"
) -> Definition:
    message = service_pb2.ModelDefinition(dtype=_float_type(dtype))
    message.options.schedule = _choice(service_pb2.PlanOptions.Schedule, schedule)
    message.options.scatter = _choice(service_pb2.PlanOptions.Scatter, scatter)
    constants: dict[str, Any] = {}
    if isinstance(source, graph.Expr | graph.Target):
        source, constants = graph.to_message(source)
    if isinstance(source, str):
        message.text = source
    elif isinstance(source, graph_pb2.Graph):
        message.graph.CopyFrom(source)
    else:
        raise InvalidArgument(f"a model is text or a graph, not {type(source).__name__}")
    return Definition(message.SerializeToString(), constants)


def _inspect(
    channel: Channel, model: service_pb2.ModelDefinition, outputs: Sequence[str]
) -> _Names:
    request = service_pb2.InspectRequest(only_outputs=outputs)
    if model.HasField("graph"):
        request.graph.CopyFrom(model.graph)
    else:
        request.text = model.text
    return channel.call("Inspect", request, service_pb2.InspectResponse).names


def _used(names: _Names, table: Table) -> dict[str, Any]:
    available = names_of(table)
    used = {}
    for entry in names:
        if entry.role in (_ROLE_DATA, _ROLE_FREE) and entry.name in available:
            used[entry.name] = table[entry.name]
        elif entry.role == _ROLE_DATA:  # The server never sees the names that might be meant.
            near = difflib.get_close_matches(entry.name, map(str, available), n=1)
            advice = f"; the nearest name is {near[0]!r}" if near else ""
            raise InvalidArgument(f"the model needs {entry.name}, which the data lacks{advice}")
    return used


def _upload(
    channel: Channel,
    given: dict[str, Any],
    read: Callable[[str, Any], Host],
    uploads: contextlib.ExitStack,
) -> dict[str, Origin | Csr[Origin]]:
    origins: dict[str, Origin | Csr[Origin]] = {}
    uploaded: list[DeviceArray] = []
    uploads.callback(release_all, channel, uploaded)

    def send(name: str, array: Host) -> Origin:
        uploaded.append(handles.upload(channel, name, array))
        return handles.origin_of(uploaded[-1])

    for name, values in given.items():
        if isinstance(values, DeviceArray):
            origins[name] = handles.origin_of(values)
        elif is_sparse(values):
            origins[name] = as_csr(name, values).map(as_array).map(send)
        else:
            origins[name] = send(name, read(name, values))
    return origins


def _is_like(new: Origin | Csr[Origin] | None, old: Origin | Csr[Origin]) -> bool:
    return new is not None and new.shape[1:] == old.shape[1:]


def _put_handle(origin: Origin, message: array_pb2.Array) -> None:
    message.handle = origin.handle


def _float_type(dtype: npt.DTypeLike) -> Any:
    for code, known in DTYPES.items():
        if known.kind == "f" and known == np.dtype(dtype):
            return code
    raise InvalidArgument(f"a model's dtype is float64 or float32, not {np.dtype(dtype)}")


def _choice(enum: Any, name: str) -> Any:
    choices = {key.partition("_")[2].lower(): value for key, value in enum.items()}
    if name not in choices:
        raise InvalidArgument(f"{name!r} is not one of {', '.join(choices)}")
    return choices[name]
