"""Makes the service's calls, over gRPC or a local channel. It never repeats one."""

import contextlib
import functools
import queue
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from gradport import _arrays as arrays
from gradport import _errors as errors
from gradport._endpoint import Endpoint
from gradport._local_channel import SLOT_BYTES, LocalChannel, LocalChannelEnded
from gradport.v1 import array_pb2, local_pb2, service_pb2

# Gives a request's bytes, and may put its large arrays in the local channel.
Serialize = Callable[[LocalChannel | None], bytes]

_T = TypeVar("_T")
_M = TypeVar("_M", bound=Message)

_SERVICE = "/gradport.v1.Gradport/"
_RELEASE_SECONDS = 10
_LEAST_BYTES_FOR_LOCAL = 8 << 20  # Of an upload, since a local channel takes some time to open.
_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    # A server that has come back is noticed soon, and a new connection tries it at once.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    # Pings find a server that has stopped answering, however long a call may rightly take.
    ("grpc.keepalive_time_ms", 10_000),  # Servers drop a client that pings within 5 s.
    ("grpc.keepalive_timeout_ms", 15_000),
    ("grpc.http2.ping_timeout_ms", 15_000),  # What newer gRPC obeys.
    ("grpc.http2.max_pings_without_data", 0),
)
_ERRORS: dict[grpc.StatusCode, type[errors.Error]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    grpc.StatusCode.ALREADY_EXISTS: errors.InvalidArgument,
    grpc.StatusCode.NOT_FOUND: errors.NotFound,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.ResourceExhausted,
    grpc.StatusCode.DATA_LOSS: errors.DataLoss,
    grpc.StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
    grpc.StatusCode.PERMISSION_DENIED: errors.Unauthenticated,
}
# A server that shuts down cancels its streams.
_GONE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.DEADLINE_EXCEEDED)


class _Stream:
    """An EvaluateStream call, which one thread uses at a time."""

    def __init__(self, channel: grpc.Channel, metadata: Any) -> None:
        method: Any = channel.stream_stream(_SERVICE + "EvaluateStream")
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.events = method(iter(self.requests.get, None), metadata=metadata)

    def exchange(self, serialize: Serialize, alone: bool) -> tuple[bytes, bytearray | None]:
        self.requests.put(serialize(None))
        return next(self.events), None

    def close(self) -> None:
        self.requests.put(None)
        self.events.cancel()


