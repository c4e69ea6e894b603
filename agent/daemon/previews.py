"""Cameras' pictures with their tracks, for whoever is watching. They are never stored.

A subscription is the demand: ZeroMQ tells a worker of the first viewer and of the last one's going, however that
goes, so no picture is made while nobody watches.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import zmq

from streams.events import Outcome
from streams.sockets import Context, bind, open_socket, send, waiting
from streams.typed import one_of, tagged
from streams.wire import Inbox, Message

if TYPE_CHECKING:
    from agent.arrays import Image
    from agent.identity.events import TrackView
    from streams.messages import Picture

MAX_PREVIEW_BYTES = 16 << 20
_QUEUED_A_CAMERA = 2


@dataclass(frozen=True)
class Grade:
    name: str
    interval_s: float
    longest_px: int
    jpeg_quality: int

    def topic(self, camera: str) -> bytes:
        return f"{self.name}/{camera}/".encode()


TO_WATCH = Grade("watch", 0.12, 960, 72)
TO_ENROL = Grade("enrol", 0.19, 1920, 92)


@dataclass(frozen=True)
class Mark:
    """An open track."""

    track: str
    box: tuple[float, float, float, float]
    """x, y, width and height, as fractions of the picture."""
    state: Outcome
    person_id: str | None
    probability: float
    faces: int
    gsim: float | None


@dataclass(frozen=True)
class Preview:
    camera: str
    media_time: float
    marks: tuple[Mark, ...]
    jpeg: bytes = field(repr=False)


_PREVIEW: Callable[[Message], Preview] = one_of(Preview)


class Previews:
    """A worker's end. With no endpoint, nobody can watch."""

    def __init__(self, context: Context, endpoint: str) -> None:
        self.socket = open_socket(context, zmq.XPUB, 4096)
        self.socket.sndhwm = 8 * _QUEUED_A_CAMERA
        self.endpoint = endpoint and bind(self.socket, endpoint)
        self._topics: set[bytes] = set()

    def hear(self) -> set[str]:
        """Returns the cameras whose viewers have changed."""
        cameras = set()
        while self.socket.poll(0):
            news = self.socket.recv()
            cameras.add(news.decode(errors="replace").partition("/")[2].removesuffix("/"))
            (self._topics.add if news.startswith(b"\x01") else self._topics.discard)(news[1:])
        return cameras

    def wanted(self, camera: str) -> list[Grade]:
        """The finest first."""
        return [grade for grade in (TO_ENROL, TO_WATCH) if grade.topic(camera) in self._topics]

    def show(self, camera: str, picture: "Picture", tracks: Iterable["TrackView"]) -> None:
        height, width = picture.pixels.shape[:2]
        marks = tuple(_mark(track, picture.scale / width, picture.scale / height) for track in tracks)
        for grade in self.wanted(camera):
            preview = Preview(camera, picture.time_s, marks, as_jpeg(picture.pixels, grade))
            send(self.socket, grade.topic(camera), tagged(preview))


class Viewer:
    """Watches some cameras, at whichever of the workers' `endpoints` they are."""

    def __init__(self, endpoints: Iterable[str], cameras: Sequence[str], grade: Grade) -> None:
        self._socket = open_socket(zmq.Context.instance(), zmq.SUB, MAX_PREVIEW_BYTES)
        self._socket.rcvhwm = _QUEUED_A_CAMERA * max(len(cameras), 1)
        self._inbox = Inbox(MAX_PREVIEW_BYTES)
        for camera in cameras:
            self._socket.subscribe(grade.topic(camera))
        for endpoint in endpoints:
            self._socket.connect(endpoint)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def receive(self, timeout_s: float) -> list[Preview]:
        """The newest of each camera that has one."""
        self._socket.poll(int(1000 * timeout_s))
        return list({preview.camera: preview for _, preview in waiting(self._socket, self._inbox, _PREVIEW)}.values())


def as_jpeg(pixels: "Image", grade: Grade) -> bytes:
    import cv2  # a viewer needs none of this

    from agent.vision.pictures import resized

    scale = grade.longest_px / max(pixels.shape)
    pixels = resized(pixels, scale) if scale < 1 else pixels
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, grade.jpeg_quality])[1].tobytes()


def _mark(track: "TrackView", across: float, down: float) -> Mark:
    x, y, width, height = map(float, track.box)
    box = (x * across, y * down, width * across, height * down)
    gsim = None if track.gsim is None else float(track.gsim)
    return Mark(track.track, box, track.state, track.person_id, float(track.probability), int(track.faces), gsim)
