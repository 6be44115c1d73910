"""A client says what its server is too old for."""

import concurrent.futures
import subprocess

import grpc
import pytest

import gradport

TEXT = "param a; a ~ std_normal()"


class WithoutSample(grpc.GenericRpcHandler):
    """Passes every other call on. It answers as gRPC's C++ server does for an unknown one."""

    def __init__(self, channel):
        self.channel = channel

    def service(self, details):
        def handle(requests, context):
            if details.method.endswith("/Sample"):
                context.abort(grpc.StatusCode.UNIMPLEMENTED, "")
            yield from self.channel.stream_stream(details.method)(requests)

        return grpc.stream_stream_rpc_method_handler(handle)


@pytest.fixture
def older(server):
    with grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]) as channel:
        proxy = grpc.server(concurrent.futures.ThreadPoolExecutor(4), [WithoutSample(channel)])
        address = f"127.0.0.1:{proxy.add_insecure_port('127.0.0.1:0')}"
        proxy.start()
        yield address
        proxy.stop(None)


def test_both_clients_name_the_missing_call(older):
    message = f"the server at {older} does not have Sample: it is older than this client"
    with gradport.connect(older) as gp, pytest.raises(gradport.Error, match=message):
        gp.compile(TEXT).sample()
    command = ["gradport", "sample", "-e", TEXT, "--server", older]
    assert message in subprocess.run(command, capture_output=True, text=True).stderr
