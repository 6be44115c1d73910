"""A fast path for value_and_grad, which samplers call in a loop. It builds no message.

Serialized messages merge when they are joined, and an array's elements come last in its message.
So all that precedes the elements is serialized once for each name and shape, and then reused.
"""

import functools
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradport._arrays import DTYPES, Array, decode
from gradport._local_channel import LEAST_SHARED_BYTES, LocalChannel
from gradport._transport import Serialize
from gradport.v1 import array_pb2, service_pb2

_FLOAT64 = DTYPES[array_pb2.DTYPE_FLOAT64]
_DOUBLE = struct.Struct("<d")
_KEYWORDS = frozenset(("jacobian", "merge", "inputs"))


def gradient_request(model: str, point: Any, options: Mapping[str, Any]) -> Serialize | None:
    """An EvaluateRequest for a vector or a dict of float64, or None for any other call."""
    if options and (not _KEYWORDS.issuperset(options) or options.get("inputs")):
        return None
    head = _head(model, bool(options.get("jacobian")), bool(options.get("merge")))
    if type(point) is np.ndarray:
        if point.dtype != _FLOAT64 or point.ndim != 1:
            return None
        return lambda local: head + _field(None, point, local)
    if type(point) is not dict:
        return None
    for value in point.values():
        if not (
            isinstance(value, float) or (type(value) is np.ndarray and value.dtype == _FLOAT64)
        ):
            return None
    return lambda local: b"".join([head, *[_field(*entry, local) for entry in point.items()]])


def read_gradient(
    reply: service_pb2.EvaluateResponse, shared: bytearray | None
) -> tuple[float, Any] | None:
    """The value and gradient if the value is a float64 scalar, or None for any other reply."""
    value = reply.value
    if value.dtype != array_pb2.DTYPE_FLOAT64 or value.shape:
        return None
    number = _DOUBLE.unpack(value.data)[0]
    flat = reply.flat_gradient
    if flat.dtype == array_pb2.DTYPE_FLOAT64:  # Then it is all that can be shared.
        return number, np.frombuffer(shared or bytearray(flat.data), _FLOAT64)
    named = reply.gradient
    return (
        (number, {name: decode(named[name], shared) for name in sorted(named)}) if named else None
    )


def _field(name: str | None, value: float | Array, local: LocalChannel | None) -> bytes:
    if isinstance(value, float):
        return _before_elements(name, ()) + _DOUBLE.pack(value)
    if local and value.nbytes >= LEAST_SHARED_BYTES and (start := local.share(value)) is not None:
        return _in_local(name, value.shape, start)
    return _before_elements(name, value.shape) + value.tobytes()


@functools.lru_cache
def _head(model: str, jacobian: bool, merge: bool) -> bytes:
    request = service_pb2.EvaluateRequest(
        model=model, gradient=True, log_jacobian=jacobian, merge=merge
    )
    return request.SerializeToString()


@functools.lru_cache(maxsize=1024)
def _before_elements(name: str | None, shape: tuple[int, ...]) -> bytes:
    elements = np.zeros(shape).tobytes()
    array = array_pb2.Array(dtype=array_pb2.DTYPE_FLOAT64, shape=shape, data=elements)
    return _as_request(name, array).removesuffix(elements)


@functools.lru_cache(maxsize=1024)
def _in_local(name: str | None, shape: tuple[int, ...], start: int) -> bytes:
    shared = array_pb2.Shared(start=start, size=math.prod(shape) * _FLOAT64.itemsize)
    return _as_request(
        name, array_pb2.Array(dtype=array_pb2.DTYPE_FLOAT64, shape=shape, shared=shared)
    )


def _as_request(name: str | None, array: array_pb2.Array) -> bytes:
    if name is None:
        return service_pb2.EvaluateRequest(flat=array).SerializeToString()
    return service_pb2.EvaluateRequest(inputs={name: array}).SerializeToString()
