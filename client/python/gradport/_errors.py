"""Exceptions, which carry the server's message."""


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


class Unauthenticated(Error):
    """The token is missing or wrong."""


class ResourceExhausted(Error):
    """A limit is in the way."""


class Unavailable(Error, ConnectionError):
    """The server cannot be reached or started, or the connection is closed."""
