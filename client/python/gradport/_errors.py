"""Exceptions and warnings, which carry the server's message."""

import inspect
import warnings
from collections.abc import Iterable


class Error(Exception):
    """Any failure of a call."""


class InvalidArgument(Error, ValueError):
    """The model or an array is wrong."""


class NotFound(Error, LookupError):
    """The server has lost something that cannot be sent again, or it was released."""


class DataChanged(NotFound):
    """The server has lost an array, and the caller has written to it since it was sent."""


class JobFailed(Error):
    """A job has ended without all its results."""


class DataLoss(Error):
    """What the server has stored is damaged, and cannot be computed again."""


class Unauthenticated(Error):
    """The token is missing or wrong."""


class ResourceExhausted(Error):
    """The call would exceed one of the server's limits, which the message names."""


class Unavailable(Error, ConnectionError):
    """The server cannot be reached or started, or the connection is closed."""


class GradportWarning(UserWarning):
    """Something is allowed but seldom meant, so the results may not be the ones wanted."""


def too_old(address: str, lack: str) -> Error:
    return Error(f"the server at {address} {lack}: it is older than this client, so upgrade it")


def warn(message: str, category: type[GradportWarning] = GradportWarning) -> None:
    """Warns, and attributes the warning to the line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_of(messages: Iterable[str]) -> None:
    for message in messages:
        warn(message)
