"""Exact gradients from a gradport server.

with gradport.connect() as gp:
    model = gp.compile("sum(softplus(X @ beta))", data={"X": X})
    value, grad = model.value_and_grad({"beta": b})
"""

from gradport import graph
from gradport.connection import Connection, connect
from gradport.errors import (
    DataChanged,
    Error,
    InvalidArgument,
    JobFailed,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    Unavailable,
)
from gradport.evaluation import Evaluation, Tape
from gradport.fit import Fit, FitWarning
from gradport.handles import DeviceArray
from gradport.jobs import Job
from gradport.model import Model

__all__ = [
    "Connection",
    "DataChanged",
    "DeviceArray",
    "Error",
    "Evaluation",
    "Fit",
    "FitWarning",
    "InvalidArgument",
    "Job",
    "JobFailed",
    "Model",
    "NotFound",
    "PermissionDenied",
    "ResourceExhausted",
    "Tape",
    "Unavailable",
    "connect",
    "graph",
]
