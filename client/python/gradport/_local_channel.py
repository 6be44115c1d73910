"""Calls to a server on this machine, through a socket and shared memory: see local.proto."""

import contextlib
import mmap
import os
import select
import socket
import struct
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gradport._arrays import Array
from gradport.v1 import array_pb2, local_pb2, service_pb2

LEAST_SHARED_BYTES = 4096  # A smaller array is as fast inside its message.
SLOT_BYTES = 4 << 20  # Of an upload.

_SLOTS = 6
_SIZES = struct.Struct("<qq")
_RECEIVE_BYTES = 1 << 16
_CACHE_LINE = 64
# A thread that sleeps can take as long to wake as many kernels run.
_LONGEST_SPIN = 0.003


class LocalChannelEnded(OSError):
    """The local channel's `events` say why."""


class LocalChannel:
    """One thread uses it at a time."""

    def __init__(self, events: Any, offer: local_pb2.LocalEvent.Offer) -> None:
        self.events = events
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.settimeout(None)
            self._socket.connect(f"\0gradport-{offer.socket}")
            # The call notices a server that has stopped answering, which the socket does not.
            events.add_callback(self._hang_up)
            self._socket.sendall(offer.secret.encode(), socket.MSG_NOSIGNAL)
            self._memory = _receive_memory(self._socket, offer.memory_bytes)
        except BaseException:
            self._socket.close()
            raise
        self._reach = 0
        self._may_spin, self._brief = offer.spin, False
        watcher = select.poll()
        watcher.register(self._socket, select.POLLIN)
        self._poll = watcher.poll

    def share(self, array: Array) -> int | None:
        """Copies an array to shared memory for the next frame. Returns its offset, if it fits."""
        start = -(-self._reach // _CACHE_LINE) * _CACHE_LINE
        end = start + array.nbytes
        if end > len(self._memory):
            return None
        np.ndarray(array.shape, array.dtype, self._memory, start)[...] = array
        self._reach = end
        return start

    def exchange(
        self, serialize: Callable[["LocalChannel"], bytes], alone: bool
    ) -> tuple[bytes, bytearray | None]:
        """Returns the reply, and a copy of the shared memory that it refers to. Only a thread that
        is `alone` spins while it waits, since spinning keeps taking the interpreter's lock."""
        self._send(serialize(self))
        clock, poll = time.perf_counter, self._poll
        end = clock() + _LONGEST_SPIN
        if self._may_spin and self._brief and alone:
            while not poll(0) and clock() < end:
                pass
        try:
            frame = self._socket.recv(_RECEIVE_BYTES)
        except ConnectionError:
            raise LocalChannelEnded from None
        self._brief = clock() < end
        if len(frame) < _SIZES.size:
            frame += self._receive(_SIZES.size - len(frame))
        size, reach = _SIZES.unpack_from(frame)
        reply = frame[_SIZES.size :]
        if len(reply) < size:
            reply += self._receive(size - len(reply))
        return reply, bytearray(self._memory[:reach]) if reach else None

    def upload(self, header: array_pb2.Array, chunks: Iterable[Array]) -> None:
        """Each chunk has at most SLOT_BYTES."""
        message = service_pb2.ArrayChunk(header=header)
        for sent, chunk in enumerate(chunks):
            if sent >= _SLOTS:
                self._receive(_SIZES.size)
            self._reach = sent % _SLOTS * SLOT_BYTES
            message.shared.start, message.shared.size = self.share(chunk) or 0, chunk.nbytes
            self._send(message.SerializeToString())
            message.Clear()
        self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._hang_up()
        self.events.cancel()
        self._socket.close()

    def _send(self, message: bytes) -> None:
        reach, self._reach = self._reach, 0
        try:
            self._socket.sendall(_SIZES.pack(len(message), reach) + message, socket.MSG_NOSIGNAL)
        except ConnectionError:
            raise LocalChannelEnded from None

    def _receive(self, size: int) -> bytearray:
        whole = bytearray(size)
        unfilled = memoryview(whole)
        with contextlib.suppress(ConnectionError):
            while unfilled and (count := self._socket.recv_into(unfilled)):
                unfilled = unfilled[count:]
        if unfilled:
            raise LocalChannelEnded
        return whole

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def _receive_memory(source: socket.socket, size: int) -> memoryview:
    _, descriptors, _, _ = socket.recv_fds(source, 1, 1)
    if not descriptors:
        raise LocalChannelEnded
    try:
        return memoryview(mmap.mmap(descriptors[0], size))
    finally:
        os.close(descriptors[0])
