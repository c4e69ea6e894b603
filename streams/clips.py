"""Reading and writing video in the caller's own process, with no socket."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from streams.decoding import Decoder
from streams.errors import UserError
from streams.frames import Frame, Image, Request
from streams.gate import JITTER_S, Gate
from streams.geometry import AS_TAGGED, Geometry
from streams.lookout import Lookout, Sight
from streams.source import NO_PICTURE, Source, SourceError

_KINDS = "3gp avi dav flv gif h264 h265 hevc m2ts m4v mkv mov mp4 mpeg mpg mts ts webm wmv"
CLIP_SUFFIXES = frozenset(f".{kind}" for kind in _KINDS.split())
_TIME_BASE = Fraction(1, 90000)


def sights(source: Source, lookout: Lookout) -> Iterator[Sight]:
    """All that a lookout makes of a source, to its end."""
    try:
        for chunk in source.chunks():
            yield from lookout.feed(chunk)
    except SourceError:
        yield from lookout.finish()  # what came before the fault is still good
        raise
    yield from lookout.finish()


def gated_frames(path: str | Path, request: Callable[[], Request]) -> Iterator[Frame]:
    """The frames that a reader would send in replay. `request` is called at the start and after each frame."""
    with Source(str(path)) as source:
        gate, wanted = Gate(), request()
        for sight in sights(source, Lookout(Decoder(source.codec, source.geometry), gate)):
            if frame := gate.offer(sight.still, wanted):
                yield frame
                wanted = request()


def pictures(
    source: str | Path, interval_s: float = 0.0, longest_px: int | None = None, geometry: Geometry = AS_TAGGED
) -> Iterator[tuple[float, Image]]:
    """The time and the upright BGR pixels of a file's or a camera's pictures, at least `interval_s` apart."""
    last_s = None
    with Source(str(source), geometry) as opened:
        lookout = Lookout(Decoder(opened.codec, opened.geometry), Gate())  # a gate that is never used never calms
        for sight in sights(opened, lookout):
            if last_s is None or sight.still.time_s - last_s >= interval_s - JITTER_S:
                last_s = sight.still.time_s
                yield last_s, sight.still.whole(longest_px)
    if last_s is None:
        raise SourceError(NO_PICTURE)


class ClipWriter:
    """Writes BGR pictures as H.264, each at its own time. All take the size of the first."""

    def __init__(self, path: Path, rate: int = 15, options: dict[str, str] | None = None) -> None:
        self._path = path
        options = {"preset": "veryfast", "crf": "21", "bf": "0"} | (options or {})
        self._writing = False
        self._last_pts = -1
        try:
            self._container = av.open(f"file:{path}", "w")
            self._stream = self._container.add_stream("libx264", rate, options)
        except ValueError:
            raise UserError(f"cannot write video to {path}: give it a name that ends in .mp4 or .mkv") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, time_s: float, pixels: Image) -> None:
        frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
        if not self._writing:
            self._writing = True
            self._stream.cctx.width, self._stream.cctx.height = frame.width & ~1, frame.height & ~1  # as H.264 needs
            self._stream.cctx.time_base = _TIME_BASE
        self._last_pts = max(round(time_s / _TIME_BASE), self._last_pts + 1)
        frame.pts, frame.time_base = self._last_pts, _TIME_BASE
        self._encode(frame)

    def close(self) -> None:
        try:
            self._encode(None)
        finally:
            self._container.close()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        try:
            if self._writing:
                self._container.mux(self._stream.encode(frame))
        except (av.FFmpegError, OSError) as error:
            self._writing = False
            raise UserError(f"cannot write video to {self._path}: {error.strerror}") from None
