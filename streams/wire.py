"""The wire format: a message is one msgpack map, and whatever else arrives is dropped and counted."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgpack

MAX_MESSAGE_BYTES = 1 << 20
"""The default limit for a map. Pixels travel in parts of their own."""

Message = dict[str, Any]
T = TypeVar("T")


class MalformedMessage(ValueError):
    """Bytes that are not the message they should be."""


def pack(message: Mapping[str, Any]) -> bytes:
    """Encode a map of plain Python values. Dataclasses become maps, and NumPy's values numbers and lists."""
    data: bytes = msgpack.packb(message, default=_plain)
    return data


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return vars(value)
    # By duck type, since a subscriber must not have to import NumPy.
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"cannot send a {type(value).__name__}")


def unpack(data: bytes, max_bytes: int = MAX_MESSAGE_BYTES) -> Message:
    """Decode one map, or raise `MalformedMessage`."""
    if len(data) > max_bytes:
        raise MalformedMessage(f"{len(data)} bytes, over the limit of {max_bytes}")
    try:
        message = msgpack.unpackb(data)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise MalformedMessage("not msgpack") from error
    if not isinstance(message, dict):
        raise MalformedMessage("not a map")
    return message


class Inbox:
    """Decodes what one socket receives, and counts what it has to drop."""

    def __init__(self, max_bytes: int = MAX_MESSAGE_BYTES) -> None:
        self.max_bytes = max_bytes
        self.malformed = 0

    def read(self, data: bytes, parse: Callable[[Message], T]) -> T | None:
        """The map as `parse` makes it, or None. `parse` refuses by failing on a wrong key, type or value."""
        try:
            return parse(unpack(data, self.max_bytes))
        except (ValueError, TypeError, LookupError, OverflowError):
            self.malformed += 1
            return None
