"""A model, bound to its data on the server."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from gradport.arrays import Array, decode
from gradport.channel import Channel, to_python
from gradport.errors import InvalidArgument
from gradport.evaluation import (
    Evaluation,
    Named,
    Options,
    Point,
    fill_request,
    put_named,
    read_derivative,
    read_reply,
    read_value,
    require_gradient,
)
from gradport.handles import ArrayLike, Held, put
from gradport.v1 import service_pb2


class Model(Held):
    """Made by `Connection.compile`. Thread-safe.

    A point is a dict of parameters in natural units, or one unconstrained vector of `ndim`
    numbers. Derivatives come back in the same form.
    """

    def __init__(
        self, channel: Channel, info: service_pb2.ModelInfo, labels: dict[str, list[Any]]
    ) -> None:
        super().__init__(channel, info.handle)
        self._info = info
        self.ndim = info.flat_size
        self.shapes = {parameter.name: tuple(parameter.shape) for parameter in info.parameters}
        self.output_names = list(info.outputs)
        self.labels = labels  # For each text column of the data, the label of each code.
        self.device = info.device

    @functools.cached_property
    def names(self) -> list[str]:
        """A name for each entry of the flat vector: "alpha", "beta[0]", "W[1,2]"."""
        names = []
        for parameter in self._info.parameters:
            shape = tuple(parameter.shape)
            if math.prod(shape) != parameter.flat_size:  # A simplex, say.
                shape = (parameter.flat_size,)
            for index in np.ndindex(shape):
                subscript = f"[{','.join(map(str, index))}]" if index else ""
                names.append(parameter.name + subscript)
        return names

    def evaluate(self, point: Point | None = None, **options: Unpack[Options]) -> Evaluation:
        """Everything that the service can compute at a point. The other methods abbreviate it."""
        return read_reply(self._channel, self._channel.evaluate(self._request(point, options)))

    def value(self, point: Point | None = None, **options: Unpack[Options]) -> Any:
        return self.evaluate(point, **options).value

    def value_and_grad(self, point: Point, **options: Unpack[Options]) -> tuple[Any, Any]:
        """Outside the model's domain, -inf and zeros. `evaluate(point).failures` says why."""
        request = self._request(point, options)
        if len(request.flat.shape) > 1:
            raise InvalidArgument(
                f"a flat point is a vector, but this has the shape {list(request.flat.shape)}; "
                "value_and_grad_batch takes one point a row"
            )
        return self._value_and_grad(request)

    def value_and_grad_batch(self, points: Point, **options: Unpack[Options]) -> tuple[Any, Any]:
        """Each array of `points` has a leading axis of points, and so has each result. Arrays in
        `inputs` are shared."""
        if isinstance(points, Mapping):
            options.setdefault("batched", list(points))
        request = self._request(points, options)
        if request.flat.dtype and len(request.flat.shape) != 2:
            raise InvalidArgument(
                f"a flat batch has one point a row, but this has the shape {request.flat.shape}"
            )
        return self._value_and_grad(request)

    def hvp(self, point: Point, direction: Point, /, **options: Unpack[Options]) -> Any:
        """The Hessian times `direction`."""
        options.update({"tangent": direction, "hvp": True, "value": False})
        return self.evaluate(point, **options).hvp

    def hessian(self, point: Point, **options: Unpack[Options]) -> Any:
        """A matrix, or by name a dict of dicts of blocks."""
        options.update({"hessian": True, "value": False})
        return self.evaluate(point, **options).hessian

    def outputs(
        self, point: Point, names: Sequence[str] | None = None, **options: Unpack[Options]
    ) -> dict[str, Any]:
        """The named outputs, or all of them."""
        options.update({"outputs": self.output_names if names is None else names, "value": False})
        return self.evaluate(point, **options).outputs

    def explain(
        self, point: Point | None = None, *, source: bool = False, **options: Unpack[Options]
    ) -> dict[str, Any]:
        """How a value and gradient would be computed, with the fields of `gradport explain`."""
        options.setdefault("gradient", True)
        request = service_pb2.ExplainRequest(call=self._request(point, options), source=source)
        reply = service_pb2.Explanation()
        self._channel.call("Explain", request, reply)
        return dict(to_python(reply))

    def constrain(self, flat: ArrayLike) -> dict[str, Array]:
        """Parameters in natural units, from a flat vector or a matrix with one a row."""
        request = service_pb2.ConstrainRequest(model=self.handle)
        put("the flat vector", flat, request.flat)
        reply = service_pb2.ConstrainResponse()
        self._channel.call("Constrain", request, reply)
        return {name: decode(reply.parameters[name]) for name in self.shapes}

    def unconstrain(self, parameters: Named) -> Array:
        request = service_pb2.UnconstrainRequest(model=self.handle)
        put_named(parameters, request.parameters)
        reply = service_pb2.UnconstrainResponse()
        self._channel.call("Unconstrain", request, reply)
        return decode(reply.flat)

    def __repr__(self) -> str:
        return f"Model(shapes={self.shapes}, device={self.device!r})"

    def _request(self, point: Point | None, options: Options) -> service_pb2.EvaluateRequest:
        return fill_request(service_pb2.EvaluateRequest(model=self.handle), point, options)

    def _value_and_grad(self, request: service_pb2.EvaluateRequest) -> tuple[Any, Any]:
        """Reads only two fields of the reply, since samplers call this in a loop."""
        request.gradient = True
        channel = self._channel
        reply = channel.evaluate(request)
        value = read_value(channel, reply.value)
        gradient = read_derivative(channel, reply.flat_gradient, reply.gradient)
        return value, require_gradient(gradient)
