"""A model's source, and the upload of the data that it uses."""

import contextlib
import dataclasses
import difflib
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from gradport import _handles as handles
from gradport import graph
from gradport._arrays import DTYPES, Array, Host, ServerFile, as_array
from gradport._channel import Channel, Held, release_all
from gradport._complete_rows import drop_missing_rows, drop_unused_labels
from gradport._errors import InvalidArgument, warn
from gradport._handles import DeviceArray, Origin
from gradport._legend import SMALL_LEGEND_BYTES, Axes, is_small, put_legend, read_axes
from gradport._messages import put_numbers
from gradport._missing import blaming, places_in
from gradport._sparse import Csr, as_csr, is_sparse
from gradport._tables import (
    Column,
    LabelOrder,
    Table,
    as_fitted,
    like_labels,
    names_of,
    read_column,
)
from gradport.v1 import array_pb2, formula_pb2, graph_pb2, service_pb2

Source = str | graph.Expr | graph.Target | graph_pb2.Graph
Schedule = Literal["auto", "gpu", "cpu"]
Scatter = Literal["auto", "private_copies", "sorted_segments", "local_atomics", "global_atomics"]

_Names = Sequence[service_pb2.InspectResponse.Name]
_ROLE_DATA = service_pb2.InspectResponse.ROLE_DATA
_ROLE_FREE = service_pb2.InspectResponse.ROLE_FREE


