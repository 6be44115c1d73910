"""A connection to one server."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

import numpy as np
import numpy.typing as npt

from gradport import _handles as handles
from gradport._arrays import ServerFile, as_array
from gradport._channel import Channel
from gradport._definition import Scatter, Schedule, Source, define, require_for
from gradport._endpoint import Endpoint, File
from gradport._errors import InvalidArgument
from gradport._evaluation import (
    Evaluation,
    Named,
    Options,
    as_names,
    fill_request,
    put_named,
    read_reply,
)
from gradport._formula import FormulaModel, model_of
from gradport._handles import ArrayLike, DeviceArray
from gradport._jobs import Job, Status, statuses
from gradport._messages import to_dict
from gradport._model import Model
from gradport._private_server import PrivateServer
from gradport._progress import Progress, show_progress
from gradport._tables import LabelOrder, Table, names_of
from gradport._typing import Self, Unpack
from gradport.v1 import formula_pb2, service_pb2


def connect(
    address: str | None = None,
    *,
    token: str | None = None,
    ca: File | None = None,
    cert: File | None = None,
    key: File | None = None,
    device: str | int | None = None,
    progress: Progress | None = show_progress,
    reconnect_seconds: float = 10,
) -> "Connection":
    """Connects to `address`, or else to GRADPORT_SERVER. With neither it starts a private server,
    on `device`: "gpu", "cpu" or an index.

    An address that starts with tls:// is encrypted. `ca` is then who signed the server's
    certificate, and `cert` and `key` are the client's own. All three are paths of PEM files.

    `progress` follows uploads. A call that loses the server waits `reconnect_seconds` for it.
    """
    address = address or os.environ.get("GRADPORT_SERVER")
    server = None
    if not address:
        server = PrivateServer(device)
        address = server.address
    elif device is not None:
        raise InvalidArgument(f"device is for a private server; the one at {address} has its own")
    channel = Channel(Endpoint(address, reconnect_seconds, token, ca, cert, key), server, progress)
    try:
        channel.transport.call("GetInfo", b"")  # A wrong address fails here, and at once.
    except BaseException:
        channel.close()
        raise
    return Connection(channel)


class Connection:
    """Made by `connect`. Thread-safe. Closing it releases all that the server holds for it."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.address = channel.endpoint.address

    def info(self) -> dict[str, Any]:
        """The server's version, device, usage and limits."""
        return to_dict(self._channel.info())

    def devices(self) -> dict[str, Any]:
        """The devices of the server's machine, and advice on any that seems to be missing."""
        request = service_pb2.ListDevicesRequest()
        return to_dict(self._channel.call("ListDevices", request, service_pb2.DeviceList))

    def upload(
        self, array: npt.ArrayLike | ServerFile, *, name: str = "an array", shard: bool = False
    ) -> DeviceArray:
        """Stores an array on the device. Messages call it `name`. With `shard`, its rows are split
        among the ranks of gradport-server-mpi."""
        source = array if isinstance(array, ServerFile) else as_array(name, array)
        return handles.upload(self._channel, name, source, shard)

    def compile(
        self,
        source: Source,
        data: Table | None = None,
        *,
        dtype: npt.DTypeLike = np.float64,
        schedule: Schedule = "auto",
        scatter: Scatter = "auto",
        label_order: LabelOrder | None = None,
        integrate: Sequence[str] = (),
        quadrature: int = 0,
        drop_missing: bool = False,
        shard: Sequence[str] = (),
    ) -> Model:
        """Binds a model's text, or its graph, to `data`. Only the arrays or columns that the model
        uses are read and uploaded. `label_order` is for Polars enums and Arrow dictionaries.

        The parameters in `integrate` are integrated out, by Laplace's approximation or with
        `quadrature` Gauss-Hermite nodes. `drop_missing` leaves out rows with a missing value.

        The arrays in `shard` are split by rows among the ranks of gradport-server-mpi."""
        if label_order is not None and label_order not in get_args(LabelOrder):
            raise InvalidArgument(f'label_order is "sorted" or "declared", not {label_order!r}')
        definition = define(source, dtype, schedule, scatter, as_names(integrate), quadrature)
        definition.drops_missing = drop_missing
        definition.shard = _among(data, shard)
        with contextlib.ExitStack() as uploads:  # The model keeps them from then on.
            definition.bind(self._channel, data, label_order, uploads)
            return Model(self._channel, definition)

    def formula(
        self,
        formula: str,
        data: Table,
        *,
        family: str | None = None,
        link: str | None = None,
        case_weights: str | None = None,
        zero_inflation: str | None = None,
        dispersion: str | None = None,
        reml: bool = False,
        quadrature: int = 0,
        dtype: npt.DTypeLike = np.float64,
        shard: Sequence[str] = (),
    ) -> FormulaModel:
        """The model of one of R's formulas, such as "visits ~ age + (1 | clinic)". Rows with a
        missing value are left out. `case_weights` names a column, and `zero_inflation` and
        `dispersion` are formulas with no left side. `shard` is as for `compile`."""
        request = formula_pb2.FormulaRequest(
            formula=formula,
            family=family,
            link=link,
            case_weights=case_weights,
            zero_inflation=zero_inflation,
            dispersion=dispersion,
            reml=reml,
        )
        definition = define("", dtype, quadrature=quadrature)
        definition.shard = _among(data, shard)
        return model_of(self._channel, request, data, definition)

    def evaluate(
        self,
        source: Source,
        point: Named | None = None,
        *,
        data: Mapping[str, ArrayLike | ServerFile] | None = None,
        dtype: npt.DTypeLike = np.float64,
        **options: Unpack[Options],
    ) -> Evaluation:
        """One call that carries the model and its arrays."""
        definition = define(source, dtype)
        request = service_pb2.EvaluateRequest(definition=definition.message())
        with contextlib.ExitStack() as files, self._channel.noting_age():
            for arrays in (definition.constants, {} if data is None else data):
                loaded = definition.load_files(self._channel, arrays, files)
                put_named(loaded, request.definition.data, handles.put_data)
            require_for(self._channel, request.definition)
            return read_reply(fill_request(request, point, options).send(self._channel))

    def job(self, job_id: str) -> Job:
        """A job that any client of this tenant has submitted."""
        return Job(self._channel, job_id)

    def jobs(self, *, page_size: int = 100) -> Iterator[Status]:
        """The status of each job, oldest first."""
        return statuses(self._channel, page_size)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._channel.endpoint,)

    def __repr__(self) -> str:
        return f"Connection({self.address!r})"


def _among(data: Table | None, shard: Sequence[str]) -> list[str]:
    for name in (names := as_names(shard)):
        if data is None or name not in names_of(data):
            raise InvalidArgument(f"shard has {name!r}, which the data lacks")
    return names


def _reopen(endpoint: Endpoint) -> Connection:
    """An unpickled connection gets its own channel, so that closing it affects no other."""
    return Connection(Channel(endpoint))
