"""An evaluation's request and answer, whose large arrays use a local channel if there is one."""

from typing import NamedTuple

from gradport import _arrays as arrays
from gradport import _handles as handles
from gradport._channel import Channel
from gradport._local_channel import LEAST_SHARED_BYTES, LocalChannel
from gradport.v1 import array_pb2, service_pb2


class Request:
    """An EvaluateRequest. Its large arrays join `message` only when it is sent, since they may
    go through shared memory."""

    def __init__(self, message: service_pb2.EvaluateRequest) -> None:
        self.message = message
        self._large: list[tuple[arrays.Array, array_pb2.Array]] = []

    def put(self, name: str, value: handles.ArrayLike, message: array_pb2.Array) -> None:
        handles.put(name, value, message, self._encode)

    def serialize(self, local: LocalChannel | None) -> bytes:
        for elements, message in self._large:
            start = None if local is None else local.share(elements)
            message.data = elements.tobytes() if start is None else b""
            message.ClearField("shared")
            if start is not None:
                message.shared.start, message.shared.size = start, elements.nbytes
        return self.message.SerializeToString()

    def send(self, channel: Channel) -> "Answer":
        return Answer(channel, *channel.evaluate(self.serialize))

    def _encode(self, array: arrays.Array, message: array_pb2.Array) -> None:
        elements = arrays.describe(array, message)
        if elements.nbytes < LEAST_SHARED_BYTES:
            message.data = elements.tobytes()
        else:
            self._large.append((elements, message))


class Answer(NamedTuple):
    channel: Channel
    reply: service_pb2.EvaluateResponse
    shared: bytearray | None  # What the reply's `shared` fields refer to.

    def take(self, message: array_pb2.Array) -> arrays.Array | handles.DeviceArray:
        if message.handle:
            return handles.hold_result(self.channel, message)
        return arrays.decode(message, self.shared)
