"""The keywords of an evaluation, and its result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from gradport._channel import Held
from gradport._errors import InvalidArgument, NotFound
from gradport._handles import ArrayLike, put
from gradport._request import Answer, Request
from gradport._typing import Unpack
from gradport.v1 import array_pb2, service_pb2

Named = Mapping[str, ArrayLike]
# Parameters by name in natural units, or all of them as one unconstrained vector.
Point = Named | ArrayLike


class Options(TypedDict, total=False):
    """The keywords of an evaluation. docs/python.md describes each."""

    inputs: Named
    jacobian: bool
    batched: Sequence[str]
    wrt: Sequence[str]
    outputs: Sequence[str]
    value: bool
    gradient: bool
    seed: ArrayLike | None
    output_seeds: Named
    tangent: Point
    hvp: bool
    hessian: bool
    dense_jacobian: bool
    resident: bool
    keep_tape: bool
    time_kernels: bool
    merge: bool


class ExplainOptions(Options, total=False):
    loops: bool


_FLAGS = {
    "jacobian": "log_jacobian",
    "gradient": "gradient",
    "hvp": "hvp",
    "hessian": "hessian",
    "dense_jacobian": "dense_jacobian",
    "keep_tape": "keep_tape",
    "time_kernels": "time_kernels",
    "merge": "merge",
}


def as_names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def put_named(
    named: Named, messages: Any, put_one: Callable[[str, ArrayLike, array_pb2.Array], None] = put
) -> None:
    for name, value in named.items():
        if name in messages:
            raise InvalidArgument(f"{name} is given twice")
        put_one(name, value, messages[name])


def fill_request(
    request: service_pb2.EvaluateRequest, point: Point | None, options: Mapping[str, Any]
) -> Request:
    filled = Request(request)
    put = filled.put
    if isinstance(point, Mapping):
        put_named(point, request.inputs, put)
    elif point is not None:
        put("the flat vector", point, request.flat)
    for key, value in options.items():
        if key not in Options.__annotations__:
            raise TypeError(f"unexpected keyword argument {key!r}")
        if value is None:
            continue
        if key in _FLAGS:
            setattr(request, _FLAGS[key], bool(value))
        elif key in ("batched", "wrt", "outputs"):
            getattr(request, key).extend(as_names(value))
        elif key in ("inputs", "output_seeds"):
            put_named(value, getattr(request, key), put)
        elif key == "seed":
            put("the seed", value, request.seed)
        elif key == "tangent" and isinstance(value, Mapping):
            put_named(value, request.tangents, put)
        elif key == "tangent":
            put("the tangent", value, request.flat_tangent)
        elif key == "value":
            request.skip_value = not value
        elif key == "resident" and value:
            request.format.encoding = service_pb2.ResultFormat.ENCODING_HANDLES
    return filled


@dataclass(slots=True, kw_only=True)
class Evaluation:
    """A field that the call did not ask for is None or empty. Derivatives are arrays after a flat
    point, and dicts by name otherwise."""

    value: Any  # A Python number when it is a scalar.
    gradient: Any
    outputs: dict[str, Any]
    failures: dict[int, str]  # Why each point outside the domain failed, by its place in a batch.
    device: str
    repeatable: bool
    value_tangent: Any
    output_tangents: dict[str, Any]
    hvp: Any
    hessian: Any
    dense_jacobian: Any  # Of the result.
    output_jacobians: dict[str, Any]
    tape: "Tape | None"
    kernel_seconds: float
    merged_calls: int


class Tape(Held):
    """A point that the server keeps, so that seeds can follow later, any number of times."""

    def evaluate(self, **options: Unpack[Options]) -> Evaluation:
        request = fill_request(service_pb2.EvaluateRequest(tape=self.handle), None, options)
        return read_reply(request.send(self._channel))

    def gradient(self, seed: ArrayLike | None = None) -> Any:
        return require_gradient(self.evaluate(seed=seed, gradient=True, value=False).gradient)

    def _send_again(self) -> str:
        raise NotFound("this tape has expired, or the server restarted; evaluate its point again")


def require_gradient(gradient: Any) -> Any:
    if gradient is None:
        raise InvalidArgument(
            "there is no gradient: it takes a parameter or a name in wrt, and a result that is a "
            "real scalar or has a seed"
        )
    return gradient


def read_named(answer: Answer, messages: Mapping[str, array_pb2.Array]) -> dict[str, Any]:
    # Protobuf's maps have no order.
    return {name: answer.take(messages[name]) for name in sorted(messages)}


def read_value(answer: Answer, message: array_pb2.Array) -> Any:
    if not message.dtype:
        return None
    value: Any = answer.take(message)
    return value if value.shape else value.item()


def read_derivative(
    answer: Answer, flat: array_pb2.Array, named: Mapping[str, array_pb2.Array]
) -> Any:
    return answer.take(flat) if flat.dtype else read_named(answer, named) or None


def _read_blocks(
    answer: Answer, blocks: Iterable[service_pb2.EvaluateResponse.Block]
) -> dict[str, Any]:
    """Groups Hessian or Jacobian blocks by array. The empty name is the flat vector or result."""
    rows: dict[str, dict[str, Any]] = {}
    for block in blocks:
        rows.setdefault(block.of, {})[block.by] = answer.take(block.array)
    return {name: row.get("", row) for name, row in rows.items()}


def read_reply(answer: Answer) -> Evaluation:
    reply = answer.reply
    hessian = _read_blocks(answer, reply.hessian)
    jacobians = _read_blocks(answer, reply.dense_jacobian)
    return Evaluation(
        value=read_value(answer, reply.value),
        gradient=read_derivative(answer, reply.flat_gradient, reply.gradient),
        outputs=read_named(answer, reply.outputs),
        failures={failure.point: failure.message for failure in reply.failures},
        device=reply.device,
        repeatable=reply.repeatable,
        value_tangent=read_value(answer, reply.value_tangent),
        output_tangents=read_named(answer, reply.output_tangents),
        hvp=read_derivative(answer, reply.flat_hvp, reply.hvp),
        hessian=hessian.get("", hessian or None),
        dense_jacobian=jacobians.pop("", None),
        output_jacobians=jacobians,
        tape=Tape(answer.channel, reply.tape) if reply.tape else None,
        kernel_seconds=reply.kernel_seconds,
        merged_calls=reply.merged_calls,
    )
