"""The parts of a camera's picture in which faces count."""

import cv2
import numpy as np

from streams.frames import Box

Polygon = tuple[tuple[float, float], ...]
"""Corners (x, y), as fractions of the picture's width and height."""

_CELLS = 256


class Zones:
    def __init__(self, watch: tuple[Polygon, ...], ignore: tuple[Polygon, ...]) -> None:
        """With nothing to `watch` named, all of the picture is watched. `ignore` wins where both apply."""
        self._mask = np.full((_CELLS, _CELLS), not watch, np.uint8)
        for polygons, value in ((watch, 1), (ignore, 0)):
            for polygon in polygons:
                cv2.fillPoly(self._mask, [np.rint(np.array(polygon) * _CELLS).astype(np.int32)], (value,))

    def touches(self, box: Box, width: int, height: int) -> bool:
        """Whether any of a box is watched, in a picture of this size."""
        return bool(self._mask[_cells(box.y, box.height, height), _cells(box.x, box.width, width)].any())


def _cells(start: int, length: int, whole: int) -> slice:
    first, last = (min(max(pixel * _CELLS // whole, 0), _CELLS - 1) for pixel in (start, start + length - 1))
    return slice(first, last + 1)
