"""Decoding that holds back grey and smeared pictures: after any sign of damage it waits for the next keyframe."""

from functools import cached_property
from typing import cast

import av
from av.video.frame import PictureType

from streams.geometry import AS_TAGGED, Geometry, stretched
from streams.h264 import Continuity
from streams.source import MAX_PIXELS, Chunk, SourceError
from streams.stills import CELL_PX, Still

_ARRIVALS_KEPT = 32  # more than any codec holds back for reordering
_SCOUT_OPTIONS = {"flags": "+output_corrupt", "flags2": "+showall+export_mvs", "skip_loop_filter": "nokey"}


class Decoder:
    def __init__(self, codec: av.VideoCodecContext, geometry: Geometry = AS_TAGGED) -> None:
        _check_size(codec.width, codec.height)
        codec.thread_count = 1
        self._options = {"max_pixels": str(MAX_PIXELS)}
        if codec.name == "hevc":  # it flags no damage otherwise; H.264 does, and would explode over harmless quirks
            self._options["err_detect"] = "explode"
        codec.options = dict(self._options)
        self._codec, self._geometry = codec, geometry
        self._continuity = Continuity(codec.extradata) if codec.name == "h264" else None
        self._in_step = False
        self._rotation = 0
        self._arrivals_s: dict[int | None, float] = {}
        self.decoded = 0
        self.damaged = 0

    @property
    def can_glance(self) -> bool:
        """Whether `glance` makes sense of any packet."""
        return self._codec.name in ("h264", "hevc", "mjpeg")

    def decode(self, chunk: Chunk) -> list[Still]:
        """The pictures that this packet completes."""
        self._in_step |= chunk.packet.is_keyframe
        if not self._in_step:
            return []
        self._arrivals_s[chunk.packet.pts] = chunk.arrived_s
        if len(self._arrivals_s) > _ARRIVALS_KEPT:
            del self._arrivals_s[next(iter(self._arrivals_s))]
        # A keyframe needs nothing that came before it.
        follows = not self._continuity or self._continuity.follows(bytes(chunk.packet)) or chunk.packet.is_keyframe
        frames = self._frames(chunk) if follows and not chunk.packet.is_corrupt else None
        if frames is None or any(frame.is_corrupt for frame in frames):
            self.damaged += 1
            self.reset()
            return []
        return [self._still(frame) for frame in frames]

    def drain(self) -> list[Still]:
        """The pictures held back for reordering. Decoding starts again at a keyframe."""
        frames = (self._frames(None) if self._in_step else None) or []
        self.reset()
        return [] if any(frame.is_corrupt for frame in frames) else [self._still(frame) for frame in frames]

    def reset(self) -> None:
        """Forget the pictures so far, as when packets have been lost."""
        self._in_step = False
        if self._codec.is_open:
            self._codec.flush_buffers()

    def glance(self, chunk: Chunk) -> Still | None:
        """One packet by itself, whatever `decode` has been given.

        A keyframe gives its true picture. Any other packet is decoded against flat grey, and so shows only what is new
        in it, and what moves: nothing but a motion gate may see that.
        """
        self.decoded += 1
        try:
            frames = self._scout.decode(chunk.packet) + self._scout.decode(None)
        except av.FFmpegError:
            frames = []
        self._scout.flush_buffers()
        if not frames or (chunk.packet.is_keyframe and not _is_whole(frames[0])):
            return None
        return Still(frames[0], self._size(frames[0]), self._rotation, chunk.time_s, chunk.arrived_s)

    @cached_property
    def _scout(self) -> av.VideoCodecContext:
        """A decoder of its own, since exporting motion vectors slows one down and cannot be switched off."""
        scout = cast(av.VideoCodecContext, av.CodecContext.create(self._codec.name, "r"))
        scout.extradata, scout.thread_count = self._codec.extradata, 1
        scout.options = {**self._options, **_SCOUT_OPTIONS}
        return scout

    def _frames(self, chunk: Chunk | None) -> list[av.VideoFrame] | None:
        self.decoded += chunk is not None
        try:
            return self._codec.decode(chunk.packet if chunk else None)
        except av.FFmpegError:
            _check_size(self._codec.width, self._codec.height)
            return None

    def _still(self, frame: av.VideoFrame) -> Still:
        if min(frame.width, frame.height) < 2 * CELL_PX:
            raise SourceError(f"a picture of {frame.width}×{frame.height} is too small to hold a face")
        arrived_s = self._arrivals_s.get(frame.pts) or max(self._arrivals_s.values())
        self._rotation = frame.rotation - self._geometry.rotate
        return Still(frame, self._size(frame), self._rotation, (frame.pts or 0) / 1e6, arrived_s)

    def _size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """With square pixels. A codec's own tag is known only once it has decoded a picture, and can change."""
        pixel_aspect = self._geometry.pixel_aspect or float(self._codec.sample_aspect_ratio or 1)
        _check_size(*(size := stretched(frame.width, frame.height, pixel_aspect)))
        return size


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SourceError(f"a picture of {width}×{height} is over the limit of 8192×4608")


def _is_whole(frame: av.VideoFrame) -> bool:
    """A stream that refreshes its picture bit by bit has keyframes that are not."""
    return frame.pict_type == PictureType.I and not frame.is_corrupt
