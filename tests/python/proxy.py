"""A server that passes calls on to a real one, so that a test can see or change them."""

import concurrent.futures
import contextlib

import grpc


class _Handler(grpc.GenericRpcHandler):
    def __init__(self, channel, intercept):
        self.channel, self.intercept = channel, intercept

    def service(self, details):
        def handle(requests, context):
            method = details.method.rpartition("/")[2]
            forward = self.channel.stream_stream(details.method)
            try:
                replies = None if method == "Open" else self.intercept(method, requests, forward)
                if replies is None:  # As gRPC's C++ server answers a call that it does not have.
                    context.abort(grpc.StatusCode.UNIMPLEMENTED, "")
                yield from replies
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(handle)


@contextlib.contextmanager
def proxy(server, intercept):
    """Gives its address. `intercept(method, requests, forward)` returns the serialized replies, or
    None for a call that this server lacks. It offers no local channel."""
    with grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]) as channel:
        front = grpc.server(
            concurrent.futures.ThreadPoolExecutor(4), [_Handler(channel, intercept)]
        )
        address = f"127.0.0.1:{front.add_insecure_port('127.0.0.1:0')}"
        front.start()
        yield address
        front.stop(None)
