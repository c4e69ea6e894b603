"""Frozen dataclasses to wire maps and back, checking every type. A subscriber cannot be asked to load pydantic."""

import dataclasses
import functools
import types
import typing
from typing import Any, Literal, TypeVar

from streams.wire import Message, pack

T = TypeVar("T")
_hints = functools.cache(typing.get_type_hints)


def build(kind: type[T], value: Any) -> T:
    """The value as the given type, or TypeError. Unknown keys are ignored, so that a later release can add some."""
    built: T = _build(kind, value)
    return built


def tagged(record: Any) -> bytes:
    """A dataclass as a map whose `type` is the class's name in lower case."""
    return pack({"type": type(record).__name__.lower(), **dataclasses.asdict(record)})


def one_of(*kinds: type[T]) -> typing.Callable[[Message], T]:
    """A parser, for `Inbox.read`, of what `tagged` makes of these classes."""
    by_name = {kind.__name__.lower(): kind for kind in kinds}
    return lambda message: build(by_name[message["type"]], message)


def _build(kind: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):  # only ever `X | None`
        return None if value is None else _build(arguments[0], value)
    if origin is Literal and isinstance(value, str) and value in arguments:
        return value
    if origin is tuple and isinstance(value, list | tuple):
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        return tuple(_build(*pair) for pair in zip(kinds, value, strict=True))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return kind(**{name: _build(hint, value[name]) for name, hint in _hints(kind).items() if name in value})
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is (origin or kind) and not (kind is int and abs(value) >= 1 << 62):  # SQLite's are 64 bits
        return value
    raise TypeError(f"expected {kind}, got {type(value).__name__}")
