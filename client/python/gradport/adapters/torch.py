"""A model as a function of PyTorch tensors, differentiable twice."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from gradport._evaluation import Options
from gradport._model import Model
from gradport._typing import Unpack
from gradport.adapters._function import ArrayFunction, split_point


def function(
    model: Model, output: str | None = None, **options: Unpack[Options]
) -> Callable[[Any], Any]:
    """From a flat tensor, or a dict of tensors, to the model's result or to one `output`."""

    def call(point: Any) -> Any:
        names, values = split_point(point)
        tensors = [v if torch.is_tensor(v) else torch.from_numpy(np.array(v)) for v in values]
        varied = tuple(tensor.requires_grad and torch.is_grad_enabled() for tensor in tensors)
        return _Value.apply(ArrayFunction(model, output, options, names, varied), *tensors)

    return call


class _Value(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, function: ArrayFunction, *point: Any) -> Any:
        value, gradient = function.value_and_gradient(_arrays(point))
        context.function, context.gradient = function, gradient
        context.save_for_backward(*point)
        return torch.as_tensor(value, device=point[0].device)

    @staticmethod
    def backward(context: Any, seed: Any) -> tuple[Any, ...]:
        point = context.saved_tensors
        if context.gradient is None or torch.is_grad_enabled():
            return None, *_Gradient.apply(context.function, seed, *point)
        # A zero seed gives zeros even against an infinite slope, as on the server.
        gradient = _tensors(context.gradient, point)
        return None, *(None if g is None else torch.where(seed == 0, 0, seed * g) for g in gradient)


class _Gradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, function: ArrayFunction, seed: Any, *point: Any) -> tuple[Any, ...]:
        context.function = function
        context.save_for_backward(seed, *point)
        return _tensors(function.vjp(_arrays(point), *_arrays([seed])), point)

    @staticmethod
    def backward(context: Any, *tangents: Any) -> tuple[Any, ...]:
        seed, *point = context.saved_tensors
        if torch.is_grad_enabled():  # Left alone, PyTorch would take the next order for zero.
            raise NotImplementedError("a gradport function has no graph for its second derivative")
        arrays, direction = _arrays(point), _arrays(tangents)
        by_seed = context.function.jvp(arrays, direction) if context.needs_input_grad[1] else None
        by_point = context.function.hvp(arrays, *_arrays([seed]), direction)
        return None, *_tensors([by_seed, *by_point], [seed, *point])


def _arrays(tensors: Sequence[Any]) -> list[Any]:
    return [None if tensor is None else tensor.numpy(force=True) for tensor in tensors]


def _tensors(arrays: Sequence[Any], like: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(
        None if array is None else torch.as_tensor(np.asarray(array)).to(tensor)
        for array, tensor in zip(arrays, like, strict=True)
    )
