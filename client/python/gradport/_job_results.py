"""A job's results by the names of its parameters and outputs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gradport._arrays import Array, split_columns
from gradport._errors import InvalidArgument
from gradport._estimates import Row, first_few, format_rows, frame_of, interval_columns, make_frame
from gradport._legend import labelled_names, read_axes, reported_names
from gradport.v1 import jobs_pb2, service_pb2

if TYPE_CHECKING:
    import pandas as pd

_Layouts = Sequence[service_pb2.ModelInfo.Parameter]


class JobResults(dict[str, Array]):
    """Each result of a job, with a row for each finished item. A bootstrap's prints as a table."""

    def __init__(self, arrays: Mapping[str, Array], job: jobs_pb2.Job) -> None:
        super().__init__(arrays)
        self._bootstrap = job.kind == "bootstrap"
        # For fits: each parameter and output, with a leading axis of items.
        self.estimates = split_columns(self.get("estimates"), job.parameters)
        self.outputs = split_columns(self.get("outputs"), job.outputs) if self.estimates else {}
        # Labelled, for the columns of the results "estimates" and "outputs".
        reported = reported_names(job.reports)
        self.names = _column_names(job.parameters, reported) if self.estimates else []
        self.output_names = _column_names(job.outputs, reported) if self.outputs else []

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each fit, and a labelled column for each number."""
        return make_frame(self._columns(), columns=self.names + self.output_names)

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """Of a bootstrap's fits that converged: each number's mean, standard error and percentile
        interval, in a pandas frame."""
        if not self._bootstrap:
            raise InvalidArgument("only a bootstrap has a summary")
        if not 0 < level < 1:
            raise InvalidArgument(f"the level must be between 0 and 1, such as 0.95, not {level}")
        return frame_of(self._summary(level), ["mean", "std_error", "lower", "upper"])

    def __repr__(self) -> str:
        if not self._bootstrap:
            return super().__repr__()
        rows = first_few(self._summary(0.95), len(self.names) + len(self.output_names))
        headings = {"estimate": "mean", "std_error": "std_error"} | interval_columns(0.95)
        title = f"{np.count_nonzero(self._converged())} of {len(self['values'])} fits converged."
        return "\n".join([title, *format_rows(rows, headings)])

    def _columns(self) -> Array:
        if "estimates" not in self:
            raise InvalidArgument("only a job of fits has estimates")
        return np.hstack([self[name] for name in ("estimates", "outputs") if name in self])

    def _converged(self) -> Array:
        return np.asarray(self["outcomes"] == service_pb2.FitResult.OUTCOME_CONVERGED)

    def _summary(self, level: float) -> Iterator[Row]:
        columns = self._columns()[self._converged()].T
        for name, draws in zip(self.names + self.output_names, columns, strict=True):
            if len(draws) < 2:
                yield Row(name, math.nan)
            else:
                lower, upper = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
                yield Row(name, draws.mean(), draws.std(ddof=1), lower, upper)


def _column_names(layouts: _Layouts, reported: Mapping[str, list[str]]) -> list[str]:
    names = []
    for layout in layouts:
        own = iter(reported.get(layout.name, ()))
        labelled = labelled_names(layout.name, layout.shape, read_axes(layout, {}, {}))
        names += [next(own, "") or name for name in labelled]
    return names
