"""What passes between a reader and its worker. A message is a msgpack header, then a part for each image."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, fields
from typing import Any

import numpy as np

from streams import wire
from streams.frames import Box, Frame, Image, Patch, Request
from streams.geometry import AS_TAGGED, Geometry

MAX_PART_BYTES = 128 << 20
"""Holds the largest picture that a reader decodes."""


@dataclass(frozen=True)
class ReaderSpec:
    camera: str
    source: str = field(repr=False)
    endpoint: str
    """Where the worker's `Feed` is bound."""
    replay: bool = False
    """Lockstep, with nothing dropped. Otherwise the newest picture wins, and a file plays at its own pace."""
    loop: bool = False
    second_stream: str | None = field(default=None, repr=False)
    """The same live view, small. It is watched so that `source` need be decoded only for a visit."""
    geometry: Geometry = AS_TAGGED


@dataclass(frozen=True)
class PictureWish:
    interval_s: float
    longest_px: int | None


@dataclass(frozen=True)
class Credit:
    """Leave to send one frame. Sending it again is harmless, since a reader answers each ticket once."""

    ticket: int
    request: Request
    fresh: bool
    """The worker knows nothing of this camera: it needs its state, and a whole frame."""
    pictures: PictureWish | None


@dataclass(frozen=True)
class Delivery:
    camera: str
    frame: Frame
    arrived_s: float
    """When its packet reached the reader, on `time.monotonic`."""


@dataclass(frozen=True)
class Picture:
    """A whole picture for people to look at. It follows the `Delivery` of the same time, if there is one."""

    camera: str
    time_s: float
    pixels: Image
    scale: float
    """Its size as a fraction of the source's."""


@dataclass(frozen=True)
class CameraUp:
    camera: str
    width: int
    height: int


@dataclass(frozen=True)
class CameraDown:
    camera: str
    cause: str


@dataclass(frozen=True)
class Ended:
    """A recording is over, or could not be read."""

    camera: str
    error: str | None


@dataclass(frozen=True)
class Stats:
    """Totals since the reader started. It sends them every second, whatever its camera does."""

    camera: str
    received: int
    decoded: int
    sent: int
    dropped: int
    """Live pictures that were due, but that the reader or the worker had no time for."""
    damaged: int
    malformed: int
    cpu_s: float
    ticket: int | None = None
    """The last credit that it received."""
    holds_credit: bool = False


State = CameraUp | CameraDown | Ended
Report = Delivery | Picture | State | Stats
_PLAIN: dict[str, type[State | Stats]] = {kind.__name__: kind for kind in (CameraUp, CameraDown, Ended, Stats)}


def identity(camera: str) -> bytes:
    """How ZeroMQ knows a camera's reader."""
    return (b":" + camera.encode(errors="surrogateescape"))[:255]


def pack_credit(credit: Credit) -> bytes:
    return wire.pack(
        {
            "ticket": credit.ticket,
            "regions": credit.request.regions,
            "interval_s": credit.request.interval_s,
            "fresh": credit.fresh,
            "pictures": credit.pictures and astuple(credit.pictures),
        }
    )


def parse_credit(header: wire.Message) -> Credit:
    request = Request(_boxes(header["regions"]), _number(header["interval_s"]))
    wish = None
    if header["pictures"] is not None:
        interval_s, longest_px = header["pictures"]
        wish = PictureWish(_number(interval_s), None if longest_px is None else int(longest_px))
    return Credit(int(header["ticket"]), request, bool(header["fresh"]), wish)


def pack_report(report: Report) -> list[bytes]:
    """The camera is left out: the socket's identity says it."""
    images: list[Image] = []
    values: Sequence[object]
    if isinstance(report, Delivery):
        frame = report.frame
        images = [patch.pixels for patch in frame.patches]
        boxes = [patch.box for patch in frame.patches]
        values = frame.time_s, frame.width, frame.height, boxes, frame.changed, report.arrived_s
    elif isinstance(report, Picture):
        images = [report.pixels]
        values = report.time_s, report.pixels.shape[1], report.pixels.shape[0], report.scale
    else:
        values = astuple(report)[1:]
    return [wire.pack({"type": type(report).__name__, "values": values}), *(image.tobytes() for image in images)]


def parse_report(camera: str, header: wire.Message, parts: Sequence[memoryview]) -> Report:
    values = header["values"]
    if header["type"] == Delivery.__name__:
        time_s, width, height, boxes, changed, arrived_s = values
        patches = tuple(
            Patch(box, _image(part, box.width, box.height)) for box, part in zip(_boxes(boxes), parts, strict=True)
        )
        frame = Frame(_number(time_s), int(width), int(height), patches, _boxes(changed))
        return Delivery(camera, frame, _number(arrived_s))
    if header["type"] == Picture.__name__:
        (time_s, width, height, scale), (part,) = values, parts
        return Picture(camera, _number(time_s), _image(part, width, height), _number(scale))
    kind = _PLAIN[header["type"]]
    for value, declared in zip(values, fields(kind)[1:], strict=True):
        if not isinstance(value, declared.type):  # type: ignore[arg-type]
            raise TypeError(declared.name)
    return kind(camera, *values)


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError("not a finite number")
    return float(value)


def _boxes(values: Any) -> tuple[Box, ...]:
    return tuple(Box(*map(int, box)) for box in values)


def _image(part: memoryview, width: int, height: int) -> Image:
    if min(width, height) < 1:
        raise ValueError("an empty picture")
    return np.frombuffer(part, np.uint8).reshape(height, width, 3)
