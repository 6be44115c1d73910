"""Runs a fit on the server, and presents its results."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradport._arrays import Array, decode, element_names
from gradport._errors import GradportWarning, InvalidArgument, Unavailable
from gradport._estimates import (
    MAX_ROWS_SHOWN,
    Row,
    first_few,
    format_rows,
    frame_of,
    interval_columns,
    or_nan,
    rows_of,
)
from gradport._evaluation import Named, as_names
from gradport._legend import Axes, labelled_names
from gradport._messages import enum_name, to_dict
from gradport._prediction import Prediction, Predictor
from gradport._tables import Table
from gradport._transport import Transport
from gradport.v1 import formula_pb2, service_pb2

if TYPE_CHECKING:
    import pandas as pd

# Gets the method, iteration, evaluations, value and seconds so far.
FitProgress = Callable[[dict[str, Any]], object]

_BY_NAME = ("coefficients", "group_sd", "group_correlation")
_SINGLE = ("sigma", "dispersion", "df")


class FitWarning(GradportWarning):
    """A fit did not converge, or its result is easily misread."""


@dataclasses.dataclass(repr=False, kw_only=True)
class Fit:
    """A fit's results, as attributes or keys with the names of `gradport fit --json`. It prints
    as a table."""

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

    # These are in `estimate`, but not in `flat` or `covariance`.
    integrated: list[str] = dataclasses.field(default_factory=list)
    lower: dict[str, Any] = dataclasses.field(default_factory=dict)
    upper: dict[str, Any] = dataclasses.field(default_factory=dict)
    p_value: dict[str, Any] = dataclasses.field(default_factory=dict)
    output_lower: dict[str, Any] = dataclasses.field(default_factory=dict)
    output_upper: dict[str, Any] = dataclasses.field(default_factory=dict)
    output_p_value: dict[str, Any] = dataclasses.field(default_factory=dict)
    output_axes: dict[str, Axes] = dataclasses.field(default_factory=dict)
    level: float = 0.95
    errors: str = "model"  # Or "robust" or "cluster".
    rows: int = 0
    dropped_rows: int = 0
    aic: float = math.nan
    bic: float = math.nan
    uncertainty: dict[str, Array] = dataclasses.field(default_factory=dict)  # For `predict`.

    # Of a formula, under R's names.
    coefficients: dict[str, dict[str, float]] = dataclasses.field(default_factory=dict)
    group_sd: dict[str, float] = dataclasses.field(default_factory=dict)
    group_correlation: dict[str, float] = dataclasses.field(default_factory=dict)
    sigma: float | None = None
    dispersion: float | None = None
    df: float | None = None
    aliased: list[str] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        self._sections: dict[str, list[Row]] = {}  # Of a formula.
        self._target = "Target"  # What `value` is.
        self._predictor: Predictor | None = None

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictor": None}  # It has the data, and a connection.

    def __setstate__(self, state: dict[str, Any]) -> None:
        Fit.__init__(self, **{key: value for key, value in state.items() if key[0] != "_"})
        vars(self).update(state)

    @property
    def labelled_names(self) -> list[str]:
        """As `names`, with labels in place of positions: "a[north]"."""
        remaining = [name for name in self.estimate if name not in self.integrated]
        return [row.name for name in remaining for row in self._rows(name, output=False)]

    def to_frame(self, names: Sequence[str] | None = None) -> "pd.DataFrame":
        """A pandas frame with a labelled row for each element. `names` are parameters, outputs, or
        a formula's sections such as "group_sd". The default is a formula's coefficients, or else
        the outputs and the parameters that were not integrated out."""
        if names is None and self._sections:
            return frame_of(self._sections["coefficients"])
        if names is None:
            arrays = [array for array in self._arrays() if array[0] not in self.integrated]
            return frame_of(row for array in arrays for row in self._rows(*array))
        return frame_of(row for name in as_names(names) for row in self._rows_named(name))

    summary = to_frame

    def predict(
        self,
        data: Table | None = None,
        outputs: Sequence[str] | None = None,
        *,
        population: bool = False,
        level: float | None = None,
        inputs: Named | None = None,
    ) -> Prediction:
        """Predicts for the rows of `data`, or else for the fitted rows. `outputs` are by default
        all of them, or a formula's link and response. `population` leaves the group effects out."""
        if self._predictor is None:
            raise InvalidArgument("a copy of a fit has no model: call model.predict(fit, data)")
        return self._predictor.predict(self, data, outputs, population, level or self.level, inputs)

    def __repr__(self) -> str:
        status = "Converged" if self.converged else f"NOT CONVERGED: {self.message}"
        summary = f"{self._target} {self.value:.10g}, after {self.iterations} iterations."
        tables = self._formula_lines() if self._sections else self._model_lines()
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join([f"{status.rstrip('.')}. {summary}", *tables, *warnings])

    def _arrays(self) -> list[tuple[str, bool]]:
        return [(name, False) for name in self.estimate] + [(name, True) for name in self.outputs]

    def _rows(self, name: str, output: bool, names: Iterable[str] | None = None) -> Iterator[Row]:
        value = (self.outputs if output else self.estimate)[name]
        prefix = "output_" * output
        names = names or labelled_names(name, np.shape(value), self[prefix + "axes"].get(name))
        absent = np.broadcast_to(math.nan, np.shape(value))
        parts = (self[prefix + field].get(name, absent) for field in Row._fields[2:])
        return rows_of(names, value, *parts)

    def _rows_named(self, name: str) -> Iterable[Row]:
        if name in self._sections:
            return self._sections[name]
        if name in self.estimate or name in self.outputs:
            return self._rows(name, output=name not in self.estimate)
        known = ", ".join(dict.fromkeys([*self._sections, *self.estimate, *self.outputs]))
        raise InvalidArgument(
            f"the fit has no {name!r}; it has {known}. For an output, fit with outputs=[{name!r}]"
        )

    def _shown(self, by_position: bool) -> Iterator[Row | str]:
        for name, output in self._arrays():
            if by_position and name in self.integrated and self._has_intervals():
                continue  # Their labels say more than their positions.
            shape = np.shape((self.outputs if output else self.estimate)[name])
            names = element_names(name, shape) if by_position else None
            yield from first_few(self._rows(name, output, names), math.prod(shape))

    def _has_intervals(self) -> bool:
        return not all(np.isnan(lower).all() for lower in self.lower.values())

    def _model_lines(self) -> Iterator[str]:
        yield from format_rows(
            self._shown(by_position=True), {"estimate": "estimate", "std_error": "std_error"}
        )
        if self._has_intervals():
            headings = {"estimate": "estimate"} | interval_columns(self.level)
            yield ""
            yield from format_rows(
                self._shown(by_position=False), headings | {"p_value": "p_value"}
            )
        yield from self._facts()
        yield from _key(
            {name: self.axes[name] for name in self.axes if name not in self.integrated}
        )

    def _formula_lines(self) -> Iterator[str]:
        numbers = {"std_error": "std_error"} | interval_columns(self.level)
        singles = [row for key in _SINGLE for row in self._sections.get(key, [])]
        for rows, headings in (
            (
                self._sections["coefficients"],
                {"estimate": "estimate", **numbers, "p_value": "p_value"},
            ),
            (self._sections["group_sd"], {"estimate": "group sd", **numbers}),
            (self._sections["group_correlation"], {"estimate": "correlation"}),
            (singles, {"estimate": "estimate", **numbers}),
        ):
            if rows:
                yield from format_rows(first_few(rows, len(rows)), headings)
                yield ""
        yield from self._facts()

    def _facts(self) -> Iterator[str]:
        if self.rows:
            dropped = f", and {self.dropped_rows} dropped" * (self.dropped_rows > 0)
            criteria = f" AIC {self.aic:.2f}, BIC {self.bic:.2f}." * (not math.isnan(self.aic))
            yield f"{self.rows} rows{dropped}.{criteria}"
        if self.errors != "model":
            yield (
                "The standard errors are robust"
                + ", by clusters" * (self.errors == "cluster")
                + "."
            )
        if self.aliased:
            yield f"Aliased, and left out: {', '.join(self.aliased[:MAX_ROWS_SHOWN])}"

    def _name_as(self, formula: formula_pb2.FormulaResponse) -> None:
        self._sections = {section: [] for section in _BY_NAME}
        for report in formula.reports:
            if report.array in self.estimate or report.array in self.outputs:
                names = report.names or [report.section] * (report.section not in _BY_NAME)
                rows = self._rows(report.array, report.array not in self.estimate, iter(names))
                self._sections.setdefault(report.section, []).extend(r for r in rows if r.name)
        for section, found in self._sections.items():
            if section == "coefficients":
                fields = Row._fields[1:]
                self.coefficients = {
                    row.name: dict(zip(fields, row[1:], strict=True)) for row in found
                }
            elif section in _BY_NAME:
                setattr(self, section, {row.name: row.estimate for row in found})
            elif section in _SINGLE:
                setattr(self, section, found[0].estimate)
        self.aliased = list(formula.aliased)
        reml = any(report.array in self.integrated for report in formula.reports)
        self._target = "REML log likelihood" if reml else "Log likelihood"


