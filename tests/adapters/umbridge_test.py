"""The umbridge package serves a model, and its client calls it over HTTP."""

import os
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest

import gradport
from python.sites import FLAT, GRADIENT, HESSIAN, VALUE, assert_close

pytestmark = pytest.mark.slow

SERVE = """
import pickle, sys
from gradport.adapters.umbridge import serve
serve(pickle.load(sys.stdin.buffer), int(sys.argv[1]), host="127.0.0.1", outputs=["residual"])
"""


@pytest.fixture
def bridge(model, root, monkeypatch):
    import umbridge

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PYTHONPATH", str(root / "client/python"), prepend=os.pathsep)
    with subprocess.Popen(
        [sys.executable, "-uc", SERVE, str(port)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            pickle.dump(model, process.stdin)
            process.stdin.close()
            assert b"Running on http://127.0.0.1:" in process.stdout.readline()
            yield umbridge.HTTPModel(f"http://127.0.0.1:{port}", "posterior")
        finally:
            process.kill()


def test_every_call_of_the_protocol(bridge):
    point, plain = [FLAT.tolist()], {"jacobian": False}
    assert (bridge.get_input_sizes(), bridge.get_output_sizes()) == ([3], [1, 3])
    target, residual = bridge(point)
    assert_close(target, [VALUE + np.log(2.0)])
    assert_close(residual, [-0.5, 1.5, 2.5])
    assert_close(bridge.gradient(0, 0, point, [2.0], plain), 2 * GRADIENT)
    assert_close(bridge.gradient(1, 0, point, [1.0, 2.0, 4.0], plain), [-2.0, -5.0, 0.0])
    assert_close(bridge.apply_jacobian(1, 0, point, [1.0, 2.0, 4.0], plain), [-2.0, -1.0, -2.0])
    assert_close(bridge.apply_hessian(0, 0, 0, point, [2.0], [1, 1, 1], plain), 2 * HESSIAN.sum(1))
    assert bridge([[0.0, 0.0, 1e4]])[0] == [-sys.float_info.max]


def test_a_wrong_vector_gets_the_error_of_the_protocol(bridge):
    point = [FLAT.tolist()]
    with pytest.raises(Exception, match="InvalidInput: `vec` must have length 3, not 2"):
        bridge.apply_hessian(0, 0, 0, point, [1.0], [1.0, 1.0])
    with pytest.raises(Exception, match="InvalidInput: `sens` must have length 3, not 1"):
        bridge.apply_hessian(1, 0, 0, point, [1.0], [1.0, 1.0, 1.0])
    with pytest.raises(Exception, match="InvalidInput: .*'one'"):
        bridge([["one", 0.0, 0.0]])


def test_a_derivative_that_a_failed_point_spoils_gives_the_reason(gp):
    from gradport.adapters.umbridge import BridgeModel

    text = "data x; param a, s; x ~ normal(a, s); output r = a * log(s)"
    bridge, point = BridgeModel(gp.compile(text, {"x": [1.0]}), outputs=["r"]), [[1.0, -1.0]]
    assert bridge.gradient(0, 0, point, [1.0]) == [0.0, 0.0]
    with pytest.raises(gradport.InvalidArgument, match="^the point is outside.*sigma of normal"):
        bridge.gradient(1, 0, point, [1.0])
