"""Sampling as a job, which outlasts its client and its server."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gradport._arrays import DTYPES, Array, split_columns
from gradport._draws import Draws
from gradport._errors import InvalidArgument, warn
from gradport._evaluation import Named, Point
from gradport._fit import Fit
from gradport._jobs import Job, Submission
from gradport._posterior import Posterior, SampleWarning
from gradport._quantities import generate
from gradport._sampling import SamplerOptions, sample_request
from gradport.v1 import array_pb2, jobs_pb2, sample_pb2

if TYPE_CHECKING:
    from gradport._model import Model


def submit_sample(
    model: "Model", start: Point | Fit | None, request_id: str | None, options: SamplerOptions
) -> Job:
    model._channel.require({"sample": True})
    request = sample_request(model, start, options)
    with Submission(model._channel, model._definition, request_id) as submission:
        submission.request.sample.CopyFrom(request)
        submission.request.sample.SetInParent()  # Even if all its fields have their defaults.
        return submission.send()


def posterior_of(model: "Model", job: Job, inputs: Named | None) -> Posterior:
    name = jobs_pb2.JobId(id=job.id)
    described = job._channel.call("/gradport.v1.Jobs/Get", name, jobs_pb2.Job)
    if described.kind != "sample":
        raise InvalidArgument(f"job {job.id} does not sample: its kind is {described.kind!r}")
    for parameter in described.parameters:
        if model.shapes.get(parameter.name) != tuple(parameter.shape):
            raise InvalidArgument(f"job {job.id} has another model's `{parameter.name}`")
    complete = described.state != jobs_pb2.Job.STATE_CANCELLED
    rows = job.wait() if complete else job.fetch()
    results = {key: np.ascontiguousarray(array.swapaxes(0, 1)) for key, array in rows.items()}
    summary = job._channel.call("/gradport.v1.Jobs/Summarize", name, sample_pb2.SampleSummary)

    no_columns = np.empty((*results["lp"].shape, 0))  # Such a result is not stored.
    draws = Draws(
        parameters=split_columns(results.pop("draws", no_columns), described.parameters),
        outputs=split_columns(results.pop("outputs", no_columns), described.outputs),
        log_likelihood=split_columns(results.pop("log_likelihood", None), described.observations),
        predictive=split_columns(results.pop("predictive", None), described.observations),
        flat=results.pop("flat", None),
    )
    draws.stats = results
    _restore_types(draws.outputs, described.sampling.output_dtypes)
    _restore_types(draws.predictive, described.sampling.predictive_dtypes)
    request = sample_request(model, None, {"inputs": inputs, "seed": described.sampling.seed})
    if described.observations and draws.flat is not None and draws.flat.size:
        asked = sample_pb2.GenerateRequest(inputs=request.inputs)
        asked.quantities.log_likelihood = True
        draws.observed = generate(model, asked, draws.flat[:1, :1], None).observed
    found = Posterior(model, request, draws, summary, complete=complete)
    for warning in found.warnings:
        warn(warning, SampleWarning)
    return found


def _restore_types(arrays: dict[str, Array], dtypes: Sequence[array_pb2.DType]) -> None:
    """A job stores whole numbers and bools as float64."""
    for name, dtype in zip(list(arrays), dtypes, strict=False):
        arrays[name] = arrays[name].astype(DTYPES[dtype], copy=False)
