"""Exact gradients from a gradport server.

with gradport.connect() as gp:
    model = gp.compile("sum(softplus(X @ beta))", data={"X": X})
    value, grad = model.value_and_grad({"beta": b})
"""

from gradport import graph
from gradport._arrays import ServerFile
from gradport._connection import Connection, connect
from gradport._draws import Draws
from gradport._errors import (
    DataChanged,
    DataLoss,
    Error,
    GradportWarning,
    InvalidArgument,
    JobFailed,
    NotFound,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from gradport._evaluation import Evaluation, Options, Point, Tape
from gradport._fit import Fit, FitWarning
from gradport._handles import DeviceArray
from gradport._job_results import JobResults
from gradport._jobs import Job
from gradport._model import Model
from gradport._posterior import Posterior, SampleWarning
from gradport._prediction import Prediction

__all__ = [
    "Connection",
    "DataChanged",
    "DataLoss",
    "DeviceArray",
    "Draws",
    "Error",
    "Evaluation",
    "Fit",
    "FitWarning",
    "GradportWarning",
    "InvalidArgument",
    "Job",
    "JobFailed",
    "JobResults",
    "Model",
    "NotFound",
    "Options",
    "Point",
    "Posterior",
    "Prediction",
    "ResourceExhausted",
    "SampleWarning",
    "ServerFile",
    "Tape",
    "Unauthenticated",
    "Unavailable",
    "connect",
    "graph",
]
