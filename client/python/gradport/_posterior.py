"""Draws from a posterior, and their summary."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradport._arrays import Array, decode
from gradport._arviz import LabelledAxes, to_arviz
from gradport._definition import Compiled
from gradport._draws import Draws
from gradport._errors import GradportWarning, InvalidArgument, Unavailable
from gradport._estimates import MAX_ROWS_SHOWN, make_frame
from gradport._evaluation import as_names
from gradport._legend import axis_titles, labelled_names, reported_names
from gradport._quantities import generate
from gradport._tables import Table
from gradport.v1 import sample_pb2

if TYPE_CHECKING:
    import pandas as pd

    from gradport._model import Model

_QUANTILES_SHOWN = (0.05, 0.5, 0.95)
_FORMATS = {"mcse": ".2g", "ess_bulk": ".0f", "ess_tail": ".0f", "r_hat": ".3f"}
_MAX_OUTPUT_ROWS_SHOWN = 10


class SampleWarning(GradportWarning):
    """The draws may not represent the posterior."""


class Posterior:
    """Made by `Model.sample`. The summary is named as in `gradport sample --json`, as attributes or
    as keys. It prints as a table."""

    def __init__(
        self,
        model: "Model",
        request: sample_pb2.SampleRequest,
        draws: Draws,
        summary: sample_pb2.SampleSummary,
        *,
        complete: bool = True,
        rows: Compiled | None = None,
    ) -> None:
        def each(field: str) -> dict[str, Any]:
            return {one.name: decode(getattr(one, field))[()] for one in summary.variables}

        # Each of these has the axes [chain, draw, ...].
        variables = draws.parameters | draws.outputs
        self.draws = {one.name: variables[one.name] for one in summary.variables}
        self.stats = draws.stats
        self.flat = draws.flat  # Unconstrained. None after `keep`.
        self.log_likelihood = draws.log_likelihood
        self.predictive = draws.predictive
        self.observed = draws.observed

        self.mean, self.sd, self.mcse = each("mean"), each("sd"), each("mcse")
        self.r_hat, self.ess_bulk, self.ess_tail = each("r_hat"), each("ess_bulk"), each("ess_tail")
        self.quantiles: dict[str, dict[float, Any]] = {
            one.name: {
                probability: decode(quantile)[()]
                for probability, quantile in zip(summary.probabilities, one.quantiles, strict=True)
            }
            for one in summary.variables
        }
        self.e_bfmi = np.array(summary.e_bfmi)
        self.divergences = summary.divergences
        self.at_max_tree_depth = summary.at_max_tree_depth
        self.gradients = summary.gradients
        self.seconds = summary.seconds
        self.device = summary.device or model.device
        self.warnings = list(summary.warnings)
        self.complete = complete  # False after Ctrl-C.

        described = [*model._info.parameters, *(rows or model)._info.output_axes]
        self.axes = model._axes_of(one for one in described if one.name in self.draws)
        self._titles = {one.name: axis_titles(one) for one in described}
        self._outputs = set(draws.outputs)
        reported = reported_names(model._definition.reports)
        self._reported = {name: reported[name] for name in reported if name in self.draws}
        self._model: Model | None = model
        self._of_new_rows = rows is not None
        self._choices = sample_pb2.GenerateRequest(
            inputs=request.inputs, seed=request.seed
        ).SerializeToString()

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]

    def __getstate__(self) -> dict[str, Any]:
        """Draws are kept for longer than a server lasts, so a pickle leaves the model out."""
        return vars(self) | {"_model": None}

    def summary(self, names: Sequence[str] | None = None) -> "pd.DataFrame":
        """A pandas frame with a labelled row for each element of these parameters and outputs. The
        default is all of them or, for a formula, the outputs and what its fit would report."""
        tables = [self._table(name) for name in (as_names(names) if names else self._shown())]
        columns = {
            heading: np.concatenate([own[heading] for _, own in tables]) for heading in tables[0][1]
        }
        return make_frame(columns, index=[label for labels, _ in tables for label in labels])

    def generate(
        self,
        outputs: Sequence[str] = (),
        *,
        log_likelihood: bool = False,
        predictive: bool = False,
        data: Table | None = None,
    ) -> Draws:
        """Computes more quantities from these draws, for the fitted rows or those of `data`."""
        request = sample_pb2.GenerateRequest.FromString(self._choices)
        request.quantities.outputs.extend(as_names(outputs))
        request.quantities.log_likelihood = log_likelihood
        request.quantities.predictive = predictive
        if not request.quantities.ByteSize():
            raise InvalidArgument("ask for outputs, predictive=True or log_likelihood=True")
        if self.flat is None:
            raise InvalidArgument("this needs every parameter: ask `sample` for it, or drop keep=")
        if self._model is None or self._model._channel.transport.closed:
            raise Unavailable(
                "this needs the model's server: ask for it while the connection is open, or give "
                "`sample` the same keywords"
            )
        return generate(self._model, request, self.flat, data)

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        predictive: bool = False,
        dims: Mapping[str, Sequence[str]] | None = None,
        coords: Mapping[str, Sequence[Any]] | None = None,
    ) -> Any:
        """An xarray DataTree or, before ArviZ 1, an InferenceData. It has all that was sampled, and
        the two flags compute any groups that were not. `dims` and `coords` name further axes."""
        log_likelihood &= not self.log_likelihood
        predictive &= not self.predictive
        if log_likelihood or predictive:
            if self._of_new_rows and (self.log_likelihood or self.predictive):
                raise InvalidArgument("groups must be of the same rows: ask `sample` for both")
            more = self.generate(log_likelihood=log_likelihood, predictive=predictive)
            self.log_likelihood |= more.log_likelihood
            self.predictive |= more.predictive
            self.observed |= more.observed
        draws = Draws(
            parameters=self.draws,
            stats=self.stats,
            log_likelihood=self.log_likelihood,
            predictive=self.predictive,
            observed=self.observed,
        )
        known: LabelledAxes = {
            name: list(zip(self._titles[name], axes, strict=True))
            for name, axes in self.axes.items()
        }
        return to_arviz(draws, known, dims or {}, coords or {})

    def __repr__(self) -> str:
        rows = [["", *self._columns(name)] for name in list(self.draws)[:1]]
        for name in (shown := self._shown()):
            rows += self._rows(name)
        widths = [max(map(len, cells)) for cells in itertools.zip_longest(*rows, fillvalue="")]
        lines = [
            "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip()
            for first, *others in rows
        ]
        if hidden := [name for name in self.draws if name not in shown]:
            lines.append(f"Also in the draws: {', '.join(hidden)}.")
        chains, length = self.stats["lp"].shape
        title = f"{chains} chain{'s' * (chains != 1)} of {length} draws"
        title += f", with {self.divergences} divergence{'s' * (self.divergences != 1)}."
        return "\n".join([title, *lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def _shown(self) -> list[str]:
        if not self._reported:
            return list(self.draws)
        asked = [name for name in self.draws if name in self._outputs - set(self._reported)]
        return [*self._reported, *asked]

    def _table(self, name: str) -> tuple[Iterable[str], dict[str, Array]]:
        """The labels of an array's rows in the summary, and their columns."""
        if name not in self.draws:
            raise InvalidArgument(f"the draws have no {name!r}; they have {', '.join(self.draws)}")
        if name in self._reported:
            labels = self._reported[name][: np.size(self.mean[name])]
            named = [k for k, label in enumerate(labels) if label]
            return filter(None, labels), {
                heading: values[named] for heading, values in self._columns(name).items()
            }
        shape = np.shape(self.mean[name])
        return labelled_names(name, shape, self.axes.get(name)), self._columns(name)

    def _columns(self, name: str) -> dict[str, Array]:
        columns = {"mean": self.mean[name], "sd": self.sd[name]}
        quantiles = self.quantiles[name]
        columns |= {f"{p:.0%}": quantiles[p] for p in _QUANTILES_SHOWN if p in quantiles}
        columns |= {field: self[field][name] for field in _FORMATS}
        return {heading: np.ravel(values) for heading, values in columns.items()}

    def _rows(self, name: str) -> Iterator[list[str]]:
        most = _MAX_OUTPUT_ROWS_SHOWN if name in self._outputs else MAX_ROWS_SHOWN
        labels, columns = self._table(name)
        for k, element in enumerate(itertools.islice(labels, most)):
            yield [element] + [
                "" if math.isnan(values[k]) else format(values[k], _FORMATS.get(heading, ".4g"))
                for heading, values in columns.items()
            ]
        if (left := len(columns["mean"]) - most) > 0:
            yield [f"({left} more)"]
