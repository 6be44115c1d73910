"""A model for UM-Bridge, the HTTP interface of uncertainty quantification packages."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import umbridge

from gradport._arrays import Array
from gradport._errors import InvalidArgument
from gradport._evaluation import Named, as_names
from gradport._model import Model
from gradport.adapters._function import ArrayFunction

Vectors = list[list[float]]


class BridgeModel(umbridge.Model):  # type: ignore[misc]
    """Its one input is the flat vector. Its outputs are the target and then `outputs`, flattened.

    The target has the log Jacobian unless `jacobian`, or that key of a call's config, is false.
    """

    def __init__(
        self,
        model: Model,
        name: str = "posterior",
        *,
        outputs: Sequence[str] = (),
        jacobian: bool = True,
        inputs: Named | None = None,
    ) -> None:
        super().__init__(name)
        self._model = model
        self._outputs = as_names(outputs)
        self._jacobian = jacobian
        self._inputs = inputs or {}
        self._shapes = [np.shape(result) for result in self._results([0.0] * model.ndim, None)]

    def get_input_sizes(self, config: Any = None) -> list[int]:
        return [self._model.ndim]

    def get_output_sizes(self, config: Any = None) -> list[int]:
        return [int(np.prod(shape)) for shape in self._shapes]

    def __call__(self, parameters: Vectors, config: Any = None) -> Vectors:
        target, *outputs = self._results(parameters[0], config)
        lowest = -sys.float_info.max
        return [_numbers(result) for result in (np.maximum(target, lowest), *outputs)]

    def gradient(
        self, out_wrt: int, in_wrt: int, parameters: Vectors, sens: list[float], config: Any = None
    ) -> list[float]:
        function = self._function(out_wrt, config)
        return _numbers(function.vjp(_arrays(parameters), self._seed(out_wrt, sens))[0])

    def apply_jacobian(
        self, out_wrt: int, in_wrt: int, parameters: Vectors, vec: list[float], config: Any = None
    ) -> list[float]:
        return _numbers(self._function(out_wrt, config).jvp(_arrays(parameters), _arrays([vec])))

    def apply_hessian(
        self,
        out_wrt: int,
        in_wrt1: int,
        in_wrt2: int,
        parameters: Vectors,
        sens: list[float],
        vec: list[float],
        config: Any = None,
    ) -> list[float]:
        function, seed = self._function(out_wrt, config), self._seed(out_wrt, sens)
        return _numbers(function.hvp(_arrays(parameters), seed, _arrays([vec]))[0])

    def supports_evaluate(self) -> bool:
        return True

    supports_gradient = supports_apply_jacobian = supports_apply_hessian = supports_evaluate

    def _options(self, config: Any) -> Any:
        return {"jacobian": (config or {}).get("jacobian", self._jacobian), "inputs": self._inputs}

    def _results(self, flat: list[float], config: Any) -> list[Any]:
        point = np.array(flat, float)
        result = self._model.evaluate(point, outputs=self._outputs, **self._options(config))
        # A failed point's outputs mean nothing, and may be NaN.
        clean = np.zeros_like if result.failures else np.asarray
        return [result.value, *(clean(result.outputs[name]) for name in self._outputs)]

    def _function(self, position: int, config: Any) -> ArrayFunction:
        output = self._outputs[position - 1] if position else None
        return ArrayFunction(self._model, output, self._options(config), None, (True,))

    def _seed(self, position: int, sens: list[float]) -> Array:
        return np.array(sens, float).reshape(self._shapes[position])


def serve(model: Model, port: int = 4242, **keywords: Any) -> None:
    """Serves a `BridgeModel` until interrupted. umbridge listens on every interface."""
    umbridge.serve_models([BridgeModel(model, **keywords)], port)


def _arrays(vectors: Vectors) -> list[Array]:
    return [np.array(vector, float) for vector in vectors]


def _numbers(array: Any) -> list[float]:
    if not np.isfinite(array).all():
        raise InvalidArgument("a result is infinite or NaN, which UM-Bridge's JSON cannot hold")
    return [float(number) for number in np.ravel(array)]
