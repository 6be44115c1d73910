"""A model as a JAX function with a custom VJP. It works under jit, grad and vmap."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gradport._evaluation import Options
from gradport._model import Model
from gradport._typing import Unpack
from gradport.adapters._function import ArrayFunction, split_point


def function(
    model: Model, output: str | None = None, **options: Unpack[Options]
) -> Callable[[Any], Any]:
    """From a flat array, or a dict of arrays, to the model's result or to one `output`."""

    @functools.cache
    def specialised(names: tuple[str, ...] | None, types: tuple[Any, ...]) -> Any:
        varied = tuple(bool(jnp.issubdtype(kind.dtype, jnp.inexact)) for kind in types)
        return _with_vjp(ArrayFunction(model, output, options, names, varied), types)

    def call(point: Any) -> Any:
        names, values = split_point(point)
        arrays = [jnp.asarray(value) for value in values]
        return specialised(names, tuple(map(_type_of, arrays)))(arrays)

    return call


def _with_vjp(remote: ArrayFunction, types: Sequence[Any]) -> Any:
    # JAX must know the result's type before there is a point, so try one.
    example, gradient = remote.value_and_gradient([np.zeros(t.shape, t.dtype) for t in types])
    result_type = _type_of(example)
    adjoint_types = [t if varied else None for t, varied in zip(types, remote.varied, strict=True)]

    def value(arrays: Any) -> Any:
        return _callback(remote.value, result_type, arrays)

    def forward(arrays: Any) -> Any:
        if gradient is None:
            return value(arrays), arrays
        return _callback(remote.value_and_gradient, (result_type, adjoint_types), arrays)

    def backward(kept: Any, seed: Any) -> Any:
        if gradient is None:
            adjoints = _callback(remote.vjp, adjoint_types, kept, jnp.conj(seed))
        else:  # A zero seed gives zeros even against an infinite slope, as on the server.
            adjoints = jax.tree.map(
                lambda g: jnp.where(seed == 0, 0, seed * g).astype(g.dtype), kept
            )
        return (jax.tree.map(jnp.conj, adjoints),)  # JAX's complex convention is the conjugate.

    wrapped = jax.custom_vjp(value)
    wrapped.defvjp(forward, backward)
    return wrapped


def _callback(method: Callable[..., Any], result_types: Any, arrays: Any, *more: Any) -> Any:
    """Calls the server at run time. The axes that vmap adds become one batch."""
    rank = arrays[0].ndim

    def run(*arguments: Any) -> Any:
        added = arguments[0][0].shape[: arguments[0][0].ndim - rank]
        points = (math.prod(added),) if added else ()
        flat = jax.tree.map(
            lambda x: np.asarray(x).reshape(points + x.shape[len(added) :]), arguments
        )
        results = method(*flat, batch=bool(added))
        return jax.tree.map(
            lambda kind, x: np.asarray(x, kind.dtype).reshape(added + kind.shape),
            result_types,
            results,
        )

    return jax.pure_callback(run, result_types, arrays, *more, vmap_method="broadcast_all")


def _type_of(array: Any) -> Any:
    return jax.ShapeDtypeStruct(array.shape, jax.dtypes.canonicalize_dtype(array.dtype))
