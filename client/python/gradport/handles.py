"""Things that the server holds for this client."""

import weakref
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from gradport import arrays
from gradport.channel import Channel
from gradport.errors import NotFound
from gradport.v1 import array_pb2


class Held:
    """One reference to an object on the server. It is given up by `release`, at the end of a
    `with` block, when this object is collected, or when the connection closes."""

    def __init__(self, channel: Channel, handle: str) -> None:
        self._channel = channel
        self._handle = handle
        self._finalizer = weakref.finalize(self, channel.garbage.append, handle)
        _live.add(weakref.ref(self, _live.discard))

    @property
    def handle(self) -> str:
        # Equal content shares a handle, so the server might still answer for someone else's sake.
        if not self._finalizer.alive and not self._channel.closed:
            raise NotFound(f"this {type(self).__name__} has been released")
        return self._handle

    def release(self) -> None:
        if self._finalizer.detach():
            self._channel.release([self._handle])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


_live: set[weakref.ref[Held]] = set()


def abandon_all(channel: Channel) -> None:
    """Moves every handle of `channel` to its garbage."""
    for reference in _live.copy():
        held = reference()
        if held is not None and held._channel is channel:
            held._finalizer()


class DeviceArray(Held):
    """An array on the server's device. It can stand wherever a call takes an array."""

    def __init__(self, channel: Channel, message: array_pb2.Array) -> None:
        super().__init__(channel, message.handle)
        self.dtype = arrays.DTYPES[message.dtype]
        self.shape = tuple(message.shape)

    def numpy(self) -> arrays.Array:
        """Downloads the array."""
        return arrays.from_chunks(self._channel.download(self.handle), self.dtype, self.shape)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray({self.dtype}{list(self.shape)})"


ArrayLike = npt.ArrayLike | DeviceArray


def put(name: str, value: ArrayLike, message: array_pb2.Array) -> None:
    if isinstance(value, DeviceArray):
        message.handle = value.handle
    else:
        arrays.encode(arrays.as_array(name, value), message)


def take(channel: Channel, message: array_pb2.Array) -> arrays.Array | DeviceArray:
    return DeviceArray(channel, message) if message.handle else arrays.decode(message)


def upload(channel: Channel, array: arrays.Array) -> DeviceArray:
    return DeviceArray(channel, channel.upload(arrays.to_chunks(array)))
