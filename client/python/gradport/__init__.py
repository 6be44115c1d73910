"""Exact gradients from a gradport server.

with gradport.connect() as gp:
    model = gp.compile("sum(softplus(X @ beta))", data={"X": X})
    value, grad = model.value_and_grad({"beta": b})
"""

from gradport.connection import Connection, connect
from gradport.errors import Error, InvalidArgument, NotFound, ResourceExhausted, Unavailable
from gradport.evaluation import Evaluation, Tape
from gradport.handles import DeviceArray
from gradport.model import Model

__all__ = [
    "Connection",
    "DeviceArray",
    "Error",
    "Evaluation",
    "InvalidArgument",
    "Model",
    "NotFound",
    "ResourceExhausted",
    "Tape",
    "Unavailable",
    "connect",
]
