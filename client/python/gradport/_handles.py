"""Arrays that the server holds for this client."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from gradport import _arrays as arrays
from gradport._arrays import ServerFile
from gradport._channel import Channel, Held
from gradport._errors import NotFound
from gradport._sparse import as_csr, is_sparse
from gradport._transport import Transport
from gradport.v1 import array_pb2, service_pb2

# A pool pickles a model for every task, so a pickle carries only small arrays.
_MAX_PICKLED_BYTES = 16 << 20


@dataclasses.dataclass(frozen=True)
class Origin:
    """Where a resident array came from, so that it can be sent again."""

    name: str
    handle: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    # The caller's own array, not a copy; or the server's file; or why there is neither.
    source: arrays.Host | ServerFile | str
    sharded: bool = False

    @property
    def host(self) -> arrays.Host | None:
        return None if isinstance(self.source, ServerFile | str) else self.source

    def __getstate__(self) -> dict[str, Any]:
        if self.host is None or self.host.nbytes <= _MAX_PICKLED_BYTES:
            return vars(self)
        reason = "it is too large to travel in a pickle; a call on the original sends it again"
        return vars(self) | {"source": reason}


class DeviceArray(Held):
    """An array on the server's device. It can stand wherever a call takes an array."""

    def __init__(self, channel: Channel, origin: Origin, *, owned: bool = True) -> None:
        super().__init__(channel, origin.handle, owned=owned)
        self._origin = origin
        self.dtype = origin.dtype
        self.shape = origin.shape

    def numpy(self) -> arrays.Array:
        """Downloads the array."""
        request = service_pb2.DownloadRequest(handle=self.handle)
        return self._channel.recovering(Transport.download, "Download", request)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray({self.dtype}{list(self.shape)})"

    def _send_again(self) -> str:
        name, source = self._origin.name, self._origin.source
        if isinstance(source, str):
            raise NotFound(f"the server has lost {name}, and {source}")
        return _send(self._channel, name, source, self._origin.sharded).handle

    def _description(self) -> str:
        return self._origin.name


ArrayLike = npt.ArrayLike | DeviceArray


def origin_of(array: DeviceArray) -> Origin:
    return dataclasses.replace(array._origin, handle=array.handle)


def put(
    name: str,
    value: ArrayLike,
    message: array_pb2.Array,
    encode: Callable[[arrays.Array, array_pb2.Array], None] = arrays.encode,
) -> None:
    if isinstance(value, DeviceArray):
        message.handle, message.sharded = value.handle, value._origin.sharded
    else:
        encode(arrays.as_array(name, value), message)


def put_data(name: str, value: ArrayLike, message: array_pb2.Array) -> None:
    """As `put`, for an array that may also be sparse."""
    if is_sparse(value):
        as_csr(name, value).map(arrays.as_array).encode(arrays.encode, message)
    else:
        put(name, value, message)


def hold_result(channel: Channel, message: array_pb2.Array) -> DeviceArray:
    return _hold(channel, "a resident result", message, "it was nowhere else; compute it again")


def upload(
    channel: Channel, name: str, source: arrays.Host | ServerFile, sharded: bool = False
) -> DeviceArray:
    return _hold(channel, name, _send(channel, name, source, sharded), source, sharded)


def _hold(
    channel: Channel,
    name: str,
    message: array_pb2.Array,
    source: arrays.Host | ServerFile | str,
    sharded: bool = False,
) -> DeviceArray:
    dtype, shape = arrays.DTYPES[message.dtype], tuple(message.shape)
    return DeviceArray(channel, Origin(name, message.handle, dtype, shape, source, sharded))


def _send(
    channel: Channel, name: str, source: arrays.Host | ServerFile, sharded: bool
) -> array_pb2.Array:
    if isinstance(source, ServerFile):
        channel.require({"read arrays from its own files": True})
        return channel.recovering(Transport.upload_file, os.fspath(source.path), sharded)
    array = source
    if array.dtype.kind in "iu" and array.dtype.itemsize < 4 and channel.is_first_release():
        array = np.asarray(array, np.int32)  # That server has no smaller integers.

    def report(sent: int) -> None:
        if sent and channel.progress is not None:
            channel.progress(name, sent, arrays.wire_bytes(array))

    return channel.recovering(Transport.upload, array, sharded, report)
