"""Models that the server writes from formulas."""

import contextlib
import dataclasses

from gradport._channel import Channel
from gradport._definition import Definition, columns_of
from gradport._errors import warn_of
from gradport._model import Model
from gradport._tables import Table, names_of
from gradport.v1 import formula_pb2, service_pb2


class FormulaModel(Model):
    """Made by `Connection.formula`. `text` is the model, with group effects to integrate out.
    `sample` draws those, in a second model over the same data, which has default priors."""

    def __init__(
        self, channel: Channel, request: formula_pb2.FormulaRequest, data: Definition
    ) -> None:
        self._formula_request = request
        self._with_priors: Model | None = None
        self._priors: list[str] = []
        definition, reply = _written(channel, request, data)
        self.aliased = list(reply.aliased)  # Coefficients that were left out.
        super().__init__(channel, definition)
        warn_of(reply.warnings)

    def release(self) -> None:
        if self._with_priors is not None:
            self._with_priors.release()
        super().release()

    def __repr__(self) -> str:
        return f"Model(formula={self._formula_request.formula!r}, device={self.device!r})"

    def _for_sampling(self) -> Model:
        if self._with_priors is None:
            request = formula_pb2.FormulaRequest(priors=True)
            request.MergeFrom(self._formula_request)
            definition, reply = _written(self._channel, request, self._definition)
            self._with_priors = Model(self._channel, definition)
            self._priors = list(reply.priors)
        print("Default priors:", *self._priors, sep="\n  ")
        return self._with_priors


def model_of(
    channel: Channel, request: formula_pb2.FormulaRequest, table: Table, definition: Definition
) -> FormulaModel:
    """`definition` has the model's options, and neither text nor data."""
    names = (name for name in names_of(table) if isinstance(name, str))
    request.header.extend(name.encode(errors="backslashreplace").decode() for name in names)
    definition.formula = channel.call("Formula", request, formula_pb2.FormulaResponse)
    definition.drops_missing = True
    with contextlib.ExitStack() as uploads:  # The model keeps them from then on.
        definition.take(channel, columns_of(table, definition.formula.columns), "declared", uploads)
        return FormulaModel(channel, request, definition)


def _written(
    channel: Channel, asked: formula_pb2.FormulaRequest, data: Definition
) -> tuple[Definition, formula_pb2.FormulaResponse]:
    request = formula_pb2.FormulaRequest(data=data.message().data)
    request.MergeFrom(asked)
    with data.borrowing(channel, data.data):
        reply = channel.call("Formula", request, formula_pb2.FormulaResponse)
    model = service_pb2.ModelDefinition.FromString(data.serialized)
    model.text = reply.text
    model.integrate[:] = reply.integrate
    if asked.priors:
        model.quadrature = 0
    return dataclasses.replace(data, serialized=model.SerializeToString(), formula=reply), reply
