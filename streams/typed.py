"""Frozen dataclasses to wire maps and back, checking every type. A subscriber cannot be asked to load pydantic."""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from streams.wire import Message, pack

T = TypeVar("T")
_Builder = Callable[[Any], Any]


def build(kind: type[T], value: Any) -> T:
    """The value as the given type, or TypeError. Unknown keys are ignored, so that a later release can add some."""
    built: T = _builder(typing.cast(Any, kind))(value)
    return built


def tagged(record: Any) -> bytes:
    """A dataclass as a map whose `type` is the class's name in lower case."""
    return pack({"type": type(record).__name__.lower(), **vars(record)})


def one_of(*kinds: type[T]) -> Callable[[Message], T]:
    """A parser, for `Inbox.read`, of what `tagged` makes of these classes."""
    by_name = {kind.__name__.lower(): kind for kind in kinds}
    return lambda message: build(by_name[message["type"]], message)


@functools.cache
def _builder(kind: Any) -> _Builder:
    """A type is taken apart once, since that costs far more than checking a value."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)

    def refuse(value: Any) -> Any:
        raise TypeError(f"expected {kind}, got {type(value).__name__}")

    if origin in (types.UnionType, typing.Union):  # only ever `X | None`
        present = _builder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is Literal:
        return lambda value: value if isinstance(value, str) and value in arguments else refuse(value)
    if origin is tuple:
        items = _items_builder(arguments)
        return lambda value: items(value) if isinstance(value, (list, tuple)) else refuse(value)
    if dataclasses.is_dataclass(kind):
        fields = _fields_builder(kind)
        return lambda value: fields(value) if isinstance(value, dict) else refuse(value)
    if kind is float:
        return lambda value: float(value) if type(value) in (float, int) else refuse(value)
    if kind is int:  # SQLite's are 64 bits
        return lambda value: value if type(value) is int and abs(value) < 1 << 62 else refuse(value)
    return lambda value: value if type(value) is (origin or kind) else refuse(value)


def _items_builder(kinds: tuple[Any, ...]) -> _Builder:
    if kinds[-1] is ...:
        each = _builder(kinds[0])
        return lambda values: tuple(map(each, values))
    builders = list(map(_builder, kinds))
    return lambda values: tuple([builder(value) for builder, value in zip(builders, values, strict=True)])


def _fields_builder(kind: Any) -> _Builder:
    builders = {name: _builder(hint) for name, hint in typing.get_type_hints(kind).items()}
    return lambda given: kind(**{name: builder(given[name]) for name, builder in builders.items() if name in given})
