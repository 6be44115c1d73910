"""Calls the service as a client in any language would: from the .proto files alone."""

import functools

import grpc
import numpy as np
from google.protobuf import message_factory

from gradport import _arrays as arrays
from gradport.v1 import array_pb2, service_pb2

SERVICE = service_pb2.DESCRIPTOR.services_by_name["Gradport"]


def request_type(method):
    return message_factory.GetMessageClass(SERVICE.methods_by_name[method].input_type)


class Wire:
    def __init__(self, address, token=None):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = grpc.insecure_channel(address, options)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def method(self, name):
        method = SERVICE.methods_by_name[name]
        kinds = [method.client_streaming, method.server_streaming]
        make = getattr(self.channel, "_".join("stream" if kind else "unary" for kind in kinds))
        start = make(
            f"/{SERVICE.full_name}/{name}",
            request_serializer=lambda message: message.SerializeToString(),
            response_deserializer=message_factory.GetMessageClass(method.output_type).FromString,
        )
        call = functools.partial(start, metadata=self.metadata)
        if not method.server_streaming:
            call.future = functools.partial(start.future, metadata=self.metadata)
        return call

    def __call__(self, method, **fields):
        return self.method(method)(request_type(method)(**fields))

    def chunks(self, *chunks):
        return self.method("Upload")(service_pb2.ArrayChunk(**chunk) for chunk in chunks)

    def upload(self, array):
        chunks = arrays.to_chunks(np.asarray(array))
        return self.method("Upload")(service_pb2.ArrayChunk.FromString(c) for c, _ in chunks)

    def download(self, handle, order=array_pb2.ORDER_ROW_MAJOR):
        chunks = list(self("Download", handle=handle, order=order))
        chunks[0].header.data = b"".join(chunk.data for chunk in chunks)
        return read(chunks[0].header)


def inline(array):
    message = array_pb2.Array()
    arrays.encode(np.asarray(array), message)
    return message


def named(**values):
    return {name: inline(value) for name, value in values.items()}


def read(message):
    array = arrays.decode(message)
    return array.ravel().reshape(array.shape, order="CF"[message.order])