def run_fit(
    transport: Transport, request: service_pb2.FitRequest, progress: FitProgress | None
) -> service_pb2.FitResult:
    """An exception here, from Ctrl-C or from `progress`, stops the server's work too."""
    with transport.replies("Fit", request, service_pb2.FitResponse) as replies:
        for reply in replies:
            if reply.HasField("result"):
                return reply.result
            if progress is not None:
                progress(to_dict(reply.progress))
    raise Unavailable(f"{transport.endpoint.address} ended the fit with no result")


def read_fit(
    result: service_pb2.FitResult,
    predictor: Predictor,
    axes: dict[str, Axes],
    output_axes: dict[str, Axes],
    errors: str,
) -> Fit:
    definition = predictor.definition
    estimate = {
        name: decode(result.estimate[name])[()] for name in [*result.parameters, *result.integrated]
    }
    outputs = {name: decode(result.outputs[name])[()] for name in sorted(result.outputs)}
    parts: dict[str, Any] = {}
    for field in Row._fields[2:]:
        parts[field] = or_nan(estimate, getattr(result, field))
        parts["output_" + field] = or_nan(outputs, getattr(result, "output_" + field))
    fit = Fit(
        converged=result.converged,
        outcome=enum_name(result, "outcome"),
        message=result.message,
        warnings=list(result.warnings),
        value=result.value,
        estimate=estimate,
        covariance=decode(result.covariance) if result.HasField("covariance") else None,
        names=[
            row for name in result.parameters for row in element_names(name, estimate[name].shape)
        ],
        flat=decode(result.flat),
        outputs=outputs,
        iterations=result.iterations,
        evaluations=result.evaluations,
        labels=definition.labels,
        device=result.device,
        axes=axes,
        integrated=list(result.integrated),
        output_axes=output_axes,
        errors=errors,
        rows=result.rows,
        dropped_rows=definition.dropped,
        uncertainty={name: decode(array) for name, array in result.uncertainty.items()},
        **parts,
    )
    if result.level:  # An older server has none of these.
        fit.level, fit.aic, fit.bic = result.level, result.aic, result.bic
    fit._predictor = predictor
    if definition.formula is not None:
        fit._name_as(definition.formula)
    return fit


def _key(axes: Mapping[str, Axes]) -> Iterator[str]:
    for name, own in axes.items():
        for axis, names in enumerate(own):
            shown = [f"{k} = {label}" for k, label in enumerate((names or [])[:MAX_ROWS_SHOWN])]
            if shown:
                yield f"{name}{f', axis {axis}' * (len(own) > 1)}: {', '.join(shown)}"
