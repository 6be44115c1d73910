"""What is computed from each draw: outputs, log likelihoods and replicated data."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradport._arrays import Array
from gradport._definition import Compiled
from gradport._draws import Draws, Gatherer, chunks_of
from gradport._tables import Table
from gradport._transport import Transport
from gradport.v1 import sample_pb2

if TYPE_CHECKING:
    from gradport._model import Model


@contextlib.contextmanager
def over_rows(
    model: "Model", data: Table | None, quantities: sample_pb2.Quantities
) -> Iterator[Compiled | None]:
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
        rows = held.enter_context(Compiled(channel, definition.with_fitted(model._fitted())))
        quantities.new_rows = rows.handle
        yield rows


def generate(
    model: "Model", request: sample_pb2.GenerateRequest, flat: Array, data: Table | None
) -> Draws:
    """`request` has no model or draws."""

    def run(transport: Transport) -> Draws:
        gatherer = Gatherer()
        for chunk in chunks_of(Draws(flat=flat)):
            request.draws.CopyFrom(chunk)
            with transport.replies("Generate", request, sample_pb2.Draws) as replies:
                for reply in replies:
                    gatherer.add(reply)
        return gatherer.join()

    request.model = model.handle
    with over_rows(model, data, request.quantities):
        return model._channel.recovering(run)
