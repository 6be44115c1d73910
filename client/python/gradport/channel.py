"""The service's calls over one gRPC channel."""

import queue
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import grpc
from google.protobuf.message import Message

from gradport import errors
from gradport.v1 import array_pb2, service_pb2

_SERVICE = "/gradport.v1.Gradport/"
_OPTIONS = (("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0))
_ERRORS: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    grpc.StatusCode.NOT_FOUND: errors.NotFound,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.ResourceExhausted,
}


class _Stream:
    """An EvaluateStream call, which one thread uses at a time."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        method: Any = channel.stream_stream(_SERVICE + "EvaluateStream")
        self.replies = method(iter(self.requests.get, None))

    def close(self) -> None:
        self.requests.put(None)
        self.replies.cancel()


class Channel:
    """Thread-safe: each evaluation in progress has a stream to itself."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.closed = False
        # Handles whose owners were collected. A finalizer may run inside gRPC, so it only adds one
        # here, and the next call releases them.
        self.garbage: list[str] = []
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._idle_streams: list[_Stream] = []

    def call(self, method: str, request: Message, reply: Message) -> None:
        self._prepare()
        call: Any = self._channel.unary_unary(_SERVICE + method)
        try:
            reply.ParseFromString(call(request.SerializeToString()))
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def evaluate(self, request: service_pb2.EvaluateRequest) -> service_pb2.EvaluateResponse:
        self._prepare()
        serialized = request.SerializeToString()
        try:
            stream = self._idle_streams.pop()
        except IndexError:
            stream = _Stream(self._channel)
        try:
            stream.requests.put(serialized)
            reply = next(stream.replies)
        except BaseException as error:
            stream.close()  # After Ctrl-C too, or the next caller would get this reply.
            if isinstance(error, grpc.RpcError):
                raise self._translate(error) from None
            if isinstance(error, StopIteration):
                raise errors.Unavailable(f"{self.address} ended the stream") from None
            raise
        self._idle_streams.append(stream)
        return service_pb2.EvaluateResponse.FromString(reply)

    def upload(self, chunks: Iterator[service_pb2.ArrayChunk]) -> array_pb2.Array:
        self._prepare()
        call: Any = self._channel.stream_unary(_SERVICE + "Upload")
        try:
            return array_pb2.Array.FromString(call(chunk.SerializeToString() for chunk in chunks))
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def download(self, handle: str) -> Iterator[service_pb2.ArrayChunk]:
        self._prepare()
        call: Any = self._channel.unary_stream(_SERVICE + "Download")
        request = service_pb2.DownloadRequest(handle=handle)
        try:
            yield from map(service_pb2.ArrayChunk.FromString, call(request.SerializeToString()))
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def release(self, handles: Sequence[str]) -> None:
        """A server that has forgotten the handles, or is gone, holds nothing to release."""
        if self.closed:
            return
        call: Any = self._channel.unary_unary(_SERVICE + "Release")
        try:
            call(service_pb2.ReleaseRequest(handles=handles).SerializeToString())
        except grpc.RpcError as error:
            failure = self._translate(error)
            if not isinstance(failure, errors.NotFound | errors.Unavailable):
                raise failure from None

    def close(self) -> None:
        if self.closed:
            return
        self._prepare()
        self.closed = True
        for stream in _drain(self._idle_streams):
            stream.close()
        self._channel.close()

    def _prepare(self) -> None:
        if self.closed:
            raise errors.Unavailable("the connection is closed")
        if self.garbage:
            self.release(list(_drain(self.garbage)))

    def _translate(self, error: grpc.RpcError) -> errors.Error:
        if self.closed:
            return errors.Unavailable("the connection is closed")
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return errors.Unavailable(f"cannot reach {self.address}: {error.details()}")
        return _ERRORS.get(error.code(), errors.Error)(error.details())


def _drain(items: list[Any]) -> Iterator[Any]:
    """Takes each item once, even while other threads add and take."""
    while True:
        try:
            yield items.pop()
        except IndexError:
            return


def to_python(value: Any) -> Any:
    """A message as dicts and lists, with every field. Protobuf's JSON would make int64 text."""
    if isinstance(value, Message):
        names = value.DESCRIPTOR.fields_by_name
        return {name: to_python(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {key: to_python(value[key]) for key in sorted(value)}
    if isinstance(value, str | int | float):
        return value
    return [to_python(item) for item in value]
