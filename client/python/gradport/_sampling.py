"""Drawing from a posterior on the server."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from gradport._draws import Draws, Gatherer, chunks_of
from gradport._errors import InvalidArgument, Unavailable, warn
from gradport._evaluation import Named, Point, as_names, put_named
from gradport._fit import Fit
from gradport._handles import ArrayLike, put
from gradport._messages import put_numbers, to_dict
from gradport._missing import blaming
from gradport._posterior import Posterior, SampleWarning
from gradport._progress import is_watched
from gradport._quantities import over_rows
from gradport._tables import Table
from gradport._transport import Transport
from gradport.v1 import sample_pb2

if TYPE_CHECKING:
    from gradport._model import Model

# Gets the fields of SampleProgress in sample.proto.
SampleProgress = Callable[[dict[str, Any]], object]

_METRICS = {
    "diagonal": sample_pb2.SampleRequest.METRIC_DIAGONAL,
    "low_rank": sample_pb2.SampleRequest.METRIC_LOW_RANK,
}


class SamplerOptions(TypedDict, total=False):
    """The keywords that decide the draws. docs/sampling.md describes each."""

    chains: int
    warmup: int
    draws: int
    thin: int
    seed: int | None
    target_accept: float
    max_tree_depth: int
    metric: Literal["diagonal", "low_rank"]
    chain_starts: ArrayLike
    inputs: Named
    keep: Sequence[str]
    outputs: Sequence[str]
    log_likelihood: bool
    predictive: bool


class SampleOptions(SamplerOptions, total=False):
    data: Table | None
    progress: SampleProgress | bool | None


def sample_request(
    model: "Model", start: Point | Fit | None, options: Mapping[str, Any]
) -> sample_pb2.SampleRequest:
    """`options` are SamplerOptions. It leaves the handle of the model out."""
    request = sample_pb2.SampleRequest()
    for key, value in options.items():
        if key not in SamplerOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument {key!r}")
        if value is None:
            continue
        if key == "metric":
            if value not in _METRICS:
                raise InvalidArgument(f"metric is {' or '.join(_METRICS)}, not {value!r}")
            request.metric = _METRICS[value]
        elif key == "chain_starts":
            put(key, value, request.chain_starts)
        elif key == "inputs":
            put_named(value, request.inputs)
        elif key in ("keep", "outputs"):
            (request.keep if key == "keep" else request.quantities.outputs).extend(as_names(value))
        elif key in ("log_likelihood", "predictive"):
            setattr(request.quantities, key, bool(value))
        elif value == 0 and key not in ("warmup", "seed"):  # In a message, 0 asks for the default.
            raise InvalidArgument(f"{key} must be more than 0")
        else:
            put_numbers(request, **{key: value})
    request.flat = not request.keep
    request.reports.extend(model._definition.reports)
    if isinstance(start, int | float):
        raise InvalidArgument(f"the first argument is the start; did you mean draws={start}?")
    if isinstance(start, Fit):
        start = {name: start.estimate[name] for name in model.shapes if name in start.estimate}
    if start is not None:
        put_named(start if isinstance(start, Mapping) else model.constrain(start), request.start)
    return request


def sample(model: "Model", start: Point | Fit | None, options: SampleOptions) -> Posterior:
    chosen: dict[str, Any] = dict(options)
    data, progress = chosen.pop("data", None), chosen.pop("progress", is_watched())
    request = sample_request(model, start, chosen)
    request.model = model.handle
    if data is not None and not request.quantities.ByteSize():
        raise InvalidArgument("new rows need outputs=, predictive=True or log_likelihood=True")

    with over_rows(model, data, request.quantities) as rows, blaming(model._missing):
        draws, summary, last = model._channel.recovering(_run, request, progress)
    complete = summary is not None
    if summary is None:
        summary = summarize(model, request, draws)
        summary.gradients, summary.seconds = last.gradients, last.seconds
        summary.warnings.insert(0, "sampling was interrupted, so these are only the draws so far")
    found = Posterior(model, request, draws, summary, complete=complete, rows=rows)
    for warning in found.warnings:
        warn(warning, SampleWarning)
    return found


def summarize(
    model: "Model", request: sample_pb2.SampleRequest, draws: Draws
) -> sample_pb2.SampleSummary:
    """Of draws that `request` has given, whole or in part."""
    sampled = sample_pb2.SampleRequest()
    sampled.CopyFrom(request)
    for field in ("start", "inputs", "chain_starts"):
        sampled.ClearField(field)
    sampled.chains = len(draws.stats["lp"])
    sampled.keep[:] = [name for name in model.shapes if name in draws.parameters]
    summarized = Draws(parameters=draws.parameters, stats=draws.stats, outputs=draws.outputs)

    def send(transport: Transport) -> bytes:
        requests = (
            sample_pb2.SummarizeRequest(sampled=None if k else sampled, draws=chunk)
            for k, chunk in enumerate(chunks_of(summarized))
        )
        return transport.send_all("Summarize", (each.SerializeToString() for each in requests))

    return sample_pb2.SampleSummary.FromString(model._channel.recovering(send))


def _run(
    transport: Transport, request: sample_pb2.SampleRequest, progress: SampleProgress | bool | None
) -> tuple[Draws, sample_pb2.SampleSummary | None, sample_pb2.SampleProgress]:
    """The draws, their summary unless Ctrl-C came first, and the last report of progress."""
    gatherer, summary, last = Gatherer(), None, sample_pb2.SampleProgress()
    report = _show_progress if progress is True else progress
    try:
        with transport.replies("Sample", request, sample_pb2.SampleResponse) as replies:
            for reply in replies:
                if reply.HasField("draws"):
                    gatherer.add(reply.draws)
                elif reply.HasField("summary"):
                    summary = reply.summary
                elif reply.HasField("progress"):
                    last = reply.progress
                    if report:
                        report(to_dict(last))
        if summary is None:
            raise Unavailable(f"{transport.endpoint.address} ended sampling with no summary")
    except KeyboardInterrupt:
        if not gatherer:
            raise
    finally:
        if progress is True and last.total:
            print(file=sys.stderr)
    return gatherer.join(), summary, last


def _show_progress(now: dict[str, Any]) -> None:
    share = min(now["finished"] / max(now["total"], 1), 1)
    stage = "warm-up" if now["warming_up"] else "sampling"
    line = f"{stage:8} [{'#' * int(20 * share):20}] {int(100 * share):3}%"
    line += f"  {now['divergences']} divergence{'s' * (now['divergences'] != 1)}"
    if left := math.ceil(now["seconds_left"]):
        line += f"  {left // 3600}:{left // 60 % 60:02}:{left % 60:02} left"
    print(f"\r{line:76}", end="", file=sys.stderr, flush=True)
