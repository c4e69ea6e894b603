"""A copy of a recording with each track's box and verdict drawn in."""

import functools
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from agent.identity.events import TrackView
from streams.clips import ClipWriter
from streams.messages import Picture

_COLOURS_BGR = {"identified": (90, 200, 40), "unknown": (40, 140, 255), "unsure": (200, 200, 200)}


class Annotator:
    def __init__(self, path: Path, names: Mapping[str, str]) -> None:
        self._closing = ExitStack()
        self._writer = self._closing.enter_context(ClipWriter(path))
        self._names = names

    def write(self, picture: Picture, tracks: Iterable[TrackView]) -> None:
        canvas = Image.fromarray(picture.pixels)
        pen = ImageDraw.Draw(canvas)
        size_px = max(14, canvas.height // 40)
        for track in tracks:
            x, y, width, height = (value * picture.scale for value in track.box)
            colour = _COLOURS_BGR[track.state]
            pen.rectangle((x, y, x + width, y + height), outline=colour, width=max(2, size_px // 8))
            label = self._names.get(track.person_id or "", track.state) if track.state == "identified" else track.state
            place = (x, max(0, y - 1.3 * size_px))
            pen.text(place, label, colour, _font(size_px), stroke_width=2, stroke_fill=(0, 0, 0))
        self._writer.write(picture.time_s, np.asarray(canvas))

    def close(self) -> None:
        self._closing.close()


@functools.cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font has no accents, so a system's is better."""
    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf"):
        with suppress(OSError):
            return ImageFont.truetype(name, size_px)
    return ImageFont.load_default(size_px)
