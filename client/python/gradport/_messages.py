"""Messages as plain Python."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message


def to_dict(message: Message) -> dict[str, Any]:
    """Dicts and lists, with every field. Protobuf's JSON would make int64 text."""
    return {name: _plain(getattr(message, name)) for name in message.DESCRIPTOR.fields_by_name}


def enum_name(message: Message, field: str) -> str:
    """As "running" for STATE_RUNNING, and "unknown" for what a newer server has added."""
    values: Any = message.DESCRIPTOR.fields_by_name[field].enum_type
    value = values.values_by_number.get(getattr(message, field))
    return "unknown" if value is None else str(value.name).partition("_")[2].lower()


def _plain(value: Any) -> Any:
    if isinstance(value, Message):
        return to_dict(value)
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, str | int | float):
        return value
    return [_plain(item) for item in value]
