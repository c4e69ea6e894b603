"""Decoding that never yields a grey or smeared picture: after any damage it waits for the next keyframe."""

import av
from av.codec.context import Flags, Flags2

from streams.source import Chunk, SourceError
from streams.stills import CELL_PX, Still

MAX_PIXELS = 8192 * 4608
_ARRIVALS_KEPT = 32  # more than any codec holds back for reordering


class Decoder:
    def __init__(self, codec: av.VideoCodecContext) -> None:
        _check_size(codec)
        codec.thread_count = 1
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        if codec.name == "hevc":  # it flags no damage otherwise; H.264 does, and would explode over harmless quirks
            codec.options["err_detect"] = "explode"
        self._codec = codec
        self._in_step = False
        self._arrivals_s: dict[int | None, float] = {}
        self.decoded = 0
        self.damaged = 0

    @property
    def can_glance(self) -> bool:
        """Whether `glance` makes sense of any packet."""
        return self._codec.name in ("h264", "hevc") or self._codec.codec.intra_only

    def decode(self, chunk: Chunk) -> list[Still]:
        """The pictures that this packet completes."""
        self._in_step |= chunk.packet.is_keyframe
        if not self._in_step:
            return []
        self._arrivals_s[chunk.packet.pts] = chunk.arrived_s
        if len(self._arrivals_s) > _ARRIVALS_KEPT:
            del self._arrivals_s[next(iter(self._arrivals_s))]
        frames = None if chunk.packet.is_corrupt else self._frames(chunk)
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
        """One packet by itself, between `drain` and `decode`.

        A keyframe gives its true picture. Any other packet is decoded against flat grey, and so shows only what is new
        in it: nothing but a motion gate may see that.
        """
        if chunk.packet.is_keyframe:
            stills = self.decode(chunk) + self.drain()
            return stills[0] if stills else None
        flags = self._codec.flags, self._codec.flags2
        self._codec.flags |= Flags.output_corrupt
        self._codec.flags2 |= Flags2.show_all
        frames = (self._frames(chunk) or []) + (self._frames(None) or [])
        self._codec.flags, self._codec.flags2 = flags
        self.reset()
        return Still(frames[0], chunk.time_s, chunk.arrived_s) if frames else None

    def _frames(self, chunk: Chunk | None) -> list[av.VideoFrame] | None:
        self.decoded += chunk is not None
        try:
            return self._codec.decode(chunk.packet if chunk else None)
        except av.FFmpegError:
            _check_size(self._codec)
            return None

    def _still(self, frame: av.VideoFrame) -> Still:
        if min(frame.width, frame.height) < 2 * CELL_PX:
            raise SourceError(f"a picture of {frame.width}×{frame.height} is too small to hold a face")
        arrived_s = self._arrivals_s.get(frame.pts) or max(self._arrivals_s.values())
        return Still(frame, (frame.pts or 0) / 1e6, arrived_s)


def _check_size(codec: av.VideoCodecContext) -> None:
    if codec.width * codec.height > MAX_PIXELS:
        raise SourceError(f"a picture of {codec.width}×{codec.height} is over the limit of 8192×4608")
