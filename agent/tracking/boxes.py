"""Geometry of whole-pixel rectangles."""

from collections.abc import Sequence

from agent.arrays import Floats
from streams.frames import Box


def around(face: Floats, heights: float) -> Box:
    """The square of `heights` face heights a side with the face at its centre."""
    x, y, width, height = face.tolist()
    side = round(height * heights)
    return Box(round(x + (width - side) / 2), round(y + (height - side) / 2), side, side)


def overlap(a: Box, b: Box) -> Box | None:
    x, y = max(a.x, b.x), max(a.y, b.y)
    width, height = min(a.x + a.width, b.x + b.width) - x, min(a.y + a.height, b.y + b.height) - y
    return Box(x, y, width, height) if width > 0 and height > 0 else None


def bounding(boxes: Sequence[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(x, y, max(box.x + box.width for box in boxes) - x, max(box.y + box.height for box in boxes) - y)
