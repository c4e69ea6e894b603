"""The YuNet face detector."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.vision.faces import Detection, distinct
from agent.vision.pictures import resized, shadows_opened
from agent.vision.runtime import load_network, open_session

_STRIDES = (8, 16, 32)
_LEAST_SCORE = 0.5
_SMALLEST_PX = 16  # the least height at which the network finds faces dependably
_LARGEST_PX = 256  # and about the greatest
_TILE_PX = 768
_OVERLAP_PX = 96
_WINDOWS_PX = ((96, 52), (128, 90))
"""A followed face's window, and the height to which the face is scaled: first the cheap one, then a closer look."""
_SURE_SCORE = 0.8
_DARK = 80  # shadows below this level are opened


class YuNet:
    def __init__(self, path: Path, provider: str = "cpu") -> None:
        model = load_network(path)
        # The file declares 640×640, but the network is convolutional: any multiple of 32 works.
        del model.graph.value_info[:]
        for tensor in (*model.graph.input, *model.graph.output):
            tensor.type.tensor_type.ClearField("shape")
        self._session = open_session(model, provider)
        self._outputs = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]

    def search(self, image: Image, smallest_px: float) -> list[Detection]:
        small = resized(image, min(_SMALLEST_PX / smallest_px, 2.0))
        scale = max(small.shape[:2]) / max(image.shape[:2])
        faces = [face.mapped(1 / scale) for face in self._detect_in_tiles(small)]
        if min(small.shape[:2]) > _LARGEST_PX or max(small.shape[:2]) > _TILE_PX:
            faces += self.search(image, 0.8 * _OVERLAP_PX / scale)  # for faces too large for this scale
        return distinct(faces)

    def follow(self, image: Image, expected: Floats) -> list[Detection]:
        faces: list[Detection] = []
        for window_px, face_px in _WINDOWS_PX:
            side = max(round(float(expected[3]) * window_px / face_px), 8)
            x, y = (round(centre - side / 2) for centre in (expected[:2] + expected[2:] / 2).tolist())
            window = cv2.getRectSubPix(image, (side, side), (x + (side - 1) / 2, y + (side - 1) / 2))
            found = self._detect(resized(np.asarray(window, np.uint8), window_px / side))
            faces += [face.mapped(side / window_px, x, y) for face in found]
            if any(face.score >= _SURE_SCORE for face in faces):
                break
        return distinct(faces)

    def _detect_in_tiles(self, image: Image) -> list[Detection]:
        """The network's memory grows with its input, so a large picture goes in overlapping tiles."""
        faces = []
        for (top, bottom), (left, right) in product(_spans(image.shape[0]), _spans(image.shape[1])):
            for face in self._detect(image[top:bottom, left:right]):
                x, y, width, height = face.box
                cut_x = (left > 0 and x < 2) or (right < image.shape[1] and x + width > right - left - 2)
                cut_y = (top > 0 and y < 2) or (bottom < image.shape[0] and y + height > bottom - top - 2)
                if not (cut_x or cut_y):
                    faces.append(face.mapped(1, left, top))
        return faces

    def _detect(self, image: Image) -> list[Detection]:
        height, width = image.shape[:2]
        planes = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
        planes[0, :, :height, :width] = shadows_opened(image, _DARK).transpose(2, 0, 1)
        outputs = self._session.run(self._outputs, {"input": planes})
        faces = []
        for level, stride in enumerate(_STRIDES):
            kind, presence, boxes, points = outputs[4 * level : 4 * level + 4]
            squares = (kind * presence).ravel()
            for cell in np.flatnonzero(squares >= _LEAST_SCORE**2).tolist():
                row, column = divmod(cell, planes.shape[3] // stride)
                faces.append((float(squares[cell]) ** 0.5, stride, column, row, boxes[0, cell], points[0, cell]))
        return _merged(faces) if faces else []


def _spans(length: int) -> list[tuple[int, int]]:
    step = _TILE_PX - _OVERLAP_PX
    return [(start, min(start + _TILE_PX, length)) for start in range(0, max(length - _OVERLAP_PX, 1), step)]


def _merged(cells: list[tuple[float, int, int, int, Floats, Floats]]) -> list[Detection]:
    """Several cells see each face. Their weighted mean is steadier than the best one alone."""
    places = np.array([cell[:4] for cell in cells], np.float32)
    scores, strides, corners = places[:, 0], places[:, 1:2], places[:, 2:]
    raw = np.array([cell[4] for cell in cells])
    centres, sizes = (corners + raw[:, :2]) * strides, np.exp(raw[:, 2:]) * strides
    boxes = np.hstack([centres - sizes / 2, sizes])
    points = (np.array([cell[5] for cell in cells]).reshape(-1, 5, 2) + corners[:, None]) * strides[:, None]
    faces, left = [], scores.copy()
    while left[best := int(left.argmax())] > 0:
        distances = (np.abs(centres - centres[best]) + np.abs(sizes - sizes[best]) / 2).max(axis=1) / sizes[best, 1]
        weights = left**8 * (distances < 0.2)
        weights /= weights.sum()
        faces.append(Detection(weights @ boxes, (weights @ points.reshape(-1, 10)).reshape(5, 2), float(scores[best])))
        left[distances < 0.5] = 0
    return faces
