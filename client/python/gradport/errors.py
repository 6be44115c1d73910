"""Exceptions, which carry the server's message."""


class Error(Exception):
    """Any failure of a call."""


class InvalidArgument(Error, ValueError):
    """The model or an array is wrong."""


class NotFound(Error, LookupError):
    """The server does not know a handle: it was released, expired, or is from before a restart."""


class ResourceExhausted(Error):
    """A limit is in the way."""


class Unavailable(Error, ConnectionError):
    """The server cannot be reached or started, or the connection is closed."""
