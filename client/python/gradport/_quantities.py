"""What is computed from each draw: outputs, log likelihoods and replicated data."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradport._arrays import Array
from gradport._channel import Channel, Held
from gradport._definition import Definition
from gradport._draws import Draws, Gatherer, pieces_of
from gradport._tables import Table
from gradport._transport import Transport
from gradport.v1 import sample_pb2, service_pb2

if TYPE_CHECKING:
    from gradport._model import Model


class NewRows(Held):
    """A model over other rows, with its sizes and codes as they were."""

    def __init__(self, channel: Channel, definition: Definition) -> None:
        self._definition = definition
        self.info = definition.compile(channel)
        super().__init__(channel, self.info.handle)

    def _send_again(self) -> str:
        return self._definition.compile(self._channel).handle


@contextlib.contextmanager
def over_rows(
    model: "Model", data: Table | None, quantities: sample_pb2.Quantities
) -> Iterator[NewRows | None]:
    """Points `quantities` at the rows of `data`, if there is any."""
    if data is None:
        yield None
        return
    channel = model._channel
    with contextlib.ExitStack() as held:
        of_observations = quantities.log_likelihood or quantities.predictive
        # None is dropped: a row whose outcome is missing is the kind to predict.
        definition = dataclasses.replace(model._definition, drops_missing=False).for_new_rows(
            channel, data, quantities.outputs, held, all_given=of_observations
        )
        fitted = service_pb2.ModelDefinition(fitted=model._fitted())
        # Messages that follow each other merge.
        definition.serialized += fitted.SerializeToString()
        rows = held.enter_context(NewRows(channel, definition))
        quantities.new_rows = rows.handle
        yield rows


def generate(
    model: "Model", request: sample_pb2.GenerateRequest, flat: Array, data: Table | None
) -> Draws:
    """`request` has no model or draws."""

    def run(transport: Transport) -> Draws:
        gatherer = Gatherer()
        for piece in pieces_of(Draws(flat=flat)):
            request.draws.CopyFrom(piece)
            replies = transport.replies("Generate", request.SerializeToString())
            with contextlib.closing(replies):
                for reply in replies:
                    gatherer.add(sample_pb2.Draws.FromString(reply))
        return gatherer.join()

    request.model = model.handle
    with over_rows(model, data, request.quantities):
        return model._channel.recovering(run)
