"""A fit's outputs on new rows, with standard errors and intervals."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradport._arrays import decode
from gradport._channel import Channel
from gradport._definition import Compiled, Definition
from gradport._errors import InvalidArgument, warn_of
from gradport._estimates import Row, first_few, format_rows, interval_columns, make_frame, rows_of
from gradport._evaluation import Named, as_names, put_named
from gradport._legend import Axes, labelled_names
from gradport._missing import blaming
from gradport._tables import Table
from gradport._transport import Transport
from gradport.v1 import predict_pb2, service_pb2

if TYPE_CHECKING:
    import pandas as pd

    from gradport._fit import Fit

_PARTS = ("value", "std_error", "lower", "upper")


@dataclasses.dataclass(repr=False, kw_only=True)
class Prediction:
    """Made by `Fit.predict`. Each field has an array for each output, and `prediction[name]` is
    the output itself. It prints as a table."""

    outputs: dict[str, Any]
    std_error: dict[str, Any]  # NaN where there is none.
    lower: dict[str, Any]
    upper: dict[str, Any]
    level: float
    axes: dict[str, Axes]
    index: Any = None  # That of the new rows, if they came in a pandas frame.

    def __getitem__(self, name: str) -> Any:
        return self.outputs[name]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each new row, and the columns NAME, NAME_std_error, NAME_lower and NAME_upper
        for each output. An output's further axes become more columns."""
        columns = {}
        for name, output in self.outputs.items():
            shape = np.shape(output)[1:]
            labels = labelled_names(name, shape, self.axes.get(name, [])[1:])
            for at, label in zip(np.ndindex(shape), labels, strict=True):
                for part, array in zip(_PARTS, self._arrays(name), strict=True):
                    column = label if part == "value" else f"{label}_{part}"
                    columns[column] = array[(slice(None), *at)] if np.ndim(array) else array
        lengths = sorted({len(column) for column in columns.values() if np.ndim(column)})
        if len(lengths) > 1:
            raise InvalidArgument(f"outputs of {lengths} rows make no table; predict some of them")
        if self.index is not None and lengths in ([], [len(self.index)]):
            return make_frame(columns, index=self.index)
        return make_frame(columns, index=range(lengths[0] if lengths else 1))

    def __repr__(self) -> str:
        headings = {"estimate": "prediction", "std_error": "std_error"}
        return "\n".join(format_rows(self._shown(), headings | interval_columns(self.level)))

    def _arrays(self, name: str) -> list[Any]:
        return [part[name] for part in (self.outputs, self.std_error, self.lower, self.upper)]

    def _shown(self) -> Iterator[Row | str]:
        for name, output in self.outputs.items():
            names = labelled_names(name, np.shape(output), self.axes.get(name))
            yield from first_few(rows_of(names, *self._arrays(name)), np.size(output))


@dataclasses.dataclass(frozen=True)
class Predictor:
    """Predicts from a fit. It holds nothing on the server, so it outlasts its model's release."""

    channel: Channel
    definition: Definition
    fitted: service_pb2.Fitted
    output_names: list[str]
    outputs_by_rows: set[str]  # These get NaN for each row that is dropped.

    def predict(
        self,
        fit: "Fit",
        data: Table | None,
        outputs: Sequence[str] | None,
        population: bool,
        level: float,
        inputs: Named | None,
    ) -> Prediction:
        names = self._default_outputs() if outputs is None else as_names(outputs)
        if not names:
            raise InvalidArgument(
                "the model has nothing to predict: add a line such as `output mean = exp(eta)`"
            )
        request = predict_pb2.PredictRequest(
            integrated=fit.integrated, outputs=names, level=level, population=population
        )
        put_named(fit.estimate, request.estimate)
        put_named(fit.uncertainty, request.uncertainty)
        put_named(inputs or {}, request.inputs)
        with contextlib.ExitStack() as uploads:
            rows = self.definition
            if data is not None:
                rows = rows.for_new_rows(self.channel, data, names, uploads, population=population)
            model = uploads.enter_context(Compiled(self.channel, rows.with_fitted(self.fitted)))
            request.model = model.handle
            with blaming(model._missing):
                replies = self.channel.recovering(_run, request)

        warn_of(replies[0].warnings)
        parts: list[dict[str, Any]] = [{} for _ in _PARTS]
        for name in names:
            own = [reply for reply in replies if reply.output == name]
            by_rows = name in self.outputs_by_rows
            for part, arrays in zip(_PARTS, parts, strict=True):
                arrays[name] = rows.in_place(_join(own, part)) if by_rows else _join(own, part)
        return Prediction(
            outputs=parts[0],
            std_error=parts[1],
            lower=parts[2],
            upper=parts[3],
            level=level,
            axes=model._axes_of(one for one in model._info.output_axes if one.name in names),
            index=getattr(data, "index", None) if hasattr(data, "iloc") else None,
        )

    def _default_outputs(self) -> list[str]:
        formula = self.definition.formula
        if formula is None:
            return self.output_names
        return list(dict.fromkeys(filter(None, [formula.link_output, formula.response_output])))


def _run(
    transport: Transport, request: predict_pb2.PredictRequest
) -> list[predict_pb2.PredictResponse]:
    with transport.replies("Predict", request, predict_pb2.PredictResponse) as replies:
        return list(replies)


def _join(replies: Sequence[predict_pb2.PredictResponse], part: str) -> Any:
    pieces = [
        decode(getattr(reply, part))
        if reply.HasField(part)
        else np.full(tuple(reply.value.shape), np.nan)
        for reply in replies
    ]
    return pieces[0][()] if len(pieces) == 1 else np.concatenate(pieces)
