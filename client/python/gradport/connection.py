"""A connection to one server."""

import contextlib
import os
from typing import Any, Literal, Self, Unpack

import numpy as np
import numpy.typing as npt

from gradport import handles
from gradport.arrays import DTYPES, as_array
from gradport.channel import Channel, to_python
from gradport.errors import InvalidArgument
from gradport.evaluation import Evaluation, Named, Options, fill_request, put_named, read_reply
from gradport.handles import DeviceArray
from gradport.model import Model
from gradport.private_server import PrivateServer
from gradport.tables import Table, read_column
from gradport.v1 import graph_pb2, service_pb2

Source = str | graph_pb2.Graph
Schedule = Literal["auto", "gpu", "cpu"]
Scatter = Literal["auto", "private_copies", "sorted_segments", "local_atomics", "global_atomics"]

_FIXED_ROLES = (service_pb2.InspectResponse.ROLE_DATA, service_pb2.InspectResponse.ROLE_FREE)


def connect(address: str | None = None, *, device: str | int | None = None) -> "Connection":
    """Connects to `address`, or else to GRADPORT_SERVER. With neither it starts a private server,
    on `device`: "gpu", "cpu" or an index."""
    address = address or os.environ.get("GRADPORT_SERVER")
    if not address:
        server = PrivateServer(device)
        return Connection(server.address, server)
    if device is not None:
        raise InvalidArgument(f"device is for a private server; the one at {address} has its own")
    return Connection(address)


class Connection:
    """Thread-safe. Closing it releases all that the server holds for it."""

    def __init__(self, address: str, server: PrivateServer | None = None) -> None:
        self.address = address
        self._server = server
        self._channel = Channel(address)
        try:
            self.info()  # A wrong address fails here, and not at some later call.
        except BaseException:
            self.close()
            raise

    def info(self) -> dict[str, Any]:
        """The server's version, device, usage and limits."""
        reply = service_pb2.ServerInfo()
        self._channel.call("GetInfo", service_pb2.GetInfoRequest(), reply)
        return dict(to_python(reply))

    def devices(self) -> dict[str, Any]:
        """The devices of the server's machine, and advice on any that seems to be missing."""
        reply = service_pb2.DeviceList()
        self._channel.call("ListDevices", service_pb2.ListDevicesRequest(), reply)
        return dict(to_python(reply))

    def upload(self, array: npt.ArrayLike) -> DeviceArray:
        return handles.upload(self._channel, as_array("the array", array))

    def compile(
        self,
        source: Source,
        data: Table | None = None,
        *,
        dtype: npt.DTypeLike = np.float64,
        schedule: Schedule = "auto",
        scatter: Scatter = "auto",
    ) -> Model:
        """Binds a model's text, or its graph, to `data`. Only the arrays or columns that the model
        uses are read and uploaded."""
        definition = _definition(source, dtype)
        definition.options.schedule = _choice(service_pb2.PlanOptions.Schedule, schedule)
        definition.options.scatter = _choice(service_pb2.PlanOptions.Scatter, scatter)
        labels = {}
        info = service_pb2.ModelInfo()
        with contextlib.ExitStack() as uploads:  # The model keeps them from then on.
            for name, column in self._used_data(source, data).items():
                if not isinstance(column, DeviceArray):
                    array, column_labels = read_column(name, column)
                    if column_labels is not None:
                        labels[name] = column_labels
                    column = uploads.enter_context(handles.upload(self._channel, array))
                definition.data[name].handle = column.handle
            self._channel.call("Compile", definition, info)
        return Model(self._channel, info, labels)

    def evaluate(
        self,
        source: Source,
        point: Named | None = None,
        *,
        data: Named | None = None,
        dtype: npt.DTypeLike = np.float64,
        **options: Unpack[Options],
    ) -> Evaluation:
        """One call that carries the model and its arrays."""
        request = service_pb2.EvaluateRequest(definition=_definition(source, dtype))
        put_named(data or {}, request.definition.data)
        reply = self._channel.evaluate(fill_request(request, point, options))
        return read_reply(self._channel, reply)

    def close(self) -> None:
        try:
            handles.abandon_all(self._channel)
            self._channel.close()
        finally:
            if self._server is not None:
                self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _used_data(self, source: Source, data: Table | None) -> dict[str, Any]:
        if data is None:
            return {}
        reply = service_pb2.InspectResponse()
        self._channel.call("Inspect", service_pb2.InspectRequest(**_source(source)), reply)
        fixed = (entry.name for entry in reply.names if entry.role in _FIXED_ROLES)
        return {name: data[name] for name in fixed if name in data}


def _source(source: Source) -> dict[str, Any]:
    return {"text" if isinstance(source, str) else "graph": source}


def _definition(source: Source, dtype: npt.DTypeLike) -> service_pb2.ModelDefinition:
    for code, known in DTYPES.items():
        if known.kind == "f" and known == np.dtype(dtype):
            return service_pb2.ModelDefinition(**_source(source), dtype=code)
    raise InvalidArgument(f"a model's dtype is float64 or float32, not {np.dtype(dtype)}")


def _choice(enum: Any, name: str) -> Any:
    choices = {key.partition("_")[2].lower(): value for key, value in enum.items()}
    if name not in choices:
        raise InvalidArgument(f"{name!r} is not one of {', '.join(choices)}")
    return choices[name]
