"""Converts NumPy arrays to the service's messages, and back."""

import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from gradport._errors import InvalidArgument
from gradport._from_r import with_na_as_nan
from gradport._sparse import is_sparse
from gradport.v1 import array_pb2, service_pb2

Array = npt.NDArray[Any]

_CHUNK_BYTES = 1 << 20

DTYPES: dict[array_pb2.DType, np.dtype[Any]] = {
    array_pb2.DTYPE_BOOL: np.dtype("?"),
    array_pb2.DTYPE_INT8: np.dtype("i1"),
    array_pb2.DTYPE_UINT8: np.dtype("u1"),
    array_pb2.DTYPE_INT16: np.dtype("<i2"),
    array_pb2.DTYPE_INT32: np.dtype("<i4"),
    array_pb2.DTYPE_INT64: np.dtype("<i8"),
    array_pb2.DTYPE_FLOAT32: np.dtype("<f4"),
    array_pb2.DTYPE_FLOAT64: np.dtype("<f8"),
    array_pb2.DTYPE_COMPLEX64: np.dtype("<c8"),
    array_pb2.DTYPE_COMPLEX128: np.dtype("<c16"),
}
_CODES = {dtype: code for code, dtype in DTYPES.items()}


class Columns:
    """A matrix held as separate columns, each of its own type. It is sent without a copy."""

    def __init__(self, columns: Sequence[Array], dtype: np.dtype[Any]) -> None:
        self.columns = columns
        self.dtype = dtype
        self.shape = (len(columns[0]), len(columns))
        self.size = math.prod(self.shape)
        self.nbytes = sum(column.nbytes for column in columns)

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.stack(self.columns, axis=1, dtype=self.dtype if dtype is None else dtype)


Host = Array | Columns


@dataclasses.dataclass(frozen=True)
class ServerFile:
    """An .npy file that the server reads itself. `path` is relative to its --data-dir."""

    path: str | os.PathLike[str]


@functools.cache
def _wire_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The first of the service's types that holds every number of `dtype`."""
    return next(wire for wire in _CODES if np.can_cast(dtype, wire))


def as_array(name: str, value: npt.ArrayLike) -> Array:
    """Returns `value` as an array of a type that can be sent. Masked elements become NaN."""
    if is_sparse(value):
        raise InvalidArgument(
            f"{name} is sparse, which only a model's data can be; toarray() makes it dense"
        )
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        return np.where(value.mask, np.nan, as_array(name, value.data))
    try:
        array = np.asarray(value)
        if array.dtype == object:  # Perhaps numbers, boxed.
            array = np.array(array.tolist())
    except ValueError as error:
        raise InvalidArgument(f"{name} is not a rectangular array: {error}") from None
    if array.dtype in _CODES:
        return with_na_as_nan(array)
    if array.dtype.kind == "u" and array.dtype.itemsize == 8:
        if int(array.max(initial=0)) > np.iinfo(np.int64).max:
            raise InvalidArgument(f"{name} holds {array.max()}, which is too large for int64")
        return array.view(array.dtype.str.replace("u", "i"))
    if array.dtype.kind in "iufc" and np.can_cast(array.dtype, np.complex128):
        return array
    raise InvalidArgument(
        f"{name} has the type {array.dtype}; an array holds bools, or numbers of at most 64 bits"
    )


def wire_bytes(array: Host) -> int:
    return array.size * _wire_type(array.dtype).itemsize


def _describe(array: Host, message: array_pb2.Array) -> Sequence[Array]:
    """Sets the type, shape and order. Returns views to send one after another, row by row."""
    message.dtype = _CODES[_wire_type(array.dtype)]
    message.shape.extend(array.shape)
    if not isinstance(array, Columns) and (
        array.flags.c_contiguous or not array.flags.f_contiguous
    ):
        return [array]
    message.order = array_pb2.ORDER_COLUMN_MAJOR
    return array.columns if isinstance(array, Columns) else [array.T]


def describe(array: Array, message: array_pb2.Array) -> Array:
    """Sets the type, shape and order. Returns the elements, to be sent row by row."""
    (ordered,) = _describe(array, message)
    return ordered.astype(_wire_type(array.dtype), copy=False)


def encode(array: Array, message: array_pb2.Array) -> None:
    message.data = describe(array, message).tobytes()


def decode(message: array_pb2.Array, shared: bytearray | None = None) -> Array:
    """Replies are row-major, since this client asks for nothing else."""
    shape, dtype = message.shape[:], DTYPES[message.dtype]
    if shared and message.HasField("shared"):
        return np.ndarray(shape, dtype, shared, message.shared.start)
    return np.ndarray(shape, dtype, bytearray(message.data))


def cut(array: Host, chunk_bytes: int, sharded: bool) -> tuple[array_pb2.Array, Iterator[Array]]:
    """Returns an upload's header, and its elements in chunks. It copies one chunk at a time."""
    header = array_pb2.Array(sharded=sharded)
    dtype = _wire_type(array.dtype)
    step = chunk_bytes // dtype.itemsize

    def chunks(views: Sequence[Array]) -> Iterator[Array]:
        for view in views:
            elements = view.reshape(-1) if view.flags.c_contiguous else view.flat
            for start in range(0, view.size, step):
                yield elements[start : start + step].astype(dtype, copy=False)

    return header, chunks(_describe(array, header))


def to_chunks(array: Host, sharded: bool = False) -> Iterator[tuple[bytes, int]]:
    """Yields each serialized ArrayChunk, with the size of its data."""
    header, chunks = cut(array, _CHUNK_BYTES, sharded)
    yield service_pb2.ArrayChunk(header=header).SerializeToString(), 0
    for chunk in chunks:
        yield _before_data(chunk.nbytes) + chunk.data, chunk.nbytes


@functools.lru_cache
def _before_data(size: int) -> bytes:
    """The bytes of an ArrayChunk before its data. Appending to them saves two copies."""
    return service_pb2.ArrayChunk(data=bytes(size)).SerializeToString()[:-size]


def from_chunks(chunks: Iterator[service_pb2.ArrayChunk]) -> Array:
    """Joins the chunks of a row-major array."""
    first = next(chunks)
    shape = tuple(first.header.shape)
    elements = np.empty(math.prod(shape), DTYPES[first.header.dtype])
    unfilled = elements.view(np.uint8).data
    for chunk in itertools.chain([first], chunks):
        data = chunk.data
        unfilled[: len(data)] = data
        unfilled = unfilled[len(data) :]
    return elements.reshape(shape)


def split_columns(
    columns: Array | None, layouts: Sequence[service_pb2.ModelInfo.Parameter]
) -> dict[str, Array]:
    """Takes apart a job's result, whose last axis has the elements of several arrays in turn."""
    if columns is None:
        return {}
    arrays, start = {}, 0
    for layout in layouts:
        end = start + math.prod(layout.shape)
        arrays[layout.name] = columns[..., start:end].reshape((*columns.shape[:-1], *layout.shape))
        start = end
    return arrays


def element_names(name: str, shape: tuple[int, ...]) -> Iterator[str]:
    """In row-major order: "alpha", "beta[0]", "W[1, 2]"."""
    return (f"{name}{list(index) if index else ''}" for index in np.ndindex(shape))
