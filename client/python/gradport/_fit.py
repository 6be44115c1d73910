"""Maximising a target on the server."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from gradport._arrays import Array, decode, element_names
from gradport._errors import GradportWarning, Unavailable
from gradport._legend import Axes
from gradport._messages import enum_name, to_dict
from gradport._transport import Transport
from gradport.v1 import array_pb2, service_pb2

# Gets the method, iteration, evaluations, value and seconds so far.
FitProgress = Callable[[dict[str, Any]], object]

_MAX_ROWS_SHOWN = 50  # Of one array.


class FitWarning(GradportWarning):
    """A fit did not converge, or its result is easily misread."""


@dataclasses.dataclass(repr=False, kw_only=True)
class Fit:
    """A fit's results, named as in `gradport fit --json`,
    as attributes or as keys. It prints as a table."""

    converged: bool
    outcome: str  # "converged", "diverged", "singular", "stalled" or "iteration_limit"
    message: str
    warnings: list[str]
    value: float
    estimate: dict[str, Any]  # In natural units.
    std_error: dict[str, Any]  # NaN where there is none.
    covariance: Array | None
    names: list[str]  # Of the rows of `covariance`.
    flat: Array  # The estimate, unconstrained.
    outputs: dict[str, Any]
    output_std_error: dict[str, Any]
    iterations: int
    evaluations: int
    labels: dict[str, list[Any]]
    device: str
    axes: dict[str, Axes] = dataclasses.field(default_factory=dict)

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]

    def __repr__(self) -> str:
        rows = [("", "estimate", "std_error")]
        rows += _rows(self.estimate, self.std_error)
        rows += _rows(self.outputs, self.output_std_error)
        width = max(len(name) for name, _, _ in rows)
        lines = [f"{name:<{width}} {value:>13} {error:>13}".rstrip() for name, value, error in rows]
        status = "Converged" if self.converged else f"NOT CONVERGED: {self.message}"
        summary = f"Target {self.value:.10g}, after {self.iterations} iterations."
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join([f"{status.rstrip('.')}. {summary}", *lines, *_key(self.axes), *warnings])


def run_fit(
    transport: Transport, request: service_pb2.FitRequest, progress: FitProgress | None
) -> service_pb2.FitResult:
    """An exception here, from Ctrl-C or from `progress`, stops the server's work too."""
    with contextlib.closing(transport.replies("Fit", request.SerializeToString())) as replies:
        for reply in map(service_pb2.FitResponse.FromString, replies):
            if reply.HasField("result"):
                return reply.result
            if progress is not None:
                progress(to_dict(reply.progress))
    raise Unavailable(f"{transport.endpoint.address} ended the fit with no result")


def read_fit(
    result: service_pb2.FitResult, labels: dict[str, list[Any]], axes: dict[str, Axes]
) -> Fit:
    estimate = {name: decode(result.estimate[name])[()] for name in result.parameters}
    outputs = {name: decode(result.outputs[name])[()] for name in sorted(result.outputs)}
    return Fit(
        converged=result.converged,
        outcome=enum_name(result, "outcome"),
        message=result.message,
        warnings=list(result.warnings),
        value=result.value,
        estimate=estimate,
        std_error=_errors(estimate, result.std_error),
        covariance=decode(result.covariance) if result.HasField("covariance") else None,
        names=[row for name in estimate for row in element_names(name, estimate[name].shape)],
        flat=decode(result.flat),
        outputs=outputs,
        output_std_error=_errors(outputs, result.output_std_error),
        iterations=result.iterations,
        evaluations=result.evaluations,
        labels=labels,
        device=result.device,
        axes=axes,
    )


def _errors(values: Mapping[str, Any], errors: Mapping[str, array_pb2.Array]) -> dict[str, Any]:
    return {
        name: (decode(errors[name]) if name in errors else np.full(value.shape, math.nan))[()]
        for name, value in values.items()
    }


def _rows(values: Mapping[str, Any], errors: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for name, array in values.items():
        shown = np.ravel(array)[:_MAX_ROWS_SHOWN]
        names = element_names(name, array.shape)
        for value, error, row in zip(shown, np.ravel(errors[name]), names, strict=False):
            yield row, f"{value:.6g}", "" if np.isnan(error) else f"{error:.6g}"
        if array.size > shown.size:
            yield f"({array.size - shown.size} more)", "", ""


def _key(axes: Mapping[str, Axes]) -> Iterator[str]:
    for name, own in axes.items():
        for axis, names in enumerate(own):
            shown = [f"{k} = {label}" for k, label in enumerate((names or [])[:_MAX_ROWS_SHOWN])]
            if shown:
                yield f"{name}{f', axis {axis}' * (len(own) > 1)}: {', '.join(shown)}"
