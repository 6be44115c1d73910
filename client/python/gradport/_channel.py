"""Repeats calls after the server has restarted or lost an object, and survives forks."""

import atexit
import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from gradport._endpoint import Endpoint
from gradport._errors import DataChanged, InvalidArgument, NotFound, Unavailable, too_old, warn_of
from gradport._private_server import PrivateServer
from gradport._progress import Progress
from gradport._transport import Serialize, Transport
from gradport._typing import Self
from gradport.v1 import service_pb2

_T = TypeVar("_T")
_M = TypeVar("_M", bound=Message)

# A call gives up on a server that keeps losing the same thing.
_MAX_RESTORES = 3

_parse_evaluation = service_pb2.EvaluateResponse.FromString


class Channel:
    """A connection to one server, which knows every object that it holds there. Thread-safe."""

    def __init__(
        self,
        endpoint: Endpoint,
        server: PrivateServer | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.endpoint = endpoint
        self.progress = progress
        self._held: set[weakref.ref[Held]] = set()
        self._open(server)
        _channels.add(weakref.ref(self, _channels.discard))

    def call(self, method: str, request: Message, reply_type: type[_M]) -> _M:
        serialized = request.SerializeToString()
        return reply_type.FromString(self.recovering(Transport.call, method, serialized))

    def info(self) -> service_pb2.ServerInfo:
        return self.call("GetInfo", service_pb2.GetInfoRequest(), service_pb2.ServerInfo)

    def is_first_release(self) -> bool:
        return self.info().revision == 0

    def require(self, abilities: Mapping[str, object]) -> None:
        """Refuses what the first release would ignore in silence, and so answer wrongly. Each key
        says what the server must do, and its value whether this call needs that."""
        needed = [ability for ability, is_needed in abilities.items() if is_needed]
        if needed and self.is_first_release():
            raise too_old(self.endpoint.address, f"cannot {needed[0]}")

    @contextlib.contextmanager
    def noting_age(self) -> Iterator[None]:
        """Tells the user of an old server that a refused model may only be too new for it."""
        try:
            yield
        except InvalidArgument as error:
            if not self.is_first_release():
                raise
            raise InvalidArgument(
                f"{error}\nThe server is older than this client. It has no loops or strings, and "
                "fewer functions"
            ) from None

    def evaluate(
        self, serialize: Serialize
    ) -> tuple[service_pb2.EvaluateResponse, bytearray | None]:
        serialized, shared = self.recovering(Transport.evaluate, serialize)
        reply = _parse_evaluation(serialized)
        if reply.warnings:
            warn_of(reply.warnings)
        return reply, shared

    def recovering(self, attempt: Callable[..., _T], *arguments: Any) -> _T:
        """Calls `attempt(transport, *arguments)`. If that fails, it reconnects or sends the lost
        object again, and repeats the call.

        The handles of arrays and models are hashes of their content, so a request stays valid.
        """
        causes: list[str] = []
        while True:
            restores = self._restores
            try:
                return attempt(self.transport, *arguments)
            except Unavailable as error:
                if "unavailable" in causes:  # Perhaps this call is what ends the server.
                    raise
                causes.append("unavailable")
                self._reconnect(error)
            except NotFound as error:
                with self._mending:
                    if restores != self._restores:  # Another thread has just restored something.
                        continue
                    if causes.count(str(error)) == _MAX_RESTORES:
                        raise
                    causes.append(str(error))
                    self._restore(error)

    def close(self) -> None:
        for held in _alive(self._held):
            held._abandon()
        if self._finalizer.detach():
            _shut(self.transport, self._server)

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_channel, (self.endpoint,)

    def _open(self, server: PrivateServer | None) -> None:
        self.transport = Transport(self.endpoint)
        self._server = server
        self._mending = threading.RLock()
        self._restores = 0
        self._finalizer = weakref.finalize(self, _shut_later, self.transport, server)
        self._finalizer.atexit = False

    def _reconnect(self, error: Unavailable) -> None:
        with self._mending:
            if self._server is not None and not self.transport.closed:
                self._server.revive()
        try:
            self.transport.wait_for_server()
        except Unavailable:
            raise error from None

    def _restore(self, error: NotFound) -> None:
        """Sends again the object that the error names, from any Held that still has its data."""
        for held in _alive(self._held):
            if held._handle in str(error) and not held._released:
                try:
                    held._restore()
                except NotFound as failure:
                    error = failure
                else:
                    self._restores += 1
                    return
        raise error from None

    def _start_afresh(self) -> None:
        """Runs in a forked child, which then borrows its parent's handles and private server."""
        if not self._finalizer.detach():
            return
        for held in _alive(self._held):
            held._disown()
        _inherited.append((self.transport, self._server))  # Collecting them would close them.
        self._open(None)


def release_all(channel: Channel, objects: Sequence["Held"]) -> None:
    """Releases the objects in one call."""
    for held in objects:
        held._released = True
    if handles := [held._handle for held in objects if held._disown()]:
        channel.transport.release(handles)


class Held:
    """One reference to an object on the server. It is given up by `release`, at the end of a
    `with` block, when this object is collected, or when the connection closes.

    A copy, made by pickling or by a fork, only borrows the object until it has to send it again.
    """

    def __init__(self, channel: Channel, handle: str, *, owned: bool = True) -> None:
        self._channel = channel
        self._handle = handle
        self._released = False
        self._finalizer: weakref.finalize[Any, Any] | None = None
        channel._held.add(weakref.ref(self, channel._held.discard))
        if owned:
            self._own()

    @property
    def handle(self) -> str:
        # Equal content shares a handle, so the server might still answer for someone else's sake.
        if self._released:
            raise NotFound(f"this {type(self).__name__} has been released")
        return self._handle

    def release(self) -> None:
        release_all(self._channel, [self])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_handle": self.handle, "_finalizer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Held.__init__(self, self._channel, self._handle, owned=False)

    def _send_again(self) -> str:
        """Returns the new handle, or raises NotFound with the reason that there can be none."""
        raise NotImplementedError

    def _restore(self) -> None:
        handle = self._send_again()
        if handle != self._handle:
            self._channel.transport.release([handle])
            raise DataChanged(
                f"the server has lost {self._description()}, and it cannot be sent again because "
                "it has changed since it was first sent; compile or upload it anew"
            )
        self._own()

    def _description(self) -> str:
        return f"this {type(self).__name__}"

    def _own(self) -> None:
        if self._finalizer is None:
            garbage = self._channel.transport.garbage
            self._finalizer = weakref.finalize(self, garbage.append, self._handle)
            self._finalizer.atexit = False

    def _disown(self) -> bool:
        finalizer, self._finalizer = self._finalizer, None
        return finalizer is not None and finalizer.detach() is not None

    def _abandon(self) -> None:
        if self._disown():
            self._channel.transport.garbage.append(self._handle)


_channels: set[weakref.ref[Channel]] = set()
_shared: dict[Endpoint, Channel] = {}
_inherited: list[object] = []


def _alive(references: set[weakref.ref[_T]]) -> Iterator[_T]:
    """Unlike a WeakSet's, this iteration is safe while other threads add to the set."""
    return (item for reference in references.copy() if (item := reference()) is not None)


def _shared_channel(endpoint: Endpoint) -> Channel:
    """Reuses one channel, so that a worker that gets a model with every task connects once."""
    if endpoint not in _shared:
        _shared[endpoint] = Channel(endpoint)
    return _shared[endpoint]


def _shut(transport: Transport, server: PrivateServer | None) -> None:
    try:
        transport.close()
    finally:
        if server is not None:
            server.stop()


def _shut_later(transport: Transport, server: PrivateServer | None) -> None:
    # The collector may have interrupted gRPC itself.
    threading.Thread(target=_shut, args=(transport, server)).start()


def _for_each_channel(act: Callable[[Channel], None]) -> Callable[[], None]:
    def run() -> None:
        for channel in _alive(_channels):
            act(channel)

    return run


atexit.register(_for_each_channel(Channel.close))
if sys.platform != "win32":
    os.register_at_fork(
        # gRPC survives a fork only when it has no call open.
        before=_for_each_channel(lambda channel: channel.transport.close_idle_streams()),
        after_in_child=_for_each_channel(Channel._start_afresh),
    )
