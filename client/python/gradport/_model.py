"""A model, bound to its data on the server."""

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gradport import _lean as lean
from gradport._arrays import Array, decode, element_names
from gradport._channel import Channel
from gradport._definition import Compiled, Definition
from gradport._errors import InvalidArgument, warn, warn_of
from gradport._evaluation import (
    Evaluation,
    ExplainOptions,
    Named,
    Options,
    Point,
    as_names,
    fill_request,
    put_named,
    read_derivative,
    read_reply,
    read_value,
    require_gradient,
)
from gradport._fit import Fit, FitProgress, FitWarning, read_fit, run_fit
from gradport._handles import ArrayLike, DeviceArray, Origin, put
from gradport._jobs import Job, Submission
from gradport._messages import put_numbers, to_dict
from gradport._missing import blamed, blaming, with_cause
from gradport._posterior import Posterior
from gradport._prediction import Prediction, Predictor
from gradport._request import Answer, Request
from gradport._sample_job import posterior_of, submit_sample
from gradport._sampling import SampleOptions, SamplerOptions, sample
from gradport._tables import Table, read_column
from gradport._typing import Unpack
from gradport.v1 import jobs_pb2, service_pb2

# Numbers about integrated parameters that a fit keeps, for the errors of its predictions.
_MAX_UNCERTAINTY_SIZE = 5_000_000


