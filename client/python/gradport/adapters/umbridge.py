"""A model for UM-Bridge, the HTTP interface of uncertainty quantification packages."""

import contextlib
import functools
import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unittest import mock

import numpy as np
import umbridge
from aiohttp import web

from gradport._arrays import Array
from gradport._errors import Error, InvalidArgument
from gradport._evaluation import Evaluation, Named, as_names
from gradport._model import Model
from gradport.adapters._function import ArrayFunction

Vectors = list[list[float]]


class _Reply(web.HTTPError):  # type: ignore[misc]
    """umbridge catches nothing, and its web server sends only this kind of exception as it is."""

    kind: str

    def __init__(self, message: str) -> None:
        body = {"error": {"type": self.kind, "message": message}}
        web.HTTPError.__init__(self, text=json.dumps(body), content_type="application/json")
        self.args = (message,)


class _InvalidInput(_Reply, InvalidArgument):
    kind, status_code = "InvalidInput", 400


class _NoOutput(_Reply, Error):
    kind, status_code = "InvalidOutput", 500


@contextlib.contextmanager
def _errors_as_replies() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise _InvalidInput(str(error)) from error
    except Error as error:
        raise _NoOutput(str(error)) from error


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

    @_errors_as_replies()
    def __call__(self, parameters: Vectors, config: Any = None) -> Vectors:
        target, *outputs = self._results(parameters[0], config)
        results = (np.maximum(target, -sys.float_info.max), *outputs)
        return [self._numbers(result, parameters[0], config) for result in results]

    @_errors_as_replies()
    def gradient(
        self, out_wrt: int, in_wrt: int, parameters: Vectors, sens: list[float], config: Any = None
    ) -> list[float]:
        function, seed = self._function(out_wrt, config), self._seed(out_wrt, sens)
        point = self._flat("input", parameters[0])
        return self._numbers(function.vjp(point, seed)[0], parameters[0], config)

    @_errors_as_replies()
    def apply_jacobian(
        self, out_wrt: int, in_wrt: int, parameters: Vectors, vec: list[float], config: Any = None
    ) -> list[float]:
        point, direction = self._flat("input", parameters[0]), self._flat("vec", vec)
        change = self._function(out_wrt, config).jvp(point, direction)
        return self._numbers(change, parameters[0], config)

    @_errors_as_replies()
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
        point, direction = self._flat("input", parameters[0]), self._flat("vec", vec)
        return self._numbers(function.hvp(point, seed, direction)[0], parameters[0], config)

    def supports_evaluate(self) -> bool:
        return True

    supports_gradient = supports_apply_jacobian = supports_apply_hessian = supports_evaluate

    def _options(self, config: Any) -> Any:
        if not isinstance(config or {}, Mapping):
            raise InvalidArgument("`config` must be an object")
        return {"jacobian": (config or {}).get("jacobian", self._jacobian), "inputs": self._inputs}

    def _evaluate(self, flat: list[float], config: Any) -> Evaluation:
        (point,) = self._flat("input", flat)
        return self._model.evaluate(point, outputs=self._outputs, **self._options(config))

    def _results(self, flat: list[float], config: Any) -> list[Any]:
        result = self._evaluate(flat, config)
        # A failed point's outputs mean nothing, and may be NaN.
        clean = np.zeros_like if result.failures else np.asarray
        return [result.value, *(clean(result.outputs[name]) for name in self._outputs)]

    def _function(self, position: int, config: Any) -> ArrayFunction:
        output = self._outputs[position - 1] if position else None
        return ArrayFunction(self._model, output, self._options(config), None, (True,))

    def _seed(self, position: int, sens: list[float]) -> Array:
        return _vector("sens", sens, self._shapes[position])

    def _flat(self, name: str, numbers: list[float]) -> list[Array]:
        return [_vector(name, numbers, (self._model.ndim,))]

    def _numbers(self, result: Any, flat: list[float], config: Any) -> list[float]:
        if np.isfinite(result).all():
            return [float(number) for number in np.ravel(result)]
        if failures := self._evaluate(flat, config).failures:
            raise InvalidArgument(f"the point is outside the model's domain: {failures[0]}")
        raise InvalidArgument("a result is infinite or NaN, which UM-Bridge's JSON cannot hold")


def serve(model: Model, port: int = 4242, *, host: str | None = None, **keywords: Any) -> None:
    """Serves a `BridgeModel` until interrupted, at `host` or else on every interface."""
    bridge = BridgeModel(model, **keywords)
    # umbridge has no argument for the host, and does not give out its application.
    with mock.patch.object(web, "run_app", functools.partial(web.run_app, host=host)):
        umbridge.serve_models([bridge], port)


def _vector(name: str, numbers: list[float], shape: tuple[int, ...]) -> Array:
    vector, length = np.array(numbers, float), math.prod(shape)
    if vector.size != length:
        raise InvalidArgument(f"`{name}` must have length {length}, not {vector.size}")
    return vector.reshape(shape)