class Transport:
    """Thread-safe: each evaluation in progress has a stream to itself."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.closed = False
        # Handles whose owners were collected. A finalizer may run inside gRPC, so it only adds one
        # here, and the next call releases them.
        self.garbage: list[str] = []
        self._metadata = endpoint.metadata()
        self._idle_streams: list[_Stream | LocalChannel] = []
        self._busy_streams: set[_Stream | LocalChannel] = set()
        self._may_be_local = sys.platform == "linux"  # Until a local channel has failed to open.

    @functools.cached_property
    def _channel(self) -> grpc.Channel:  # Lazy, since many a forked child never calls.
        return self.endpoint.open(_OPTIONS)

    def call(self, method: str, request: bytes, **options: Any) -> bytes:
        self._prepare()
        return self._unary(method, request, **options)

    def evaluate(self, serialize: Serialize) -> tuple[bytes, bytearray | None]:
        """The reply, and what its `shared` fields refer to."""
        self._prepare()
        try:
            stream = self._idle_streams.pop()
        except IndexError:
            local = self._open_local(local_pb2.OpenRequest.PURPOSE_EVALUATE)
            stream = local or _Stream(self._channel, self._metadata)
        busy = self._busy_streams
        try:
            busy.add(stream)
            reply = stream.exchange(serialize, len(busy) == 1)
        except BaseException as error:
            # After Ctrl-C too, or the next caller would get this reply.
            with contextlib.closing(stream):
                if isinstance(error, grpc.RpcError | StopIteration | LocalChannelEnded):
                    raise self._reason_for_end(stream.events) from None
            raise
        finally:
            busy.discard(stream)
        self._idle_streams.append(stream)
        return reply

    def upload(
        self, array: arrays.Host, sharded: bool, report: Callable[[int], None]
    ) -> array_pb2.Array:
        """`report` gets the bytes so far."""
        self._prepare()
        large = arrays.wire_bytes(array) >= _LEAST_BYTES_FOR_LOCAL
        if not large or not (local := self._open_local(local_pb2.OpenRequest.PURPOSE_UPLOAD)):
            return self._upload_chunks(_reporting(arrays.to_chunks(array, sharded), report))
        header, chunks = arrays.cut(array, SLOT_BYTES, sharded)
        with contextlib.closing(local):
            try:
                local.upload(header, _reporting(((each, each.nbytes) for each in chunks), report))
                return local_pb2.LocalEvent.FromString(next(local.events)).uploaded
            except (grpc.RpcError, StopIteration, LocalChannelEnded):
                raise self._reason_for_end(local.events) from None

    def upload_file(self, path: str, sharded: bool) -> array_pb2.Array:
        chunk = service_pb2.ArrayChunk(header=array_pb2.Array(file=path, sharded=sharded))
        return self._upload_chunks(iter([chunk.SerializeToString()]))

    @contextlib.contextmanager
    def replies(
        self, method: str, request: Message, reply_type: type[_M]
    ) -> Iterator[Iterator[_M]]:
        """Gives the replies of a streaming call. Leaving the `with` block cancels the call."""
        self._prepare()
        start: Any = self._channel.unary_stream(_path(method))
        call = start(request.SerializeToString(), metadata=self._metadata)
        try:
            yield map(reply_type.FromString, call)
        except grpc.RpcError as error:
            raise self._translate(error, method) from None
        finally:
            call.cancel()

    def download(self, method: str, request: Message) -> arrays.Array:
        with self.replies(method, request, service_pb2.ArrayChunk) as chunks:
            return arrays.from_chunks(chunks)

    def send_all(self, method: str, requests: Iterator[bytes]) -> bytes:
        """The one reply to a stream of requests."""
        self._prepare()
        start: Any = self._channel.stream_unary(_path(method))
        call = start.future(requests, metadata=self._metadata)
        try:
            reply: bytes = call.result()
        except grpc.RpcError as error:
            raise self._translate(error, method) from None
        finally:
            call.cancel()
        return reply

    def close_idle_streams(self) -> None:
        for stream in _drain(self._idle_streams):
            stream.close()

    def wait_for_server(self) -> None:
        self.close_idle_streams()
        seconds = self.endpoint.reconnect_seconds
        self.call("GetInfo", b"", wait_for_ready=True, timeout=seconds)

    def release(self, handles: Sequence[str]) -> None:
        """Ignores a server that is gone, or that has forgotten the handles or the token."""
        if self.closed or not handles:
            return
        request = service_pb2.ReleaseRequest(handles=handles).SerializeToString()
        with contextlib.suppress(errors.NotFound, errors.Unauthenticated, errors.Unavailable):
            self._unary("Release", request, timeout=_RELEASE_SECONDS)

    def close(self) -> None:
        try:
            self.release(list(_drain(self.garbage)))
        finally:
            self.closed = True
            self.close_idle_streams()
            if "_channel" in vars(self):
                self._channel.close()

    def _open_local(self, purpose: local_pb2.OpenRequest.Purpose) -> LocalChannel | None:
        """Returns None if the caller must use gRPC instead."""
        if not self._may_be_local:
            return None
        start: Any = self._channel.unary_stream("/gradport.v1.Local/Open")
        request = local_pb2.OpenRequest(purpose=purpose).SerializeToString()
        events = start(request, metadata=self._metadata)
        try:
            return LocalChannel(events, local_pb2.LocalEvent.FromString(next(events)).offer)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                raise self._translate(error) from None
        except StopIteration:
            return None
        except BaseException as error:
            events.cancel()
            if not isinstance(error, OSError):
                raise
        self._may_be_local = False
        return None

    def _reason_for_end(self, events: Any) -> errors.Error:
        if events.code() == grpc.StatusCode.OK:
            return errors.Unavailable(f"{self.endpoint.address} ended the stream")
        return self._translate(events)

    def _upload_chunks(self, chunks: Iterator[bytes]) -> array_pb2.Array:
        raised: list[BaseException] = []

        def guarded() -> Iterator[bytes]:
            try:
                yield from chunks
            except Exception as error:  # On gRPC's thread, which would only log it.
                raised.append(error)

        try:
            reply = array_pb2.Array.FromString(self.send_all("Upload", guarded()))
        except errors.Error as error:
            raise raised[0] if raised else error from None
        if raised:
            self.garbage.append(reply.handle)
            raise raised[0]
        return reply

    def _unary(self, method: str, request: bytes, **options: Any) -> bytes:
        call: Any = self._channel.unary_unary(_path(method))
        try:
            reply: bytes = call(request, metadata=self._metadata, **options)
        except grpc.RpcError as error:
            raise self._translate(error, method) from None
        return reply

    def _prepare(self) -> None:
        if self.closed:
            raise errors.Unavailable("the connection is closed")
        if self.garbage:
            self.release(list(_drain(self.garbage)))

    def _translate(self, error: grpc.RpcError, method: str = "") -> errors.Error:
        if self.closed:
            return errors.Unavailable("the connection is closed")
        if error.code() == grpc.StatusCode.UNIMPLEMENTED and method:
            return errors.too_old(self.endpoint.address, f"does not have {method.split('/')[-1]}")
        if re.search(r"dtype (8|9|10) is unknown$", error.details() or ""):
            return errors.too_old(self.endpoint.address, "cannot take integers of 8 or 16 bits")
        if error.code() in _GONE:
            return errors.Unavailable(f"cannot reach {self.endpoint.address}: {error.details()}")
        return _ERRORS.get(error.code(), errors.Error)(error.details())


def _reporting(chunks: Iterator[tuple[_T, int]], report: Callable[[int], None]) -> Iterator[_T]:
    sent = 0
    for chunk, size in chunks:
        yield chunk
        sent += size
        report(sent)


def _path(method: str) -> str:
    return method if method.startswith("/") else _SERVICE + method


def _drain(items: list[Any]) -> Iterator[Any]:
    """Takes each item once, even while other threads add and take."""
    while True:
        try:
            yield items.pop()
        except IndexError:
            return
