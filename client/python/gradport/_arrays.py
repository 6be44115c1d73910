"""NumPy arrays as the service's messages, and back."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt

from gradport._errors import InvalidArgument
from gradport.v1 import array_pb2, service_pb2

Array = npt.NDArray[Any]

_CHUNK_BYTES = 1 << 20

DTYPES: dict[array_pb2.DType, np.dtype[Any]] = {
    array_pb2.DTYPE_BOOL: np.dtype("?"),
    array_pb2.DTYPE_INT32: np.dtype("<i4"),
    array_pb2.DTYPE_INT64: np.dtype("<i8"),
    array_pb2.DTYPE_FLOAT32: np.dtype("<f4"),
    array_pb2.DTYPE_FLOAT64: np.dtype("<f8"),
    array_pb2.DTYPE_COMPLEX64: np.dtype("<c8"),
    array_pb2.DTYPE_COMPLEX128: np.dtype("<c16"),
}
_CODES = {dtype: code for code, dtype in DTYPES.items()}
_WIDENINGS = {"i": ("<i4", "<i8"), "u": ("<i4", "<i8"), "f": ("<f4", "<f8"), "c": ("<c8", "<c16")}


def as_array(name: str, value: npt.ArrayLike) -> Array:
    """`value` in one of the service's types, with every number unchanged. Masked ones are NaN."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        return np.where(value.mask, np.nan, as_array(name, value.data))
    try:
        array = np.asarray(value)
        if array.dtype == object:  # Perhaps numbers, boxed.
            array = np.array(array.tolist())
    except ValueError as error:
        raise InvalidArgument(f"{name} is not a rectangular array: {error}") from None
    if array.dtype in _CODES:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 8:
        if int(array.max(initial=0)) > np.iinfo(np.int64).max:
            raise InvalidArgument(f"{name} holds {array.max()}, which is too large for int64")
        return array.astype("<i8")
    for dtype in _WIDENINGS.get(array.dtype.kind, ()):
        if np.can_cast(array.dtype, dtype):
            return array.astype(dtype)
    raise InvalidArgument(
        f"{name} has the type {array.dtype}; an array holds bools, or numbers of at most 64 bits"
    )


def _describe(array: Array, message: array_pb2.Array) -> Array:
    """Sets the type, shape and order. Returns a view whose row-major order is that order."""
    message.dtype = _CODES[array.dtype]
    message.shape.extend(array.shape)
    if array.flags.c_contiguous or not array.flags.f_contiguous:
        return array
    message.order = array_pb2.ORDER_COLUMN_MAJOR
    return array.T


def encode(array: Array, message: array_pb2.Array) -> None:
    message.data = _describe(array, message).tobytes()


def decode(message: array_pb2.Array) -> Array:
    """Replies are row-major, since this client asks for nothing else."""
    return np.ndarray(message.shape[:], DTYPES[message.dtype], bytearray(message.data))


def to_chunks(array: Array) -> Iterator[tuple[bytes, int]]:
    """Each serialized ArrayChunk, and the bytes of its data. Never copies more than a chunk."""
    first = service_pb2.ArrayChunk()
    ordered = _describe(array, first.header)
    yield first.SerializeToString(), 0
    elements = ordered.reshape(-1) if ordered.flags.c_contiguous else ordered.flat
    step = _CHUNK_BYTES // array.itemsize
    for start in range(0, array.size, step):
        piece = elements[start : start + step]
        yield _before_data(piece.nbytes) + piece.data, piece.nbytes


@functools.lru_cache
def _before_data(size: int) -> bytes:
    """A chunk's data comes last, so it can be appended with one copy in place of three."""
    return service_pb2.ArrayChunk(data=bytes(size)).SerializeToString()[:-size]


def from_chunks(
    chunks: Iterator[service_pb2.ArrayChunk], dtype: np.dtype[Any], shape: tuple[int, ...]
) -> Array:
    """Joins the chunks of a row-major array."""
    elements = np.empty(math.prod(shape), dtype)
    unfilled = elements.view(np.uint8).data
    for chunk in chunks:
        data = chunk.data
        unfilled[: len(data)] = data
        unfilled = unfilled[len(data) :]
    return elements.reshape(shape)


def element_names(name: str, shape: tuple[int, ...]) -> Iterator[str]:
    """In row-major order: "alpha", "beta[0]", "W[1, 2]"."""
    return (f"{name}{list(index) if index else ''}" for index in np.ndindex(shape))
