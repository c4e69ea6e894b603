"""A decoded picture, left as the decoder made it. Only the parts that are asked for are turned upright and into BGR."""

from functools import cached_property

import av
import numpy as np
from av.sidedata.motionvectors import MotionVectors
from av.video.plane import VideoPlane
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from streams.frames import Box, Image

CELL_PX = 8
CELL_SAMPLES = 8
Cells = NDArray[np.int16]

_PLANAR = ("yuv420p", "yuvj420p")
_EVERY_OTHER_BYTE = np.uint64(0x00FF00FF00FF00FF)
_SUM_OF_LANES = np.uint64(0x0001000100010001)
# Setting a converter up costs more than converting a patch, so each job keeps its own. One thread decodes.
_TO_PLANAR, _TO_PATCH, _TO_WHOLE = VideoReformatter(), VideoReformatter(), VideoReformatter()


class Still:
    """`width`, `height` and every box are those of the upright picture, with square pixels."""

    def __init__(
        self, frame: av.VideoFrame, size: tuple[int, int], rotation: int, time_s: float, arrived_s: float
    ) -> None:
        """The frame is stretched to `size`, and then turned anticlockwise by `rotation` degrees."""
        self.time_s = time_s
        self.arrived_s = arrived_s
        self._frame, self._size = frame, size
        self._turns = round(rotation / 90) % 4
        self.width, self.height = size[::-1] if self._turns % 2 else size

    @cached_property
    def _planar(self) -> av.VideoFrame:
        if self._frame.format.name in _PLANAR and self._size == (self._frame.width, self._frame.height):
            return self._frame
        matrix = Colorspace.ITU601 if self._frame.format.is_rgb or self._frame.format.has_palette else None
        return _TO_PLANAR.reformat(self._frame, *self._size, "yuv420p", dst_colorspace=matrix, threads=1)

    @cached_property
    def cells(self) -> Cells:
        """The brightness of each 8×8 cell, as the sum of eight of its pixels. Only a quarter of the rows are read."""
        luma = _pixels(self._planar.planes[0])
        rows, columns = (side // CELL_PX * CELL_PX for side in luma.shape)
        # A cell's row is one 64-bit word, so NumPy adds four pixels at a time, and a product gathers the four sums.
        upper, lower = (luma[first:rows:CELL_PX, :columns].view(np.uint64) for first in (1, 5))
        lanes = lower >> np.uint64(8)
        lanes &= _EVERY_OTHER_BYTE
        lanes += upper & _EVERY_OTHER_BYTE
        lanes *= _SUM_OF_LANES
        lanes >>= np.uint64(48)
        return np.rot90(lanes.astype(np.int16), self._turns)

    def moving_cells(self, least_px: int) -> NDArray[np.bool_]:
        """Where two or more neighbouring blocks move, by the motion vectors that H.264's decoder can export."""
        width, height = self._size
        counts = np.zeros((height // CELL_PX + 6, width // CELL_PX + 6), np.uint8)
        if isinstance(vectors := self._frame.side_data.get("MOTION_VECTORS"), MotionVectors):
            blocks = vectors.to_ndarray()  # their motion is in quarters of a pixel
            blocks = blocks[np.maximum(np.abs(blocks["motion_x"]), np.abs(blocks["motion_y"])) >= 4 * least_px]
            across, down = width / self._frame.width, height / self._frame.height
            for x, y in set(zip(blocks["dst_x"] // CELL_PX, blocks["dst_y"] // CELL_PX, strict=True)):
                counts[round(y * down) : round((y + 3) * down), round(x * across) : round((x + 3) * across)] += 1
        return np.rot90(counts[1:-5, 1:-5] >= 2, self._turns)

    def crop(self, box: Box) -> Image:
        """A box that lies inside the picture, as BGR."""
        x, y, width, height = self._as_stored(box)
        left, top = x & ~1, y & ~1  # chroma comes in blocks of 2×2, and the fast converter wants whole ones
        part = av.VideoFrame((x + width - left + 1) & ~1, (y + height - top + 1) & ~1, self._planar.format.name)
        part.colorspace, part.color_range = self._planar.colorspace, self._planar.color_range
        for shift, target, plane in zip((0, 1, 1), part.planes, self._planar.planes, strict=True):
            pixels = _pixels(plane)[top >> shift :, left >> shift :][: target.height, : target.width]
            _pixels(target)[: pixels.shape[0], : pixels.shape[1]] = pixels
        bgr = _TO_PATCH.reformat(part, format="bgr24", threads=1).to_ndarray()
        return self._upright(bgr[y - top :, x - left :][:height, :width])

    def whole(self, longest_px: int | None = None) -> Image:
        """All of the picture as BGR, shrunk if a side is longer than `longest_px`."""
        scale = min(1.0, longest_px / max(self.width, self.height)) if longest_px else 1.0
        width, height = (max(1, round(side * scale)) for side in self._size)
        bgr = _TO_WHOLE.reformat(self._frame, width, height, "bgr24", interpolation="AREA", threads=1)
        return self._upright(bgr.to_ndarray())

    def _upright(self, pixels: NDArray[np.generic]) -> Image:
        return np.ascontiguousarray(np.rot90(pixels, self._turns), np.uint8)

    def _as_stored(self, box: Box) -> Box:
        width, height = self.width, self.height
        for _ in range(self._turns):  # undo one anticlockwise turn
            box = Box(height - box.y - box.height, box.x, box.height, box.width)
            width, height = height, width
        return box


def _pixels(plane: VideoPlane) -> Image:
    return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