@dataclass
class Definition:
    """A model's source, options and data: enough to compile it again if the server loses it."""

    serialized: bytes  # A ModelDefinition with no data.
    constants: dict[str, Any]  # The arrays that stood in a graph's expressions.
    data: dict[str, Origin | Csr[Origin]] = field(default_factory=dict)
    labels: dict[str, list[Any]] = field(default_factory=dict)
    headers: dict[str, list[str]] = field(default_factory=dict)
    max_legend_bytes: int = SMALL_LEGEND_BYTES
    formula: formula_pb2.FormulaResponse | None = None
    drops_missing: bool = False
    shard: Sequence[str] = ()  # The data whose rows are split among the server's ranks.
    kept: Array | None = None  # Whether each row of the table is in use, unless all are.

    @property
    def text(self) -> str | None:
        """None for a graph."""
        return self._without_data().text or None

    @property
    def reports(self) -> Sequence[formula_pb2.FormulaResponse.Report]:
        return () if self.formula is None else self.formula.reports

    @property
    def rows(self) -> int:
        """The length of the table, which is the longest first axis of the data."""
        return max((origin.shape[0] for origin in self.data.values() if origin.shape), default=0)

    @property
    def dropped(self) -> int:
        return 0 if self.kept is None else int(np.count_nonzero(~self.kept))

    def message(self) -> service_pb2.ModelDefinition:
        message = self._without_data()
        for name, origin in self.data.items():
            if isinstance(origin, Csr):
                origin.encode(_put_handle, message.data[name])
            else:
                _put_handle(origin, message.data[name])
            message.data[name].sharded |= name in self.shard
            labels, headers = self.labels.get(name, ()), self.headers.get(name, ())
            put_legend(labels, headers, self.max_legend_bytes, message.data[name])
        return message

    @functools.cached_property
    def missing(self) -> list[str]:
        """The places where the data has NaN. It reads all the data, so only errors use it."""
        return [
            place
            for name, origin in self.data.items()
            if isinstance(origin, Origin) and origin.host is not None
            for place in places_in(name, origin.host, self.headers.get(name))
        ]

    def compile(self, channel: Channel) -> service_pb2.ModelInfo:
        """Compiles the model, and sends again any of its data that the server has lost."""
        message = self.message()
        require_for(channel, message)
        with self.borrowing(channel, self.data), channel.noting_age():
            return channel.call("Compile", message, service_pb2.ModelInfo)

    def with_fitted(self, fitted: service_pb2.Fitted) -> "Definition":
        """The same model and data, with the sizes and codes that `fitted` records."""
        message = self._without_data()
        message.fitted.CopyFrom(fitted)
        return dataclasses.replace(self, serialized=message.SerializeToString())

    def borrowing(self, channel: Channel, names: Iterable[str]) -> contextlib.ExitStack:
        """While the result is open, a call can send these arrays again if they are lost."""
        arrays = contextlib.ExitStack()
        for name in names:
            origin = self.data[name]
            for part in origin.parts.values() if isinstance(origin, Csr) else [origin]:
                arrays.enter_context(DeviceArray(channel, part, owned=False))
        return arrays

    def load_files(
        self, channel: Channel, given: Mapping[str, Any], uploads: contextlib.ExitStack
    ) -> dict[str, Any]:
        """Has the server read each ServerFile, and puts the resident array in its place."""
        return {
            name: uploads.enter_context(handles.upload(channel, name, array, name in self.shard))
            if isinstance(array, ServerFile)
            else array
            for name, array in given.items()
        }

    def bind(
        self,
        channel: Channel,
        table: Table | None,
        order: LabelOrder | None,
        uploads: contextlib.ExitStack,
    ) -> None:
        """Uploads what the model uses of `table`. The arrays last as long as `uploads`."""
        given = {} if table is None else _used(self._inspect(channel, ()), table)
        self.take(channel, given, order, uploads)

    def take(
        self,
        channel: Channel,
        given: Mapping[str, Any],
        order: LabelOrder | None,
        uploads: contextlib.ExitStack,
    ) -> None:
        """Uploads these arrays, as the model's data."""
        arrays = self._read(self.load_files(channel, {**given, **self.constants}, uploads), order)
        if self.drops_missing:
            arrays = self._drop_missing(arrays)
            if self.kept is not None and not self.kept.any():
                raise InvalidArgument("every row has a missing value")
            arrays = drop_unused_labels(arrays, together=self.formula is None)
        self._upload(channel, arrays, uploads)
        self.constants = dict.fromkeys(self.constants)  # Their origins have them now.

    def for_new_rows(
        self,
        channel: Channel,
        table: Table,
        outputs: Sequence[str],
        uploads: contextlib.ExitStack,
        *,
        all_given: bool = False,
        population: bool = False,
    ) -> "Definition":
        """Returns the same model over the rows of `table`, whose labels keep their codes. It
        reads what `outputs` need or, with `all_given`, whatever data the table has. With
        `population` it reads no grouping columns."""
        names = self._inspect(channel, () if all_given else outputs)
        groups = {entry.name for entry in names if entry.takes_new_labels}
        recoded = {entry.name for entry in names if entry.only_groups}
        used = [entry for entry in names if not (population and entry.name in groups)]
        given = _used(used, table, required=not all_given)

        new = dataclasses.replace(self, constants={}, labels={}, headers={}, shard=(), kept=None)
        new.data = {name: self.data[name] for name in self.constants}
        uploads.enter_context(self.borrowing(channel, self.constants))
        given = {name: given[name] for name in given if name in self.data}
        arrays = new._read(new.load_files(channel, given, uploads), "sorted")
        if self.drops_missing:
            arrays = new._drop_missing(arrays)
        for name, column in arrays.items():
            if isinstance(column, Column) and name in recoded:
                arrays[name] = Column(column.values)
            elif isinstance(column, Column):
                labels = self.labels.get(name)
                column = like_labels(column, labels)
                if labels and name in groups:
                    labels = list(dict.fromkeys([*labels, *(column.labels or ())]))
                arrays[name] = Column(
                    as_fitted(name, column, labels, self.headers.get(name)), labels
                )
        new._upload(channel, arrays, uploads)
        new.headers = {
            name: self.headers[name]
            for name in self.headers
            if _is_like(new.data.get(name), self.data[name])
        }
        return new

    def in_place(self, array: Any, axis: int = 0) -> Any:
        """If `array` has a result for each kept row, returns it with NaN for each dropped row."""
        shape = list(np.shape(array))
        if self.kept is None or shape[axis : axis + 1] != [np.count_nonzero(self.kept)]:
            return array
        shape[axis] = len(self.kept)
        whole = np.full(shape, np.nan, np.result_type(array, np.float32))
        np.moveaxis(whole, axis, 0)[self.kept] = np.moveaxis(array, axis, 0)
        return whole

    def _without_data(self) -> service_pb2.ModelDefinition:
        return service_pb2.ModelDefinition.FromString(self.serialized)

    def _inspect(self, channel: Channel, outputs: Sequence[str]) -> _Names:
        model = self._without_data()
        request = service_pb2.InspectRequest(only_outputs=outputs, integrate=model.integrate)
        if model.HasField("graph"):
            request.graph.CopyFrom(model.graph)
        else:
            request.text = model.text
        with channel.noting_age():
            return channel.call("Inspect", request, service_pb2.InspectResponse).names

    def _read(self, given: Mapping[str, Any], order: LabelOrder | None) -> dict[str, Any]:
        """Reads each array as a Column, unless it is sparse or resident."""
        factors = self.formula is not None
        return {
            name: values
            if isinstance(values, DeviceArray) or is_sparse(values)
            else read_column(name, values, order, allow_missing=self.drops_missing, factors=factors)
            for name, values in given.items()
        }

    def _drop_missing(self, arrays: dict[str, Any]) -> dict[str, Any]:
        arrays, self.kept, culprits = drop_missing_rows(arrays)
        if self.kept is not None:
            warn(
                f"dropped {self.dropped} of {len(self.kept)} rows for a missing value, in "
                + ", ".join(culprits)
            )
        return arrays

    def _upload(
        self, channel: Channel, arrays: Mapping[str, Any], uploads: contextlib.ExitStack
    ) -> None:
        uploaded: list[DeviceArray] = []
        uploads.callback(release_all, channel, uploaded)

        def send(name: str, array: Host) -> Origin:
            uploaded.append(handles.upload(channel, name, array, name in self.shard))
            return handles.origin_of(uploaded[-1])

        for name, array in arrays.items():
            if isinstance(array, DeviceArray):
                self.data[name] = handles.origin_of(array)
            elif not isinstance(array, Column):
                self.data[name] = as_csr(name, array).map(as_array).map(send)
            else:
                self.data[name] = send(name, array.values)
                if array.labels is not None:
                    self.labels[name] = array.labels
                if array.headers is not None:
                    self.headers[name] = array.headers

        legends = [*self.labels.values(), *self.headers.values()]
        if large := sum(not is_small(legend) for legend in legends):
            # A reply repeats them for each parameter.
            self.max_legend_bytes = channel.info().limits.max_message_bytes // (8 * large)


