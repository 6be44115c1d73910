"""Converts between protobuf messages and plain Python values."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message

from gradport._errors import InvalidArgument


def to_dict(message: Message) -> dict[str, Any]:
    """Dicts and lists, with every field. Protobuf's JSON would make int64 text."""
    return {name: _plain(getattr(message, name)) for name in message.DESCRIPTOR.fields_by_name}


def enum_name(message: Message, field: str) -> str:
    """As "running" for STATE_RUNNING, and "unknown" for what a newer server has added."""
    values: Any = message.DESCRIPTOR.fields_by_name[field].enum_type
    value = values.values_by_number.get(getattr(message, field))
    return "unknown" if value is None else str(value.name).partition("_")[2].lower()


def put_numbers(message: Message, **numbers: Any) -> None:
    """Sets each field whose number is not None. A count may be a whole float, as all are in R."""
    for field, number in numbers.items():
        if number is None:
            continue
        is_count = isinstance(getattr(message, field), int)
        whole = is_count and isinstance(number, float) and number.is_integer()
        try:
            setattr(message, field, int(number) if whole else number)
        except (TypeError, ValueError):
            kind = "a whole number, not negative or huge" if is_count else "a number"
            raise InvalidArgument(f"{field} must be {kind}, but is {number!r}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Message):
        return to_dict(value)
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, str | int | float):
        return value
    return [_plain(item) for item in value]
