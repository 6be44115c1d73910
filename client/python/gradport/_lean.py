"""The call that samplers make in a loop, with no message built for it.

Serialized messages merge when they are joined, and an array's elements come last in its message.
So all that precedes the elements is serialized once for each name and shape, and then reused.
"""

import functools
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradport._arrays import DTYPES, decode
from gradport.v1 import array_pb2, service_pb2

_FLOAT64 = DTYPES[array_pb2.DTYPE_FLOAT64]
_DOUBLE = struct.Struct("<d")
_KEYWORDS = frozenset(("jacobian", "merge", "inputs"))


def gradient_request(model: str, point: Any, options: Mapping[str, Any]) -> bytes | None:
    """An EvaluateRequest for a vector or a dict of float64, or None for any other call."""
    if options and (not _KEYWORDS.issuperset(options) or options.get("inputs")):
        return None
    head = _head(model, bool(options.get("jacobian")), bool(options.get("merge")))
    if type(point) is np.ndarray:
        if point.dtype != _FLOAT64 or point.ndim != 1:
            return None
        return head + _before_elements(None, point.shape) + point.tobytes()
    if type(point) is not dict:
        return None
    parts = [head]
    for name, value in point.items():
        if isinstance(value, float):
            parts += _before_elements(name, ()), _DOUBLE.pack(value)
        elif type(value) is np.ndarray and value.dtype == _FLOAT64:
            parts += _before_elements(name, value.shape), value.tobytes()
        else:
            return None
    return b"".join(parts)


def read_gradient(reply: service_pb2.EvaluateResponse) -> tuple[float, Any] | None:
    """The value and gradient if the value is a float64 scalar, or None for any other reply."""
    value = reply.value
    if value.dtype != array_pb2.DTYPE_FLOAT64 or value.shape:
        return None
    number = _DOUBLE.unpack(value.data)[0]
    flat = reply.flat_gradient
    if flat.dtype == array_pb2.DTYPE_FLOAT64:
        return number, np.frombuffer(bytearray(flat.data), _FLOAT64)
    named = reply.gradient
    return (number, {name: decode(named[name]) for name in sorted(named)}) if named else None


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
    if name is None:
        request = service_pb2.EvaluateRequest(flat=array)
    else:
        request = service_pb2.EvaluateRequest(inputs={name: array})
    return request.SerializeToString().removesuffix(elements)