class Compiled(Held):
    """A model on the server, which is compiled again if the server loses it."""

    def __init__(self, channel: Channel, definition: Definition) -> None:
        self._definition = definition
        with blaming(self._missing):
            self._info = definition.compile(channel)
        super().__init__(channel, self._info.handle)

    def _send_again(self) -> str:
        return self._definition.compile(self._channel).handle

    def _missing(self) -> list[str]:
        return self._definition.missing

    def _axes_of(self, arrays: Iterable[service_pb2.ModelInfo.Parameter]) -> dict[str, Axes]:
        labels, headers = self._definition.labels, self._definition.headers
        return {array.name: read_axes(array, labels, headers) for array in arrays}


def require_for(channel: Channel, model: service_pb2.ModelDefinition) -> None:
    channel.require(
        {
            "integrate parameters out": model.integrate,
            "take sparse matrices": any(array.HasField("csr") for array in model.data.values()),
        }
    )


def define(
    source: Source,
    dtype: npt.DTypeLike,
    schedule: Schedule = "auto",
    scatter: Scatter = "auto",
    integrate: Sequence[str] = (),
    quadrature: int = 0,
) -> Definition:
    message = service_pb2.ModelDefinition(dtype=_float_type(dtype), integrate=integrate)
    put_numbers(message, quadrature=quadrature)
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


def columns_of(table: Table, names: Iterable[str]) -> dict[str, Any]:
    available = names_of(table)
    columns = {}
    for name in names:
        if name not in available:  # The server never sees the names that might be meant.
            near = difflib.get_close_matches(name, map(str, available), n=1)
            advice = f"; the nearest name is {near[0]!r}" if near else ""
            raise InvalidArgument(f"the model needs {name}, which the data lacks{advice}")
        columns[name] = table[name]
    return columns


def _used(names: _Names, table: Table, *, required: bool = True) -> dict[str, Any]:
    available = names_of(table)
    for entry in names:
        if required and entry.takes_new_labels and entry.name not in available:
            raise InvalidArgument(
                f"the model needs {entry.name}, which the data lacks; a fit's "
                "predict(population=True) needs no groups"
            )
    return columns_of(
        table,
        (
            entry.name
            for entry in names
            if (entry.role == _ROLE_DATA and required)
            or (entry.role in (_ROLE_DATA, _ROLE_FREE) and entry.name in available)
        ),
    )


def _is_like(new: Origin | Csr[Origin] | None, old: Origin | Csr[Origin]) -> bool:
    return new is not None and new.shape[1:] == old.shape[1:]


def _put_handle(origin: Origin, message: array_pb2.Array) -> None:
    message.handle, message.sharded = origin.handle, origin.sharded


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
