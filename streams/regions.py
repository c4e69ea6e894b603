"""Rectangles: finding them in a mask, clipping them and merging them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from streams.frames import Box

Mask = NDArray[np.bool_]


def clip(box: Box, width: int, height: int) -> Box | None:
    """The part of a box that is inside a picture."""
    left, top = max(box.x, 0), max(box.y, 0)
    right, bottom = min(box.x + box.width, width), min(box.y + box.height, height)
    return Box(left, top, right - left, bottom - top) if left < right and top < bottom else None


def merge(boxes: Iterable[Box]) -> list[Box]:
    """Boxes that do not overlap, with each of those given whole inside one."""
    merged: list[Box] = []
    for box in boxes:
        while (other := next((other for other in merged if _overlap(box, other)), None)) is not None:
            merged.remove(other)
            left, top = min(box.x, other.x), min(box.y, other.y)
            right = max(box.x + box.width, other.x + other.width)
            bottom = max(box.y + box.height, other.y + other.height)
            box = Box(left, top, right - left, bottom - top)
        merged.append(box)
    return merged


def _overlap(a: Box, b: Box) -> bool:
    return a.x < b.x + b.width and b.x < a.x + a.width and a.y < b.y + b.height and b.y < a.y + a.height


def islands(mask: Mask, gap: int, x: int = 0, y: int = 0) -> list[Box]:
    """Tight boxes round what is set, cut wherever `gap` or more whole rows or columns are clear."""
    boxes = []
    for top, bottom in _runs(mask.any(axis=1), gap):
        columns = _runs(mask[top:bottom].any(axis=0), gap)
        for left, right in columns:
            box = Box(x + left, y + top, right - left, bottom - top)
            boxes += [box] if len(columns) == 1 else islands(mask[top:bottom, left:right], gap, box.x, box.y)
    return boxes


def _runs(marks: Mask | np.bool_, gap: int) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for index in np.flatnonzero(marks).tolist():
        start = runs.pop()[0] if runs and index - runs[-1][1] < gap else index
        runs.append((start, index + 1))
    return runs
