"""The first release's calls and messages, and a stand-in for its server."""

import ast
import zipfile
from pathlib import Path

from google.protobuf import descriptor_pool, message_factory

FOLDER = Path(__file__).with_name("release")
WHEEL = FOLDER / "gradport-0.1.0-py3-none-any.whl"


def _read_protos():
    """Each generated module holds its .proto file as its longest literal of bytes. Importing the
    modules would clash with today's messages of the same names."""
    pool = descriptor_pool.DescriptorPool()
    for name in "array", "graph", "service", "jobs":
        module = ast.parse(zipfile.Path(WHEEL, f"gradport/v1/{name}_pb2.py").read_text())
        values = [node.value for node in ast.walk(module) if isinstance(node, ast.Constant)]
        pool.AddSerializedFile(max((each for each in values if isinstance(each, bytes)), key=len))
    return pool


POOL = _read_protos()
CALLS = {
    call.name: call
    for service in ("Gradport", "Jobs")
    for call in POOL.FindServiceByName(f"gradport.v1.{service}").methods
}


def _as_released(messages, descriptor):
    for serialized in messages:
        message = message_factory.GetMessageClass(descriptor).FromString(serialized)
        message.DiscardUnknownFields()
        yield message.SerializeToString()


def as_first_release(method, requests, forward):
    """For `proxy`: only the released calls and fields get through, in either direction."""
    if method not in CALLS:
        return None
    call = CALLS[method]
    return _as_released(forward(_as_released(requests, call.input_type)), call.output_type)