class Model(Compiled):
    """Made by `Connection.compile`. Thread-safe, and picklable for worker processes.

    A point is a dict of parameters in natural units, or one unconstrained vector of `ndim`
    numbers. Derivatives come back in the same form.
    """

    def __init__(self, channel: Channel, definition: Definition) -> None:
        super().__init__(channel, definition)
        info = self._info
        self._flat_sizes = {parameter.name: parameter.flat_size for parameter in info.parameters}
        self.ndim = info.flat_size
        self.shapes = {parameter.name: tuple(parameter.shape) for parameter in info.parameters}
        self.output_names = list(info.outputs)
        self.labels = definition.labels  # For each text column of the data, each code's label.
        self.axes = self._axes_of([*info.parameters, *info.integrated])
        self.output_axes = self._axes_of(info.output_axes)
        self.integrated = {parameter.name: tuple(parameter.shape) for parameter in info.integrated}
        self.text = definition.text
        self.dropped_rows = definition.dropped
        self.device = info.device
        warn_of(info.warnings)

    @functools.cached_property
    def names(self) -> list[str]:
        """A name for each entry of the flat vector: "alpha", "beta[0]", "W[1, 2]"."""
        names: list[str] = []
        for name, shape in self.shapes.items():
            size = self._flat_sizes[name]  # A simplex, say, has fewer entries than elements.
            names += element_names(name, shape if math.prod(shape) == size else (size,))
        return names

    def evaluate(self, point: Point | None = None, **options: Unpack[Options]) -> Evaluation:
        """Computes what `options` ask for at a point. The next few methods are shortcuts for it."""
        return self._evaluate(self._request(point, options), self._definition)

    def value(self, point: Point | None = None, **options: Unpack[Options]) -> Any:
        return self.evaluate(point, **options).value

    def value_and_grad(self, point: Point, **options: Unpack[Options]) -> tuple[Any, Any]:
        """Returns the target and its gradient. Outside the model's domain those are -inf and
        zeros, and `evaluate(point).failures` says why."""
        serialize = lean.gradient_request(self.handle, point, options)
        if serialize is not None:
            try:  # A context manager would slow the call that samplers make.
                reply, shared = self._channel.evaluate(serialize)
            except InvalidArgument as error:
                raise blamed(error, self._missing) from None
            return lean.read_gradient(reply, shared) or _read_gradient(
                Answer(self._channel, reply, shared)
            )
        request = self._request(point, options)
        if len(shape := request.message.flat.shape) > 1:
            raise InvalidArgument(
                f"a flat point is a vector, but this has the shape {list(shape)}; "
                "value_and_grad_batch takes one point a row"
            )
        return self._value_and_grad(request)

    def value_and_grad_batch(self, points: Point, **options: Unpack[Options]) -> tuple[Any, Any]:
        """Each array of `points` has a leading axis of points, and so has each result. Arrays in
        `inputs` are shared."""
        if isinstance(points, Mapping):
            options.setdefault("batched", list(points))
        request = self._request(points, options)
        flat = request.message.flat
        if flat.dtype and len(flat.shape) != 2:
            raise InvalidArgument(
                f"a flat batch has one point a row, but this has the shape {flat.shape}"
            )
        return self._value_and_grad(request)

    def hvp(self, point: Point, direction: Point, /, **options: Unpack[Options]) -> Any:
        """The Hessian times `direction`."""
        options.update({"tangent": direction, "hvp": True, "value": False})
        return self.evaluate(point, **options).hvp

    def hessian(self, point: Point, **options: Unpack[Options]) -> Any:
        """Returns a matrix for a flat point, and a dict of dicts of blocks for a point by name."""
        options.update({"hessian": True, "value": False})
        return self.evaluate(point, **options).hessian

    def outputs(
        self,
        point: Point,
        names: Sequence[str] | None = None,
        *,
        data: Table | None = None,
        **options: Unpack[Options],
    ) -> dict[str, Any]:
        """The named outputs, or all of them. With `data` they are predictions for those rows:
        parameter sizes and labels stay as they were compiled."""
        names = self.output_names if names is None else as_names(names)
        if not names:
            return {}
        options.update({"outputs": names, "value": False})
        if data is None:
            return self._outputs(self._request(point, options), self._definition)
        with contextlib.ExitStack() as uploads:
            new_rows = self._definition.for_new_rows(self._channel, data, names, uploads)
            definition = new_rows.with_fitted(self._fitted()).message()
            request = service_pb2.EvaluateRequest(definition=definition)
            found = self._outputs(fill_request(request, point, options), new_rows)
        batch = bool(request.batched) or len(request.flat.shape) > 1
        by_rows = self._outputs_by_rows()
        return {
            name: new_rows.in_place(value, axis=int(batch)) if name in by_rows else value
            for name, value in found.items()
        }

    def fit(
        self,
        start: Point | None = None,
        *,
        inputs: Named | None = None,
        outputs: Sequence[str] = (),
        minimize: bool = False,
        seed: int = 0,
        max_iterations: int | None = None,
        max_hessian_size: int | None = None,
        progress: FitProgress | None = None,
        level: float | None = None,
        robust: bool = False,
        cluster: str | ArrayLike | None = None,
    ) -> Fit:
        """Maximises the target on the server. `start` may leave out any of the parameters.

        `level` is that of the intervals, 0.95 by default. `robust` gives sandwich errors, and so
        does `cluster`: an ID for each row, or the name of such data of the model.

        A fit that does not converge raises nothing: it warns, and its `converged` is False.
        """
        request = service_pb2.FitRequest(
            model=self.handle,
            minimize=minimize,
            robust=robust,
            max_uncertainty_size=_MAX_UNCERTAINTY_SIZE,
        )
        put_numbers(
            request,
            seed=seed,
            max_iterations=max_iterations,
            max_hessian_size=max_hessian_size,
            level=level,
        )
        self._fill_fit(start, inputs, outputs, cluster, request)
        with blaming(self._missing):
            result = self._channel.recovering(run_fit, request, progress)
        errors = "cluster" if cluster is not None else "robust" if robust else "model"
        fit = read_fit(result, self._predictor(), self.axes, self.output_axes, errors)
        for warning in fit.warnings if fit.converged else [fit.message, *fit.warnings]:
            warn(warning, FitWarning)
        return fit

    def predict(
        self,
        fit: Fit,
        data: Table | None = None,
        outputs: Sequence[str] | None = None,
        *,
        population: bool = False,
        level: float | None = None,
        inputs: Named | None = None,
    ) -> Prediction:
        """As `fit.predict`, for a fit that was pickled, or was made before outputs were added."""
        if not isinstance(fit, Fit):
            raise InvalidArgument("the first argument is a fit: call model.fit().predict(rows)")
        return self._predictor().predict(fit, data, outputs, population, level or fit.level, inputs)

    def sample(
        self, start: Point | Fit | None = None, **options: Unpack[SampleOptions]
    ) -> Posterior:
        """Draws from the posterior, with NUTS on the server. Trouble with convergence warns."""
        return sample(self._for_sampling(), start, options)

    def submit_sample(
        self,
        start: Point | Fit | None = None,
        *,
        request_id: str | None = None,
        **options: Unpack[SamplerOptions],
    ) -> Job:
        """A job that gives the draws of `sample`. `posterior` reads them."""
        return submit_sample(self._for_sampling(), start, request_id, options)

    def posterior(self, job: Job, *, inputs: Named | None = None) -> Posterior:
        """Waits for a job of `submit_sample`, and returns its draws. A cancelled job has some."""
        return posterior_of(self._for_sampling(), job, inputs)

    def submit_points(
        self,
        points: ArrayLike,
        *,
        jacobian: bool = False,
        inputs: Named | None = None,
        chunk_size: int | None = None,
        request_id: str | None = None,
    ) -> Job:
        """A job that gives `values` and `gradients`, for one flat vector in each row."""
        with Submission(self._channel, self._definition, request_id) as submission:
            put_numbers(submission.request, chunk_size=chunk_size)
            kind = submission.request.evaluations
            kind.log_jacobian = jacobian
            submission.upload("the points", points, kind.points)
            put_named(inputs or {}, kind.inputs)
            return submission.send()

    def submit_fits(
        self,
        start: Point | None = None,
        *,
        starts: ArrayLike | None = None,
        random_starts: int | None = None,
        bootstraps: int | None = None,
        folds: int | None = None,
        weights: str | None = None,
        inputs: Named | None = None,
        minimize: bool = False,
        seed: int = 0,
        max_iterations: int | None = None,
        max_hessian_size: int | None = None,
        request_id: str | None = None,
        outputs: Sequence[str] = (),
        robust: bool = False,
        cluster: str | ArrayLike | None = None,
    ) -> Job:
        """A job that fits once, from several starts, or with the data `weights` resampled. A
        formula needs no `weights`. With `cluster`, resampling takes whole clusters."""
        if sum(many is not None for many in (starts, random_starts, bootstraps, folds)) > 1:
            raise InvalidArgument("a job has one of starts, random_starts, bootstraps and folds")
        options = service_pb2.FitRequest(minimize=minimize, robust=robust)
        put_numbers(
            options, seed=seed, max_iterations=max_iterations, max_hessian_size=max_hessian_size
        )
        self._channel.require({"compute outputs in a job": outputs})
        self._fill_fit(start, inputs, outputs, cluster, options)
        kind = jobs_pb2.JobRequest.Fits(options=options, weights=weights)
        put_numbers(kind, random_starts=random_starts, bootstraps=bootstraps, folds=folds)
        with Submission(self._channel, self._definition, request_id) as submission:
            if starts is not None:
                submission.upload("the starts", starts, kind.starts)
            submission.request.fits.CopyFrom(kind)
            return submission.send()

    def explain(
        self, point: Point | None = None, *, source: bool = False, **options: Unpack[ExplainOptions]
    ) -> dict[str, Any]:
        """How a value and gradient would be computed, with the fields of `gradport explain`."""
        options.setdefault("gradient", True)
        loops = options.pop("loops", False)
        self._channel.require({"show a kernel's loops": loops})
        request = service_pb2.ExplainRequest(
            call=self._request(point, options).message, source=source, loops=loops
        )
        explanation = self._channel.call("Explain", request, service_pb2.Explanation)
        warn_of(explanation.warnings)
        return to_dict(explanation)

    def constrain(self, flat: ArrayLike) -> dict[str, Any]:
        """Parameters in natural units, from a flat vector or a matrix with one a row."""
        request = service_pb2.ConstrainRequest(model=self.handle)
        put("the flat vector", flat, request.flat)
        reply = self._channel.call("Constrain", request, service_pb2.ConstrainResponse)
        return {name: decode(reply.parameters[name])[()] for name in self.shapes}

    def unconstrain(self, parameters: Named) -> Array:
        request = service_pb2.UnconstrainRequest(model=self.handle)
        put_named(parameters, request.parameters)
        reply = self._channel.call("Unconstrain", request, service_pb2.UnconstrainResponse)
        return decode(reply.flat)

    def __repr__(self) -> str:
        return f"Model(shapes={self.shapes}, device={self.device!r})"

    def _for_sampling(self) -> "Model":
        return self

    def _fitted(self) -> service_pb2.Fitted:
        asked = service_pb2.GetFittedRequest(model=self.handle)
        return self._channel.call("GetFitted", asked, service_pb2.Fitted)

    def _predictor(self) -> Predictor:
        by_rows = self._outputs_by_rows()
        return Predictor(
            self._channel, self._definition, self._fitted(), self.output_names, by_rows
        )

    def _outputs_by_rows(self) -> set[str]:
        """The outputs that may have a result for each row: all but those of another length."""
        rows = [self._definition.rows]
        others = {output.name for output in self._info.output_axes if output.shape[:1] != rows}
        return set(self.output_names) - others

    def _clusters(self, cluster: str | ArrayLike) -> ArrayLike:
        if isinstance(cluster, DeviceArray):
            return cluster
        if isinstance(cluster, str):
            origin = self._definition.data.get(cluster)
            if not isinstance(origin, Origin) or origin.host is None:
                raise InvalidArgument(
                    f"the model holds no data {cluster!r}; give the IDs: cluster=frame[{cluster!r}]"
                )
            cluster = np.asarray(origin.host)
        kept = self._definition.kept
        column = read_column("cluster", cluster, allow_missing=True)
        ids = np.asarray(column.values)
        if kept is not None and ids.shape == kept.shape:
            ids = ids[kept]
        if (missing := (ids != ids) | (column.labels is not None and ids < 0)).any():
            raise InvalidArgument(f"the cluster of row {missing.argmax()} in use is missing")
        return ids

    def _fill_fit(
        self,
        start: Point | None,
        inputs: Named | None,
        outputs: Sequence[str],
        cluster: str | ArrayLike | None,
        request: service_pb2.FitRequest,
    ) -> None:
        self._channel.require(
            {
                "take clusters": cluster is not None,
                "compute robust errors": request.robust,
                "compute intervals": request.level,
            }
        )
        request.outputs.extend(as_names(outputs))
        request.reports.extend(self._definition.reports)
        if cluster is not None:
            put("cluster", self._clusters(cluster), request.clusters)
        if start is not None:
            put_named(start if isinstance(start, Mapping) else self.constrain(start), request.start)
        put_named(inputs or {}, request.inputs)

    def _evaluate(self, request: Request, over: Definition) -> Evaluation:
        with blaming(lambda: over.missing):
            answer = request.send(self._channel)
        for failure in answer.reply.failures:
            failure.message = with_cause(failure.message, lambda: over.missing)
        return read_reply(answer)

    def _outputs(self, request: Request, over: Definition) -> dict[str, Any]:
        evaluation = self._evaluate(request, over)
        for point, reason in evaluation.failures.items():  # Its outputs would mean nothing.
            batch = request.message.batched or len(request.message.flat.shape) > 1
            raise InvalidArgument(f"point {point}: {reason}" if batch else reason)
        return evaluation.outputs

    def _request(self, point: Point | None, options: Options) -> Request:
        return fill_request(service_pb2.EvaluateRequest(model=self.handle), point, options)

    def _value_and_grad(self, request: Request) -> tuple[Any, Any]:
        request.message.gradient = True
        with blaming(self._missing):
            answer = request.send(self._channel)
        return _read_gradient(answer)


def _read_gradient(answer: Answer) -> tuple[Any, Any]:
    reply = answer.reply
    value = read_value(answer, reply.value)
    return value, require_gradient(read_derivative(answer, reply.flat_gradient, reply.gradient))
