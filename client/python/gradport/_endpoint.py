"""A server's address and the client's credentials."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from gradport._errors import InvalidArgument

File = str | os.PathLike[str]

_TLS = "tls://"


@dataclass(frozen=True)
class Endpoint:
    """All that another process needs to connect. A credential that is None comes from the
    environment of that process."""

    address: str
    reconnect_seconds: float
    token: str | None = field(default=None, repr=False)
    ca: File | None = None
    cert: File | None = None
    key: File | None = None

    def metadata(self) -> tuple[tuple[str, str], ...] | None:
        token = (self.token or os.environ.get("GRADPORT_TOKEN", "")).strip()
        if not all("!" <= letter <= "~" for letter in token):  # gRPC's error would quote it.
            raise InvalidArgument("a token has only visible ASCII characters")
        return (("authorization", f"Bearer {token}"),) if token else None

    def open(self, options: Sequence[tuple[str, Any]]) -> grpc.Channel:
        if not self.address.startswith(_TLS):
            if self.ca or self.cert or self.key:
                raise InvalidArgument(f"certificates need an address that starts with {_TLS}")
            return grpc.insecure_channel(self.address, options)
        ca = _read_pem(self.ca or os.environ.get("GRADPORT_SERVER_CA"))
        cert = _read_pem(self.cert or os.environ.get("GRADPORT_CLIENT_CERT"))
        key = _read_pem(self.key or os.environ.get("GRADPORT_CLIENT_KEY"))
        if (cert is None) != (key is None):
            raise InvalidArgument("a client's certificate and its key go together")
        credentials = grpc.ssl_channel_credentials(ca, key, cert)
        return grpc.secure_channel(self.address.removeprefix(_TLS), credentials, options)


def _read_pem(path: File | None) -> bytes | None:
    if not path:
        return None
    text = Path(path).read_bytes()
    if b"-----BEGIN" not in text:  # With an empty file, gRPC would trust the system's CAs.
        raise InvalidArgument(f"{path} is not a PEM file")
    return text
