"""A model as a function of arrays, for other systems of automatic differentiation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradport._arrays import Array
from gradport._evaluation import Evaluation, Options, Point, require_gradient
from gradport._model import Model


@dataclass(frozen=True)
class ArrayFunction:
    """From a list of arrays to the model's result, or to one of its outputs.

    Derivatives come as one entry for each array, which is None where there is none.
    """

    model: Model
    output: str | None
    options: Options
    names: tuple[str, ...] | None  # Of the arrays. None stands for one flat vector.
    varied: tuple[bool, ...]  # Which arrays are differentiated.

    def value(self, arrays: Sequence[Array], *, batch: bool = False) -> Array:
        evaluation = self._evaluate(arrays, batch, self._wanted())
        result = self._result(evaluation.value, evaluation.outputs)
        if self.output is not None and evaluation.failures:  # Such outputs mean nothing.
            result[list(evaluation.failures) if batch else ...] = np.nan
        return result

    def value_and_gradient(
        self, arrays: Sequence[Array], *, batch: bool = False
    ) -> tuple[Array, list[Any] | None]:
        """The gradient comes from the same read of the data, if the result is a real scalar."""
        if self.output is not None or not any(self.varied):
            return self.value(arrays, batch=batch), None
        evaluation = self._evaluate(arrays, batch, {"gradient": True})
        gradient = evaluation.gradient
        return np.asarray(evaluation.value), None if gradient is None else self._listed(gradient)

    def vjp(self, arrays: Sequence[Array], seed: Array, *, batch: bool = False) -> list[Any]:
        evaluation = self._evaluate(arrays, batch, {**self._seeded(seed), "gradient": True})
        return self._listed(require_gradient(evaluation.gradient))

    def jvp(self, arrays: Sequence[Array], tangents: Sequence[Any]) -> Array:
        asked: Options = {**self._wanted(), "tangent": self._direction(tangents)}
        evaluation = self._evaluate(arrays, False, asked)
        return self._result(evaluation.value_tangent, evaluation.output_tangents)

    def hvp(self, arrays: Sequence[Array], seed: Array, tangents: Sequence[Any]) -> list[Any]:
        asked: Options = {**self._seeded(seed), "tangent": self._direction(tangents), "hvp": True}
        return self._listed(self._evaluate(arrays, False, asked).hvp)

    def _evaluate(self, arrays: Sequence[Array], batch: bool, asked: Options) -> Evaluation:
        options: Options = {**self.options, **asked}
        if self.names is None:
            return self.model.evaluate(arrays[0], **options)
        options["batched"] = self.names if batch else ()
        if asked.keys() & {"gradient", "tangent"}:
            options["wrt"] = list(self._varied(arrays))
        return self.model.evaluate(dict(zip(self.names, arrays, strict=True)), **options)

    def _wanted(self) -> Options:
        return {} if self.output is None else {"outputs": [self.output], "value": False}

    def _seeded(self, seed: Array) -> Options:
        if self.output is None:
            return {"seed": seed, "value": False}
        return {"output_seeds": {self.output: seed}, "value": False}

    def _result(self, result: Any, outputs: dict[str, Any]) -> Array:
        return np.asarray(result if self.output is None else outputs[self.output])

    def _varied(self, arrays: Sequence[Any]) -> dict[str, Any]:
        entries = zip(self.names or (), arrays, self.varied, strict=True)
        return {name: array for name, array, varied in entries if varied}

    def _direction(self, tangents: Sequence[Any]) -> Point:
        direction: Point = tangents[0] if self.names is None else self._varied(tangents)
        return direction

    def _listed(self, derivative: Any) -> list[Any]:
        return [derivative] if self.names is None else [derivative.get(n) for n in self.names]


def split_point(point: Any) -> tuple[tuple[str, ...] | None, list[Any]]:
    """The names, if it has any, and the arrays."""
    return (tuple(point), list(point.values())) if hasattr(point, "keys") else (None, [point])
