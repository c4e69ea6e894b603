"""The `classic` engine's detector: a Viola-Jones cascade proposes faces, and the aligner places and judges them."""

import math
from importlib.resources import files

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.vision.classic_aligner import Aligner, moved
from agent.vision.faces import BOX_IN_CHIP, CHIP_LANDMARKS, Detection, distinct, separation, similarity_transform

_CASCADE_BOX = np.array([5, 11, 102, 102], np.float32)
"""Where the cascade's box lies in a chip."""
_CASCADE_PX = 20
_REGISTERED_PX = 54
"""The height of the faces that the aligner learnt from."""
_REACH = 1.1
"""How far from a box's centre a face is looked for, in heights."""
_LEAST_SCORE = 0.5
_SURE_SCORE = 0.75
_TRUSTED_MOVE = 0.2
"""In heights. From further away the aligner can settle on half a face, so the cascade is asked as well."""
_LEAST_HEIGHT_PX = 17
"""Well under the 20 pixels of the smallest faces that the judge learnt from, any two dark spots pass for eyes."""
# The judge has seen only simulated clutter and is too sure of itself on real scenes, so its odds are tempered.
_EVEN_LOG_ODDS = 2.0
_LOG_ODDS_SCALE = 1.5


class ViolaJones:
    """Implements `agent.vision.faces.Detector`."""

    def __init__(self, aligner: Aligner | None = None) -> None:
        self._aligner = aligner or Aligner.load()
        self._cascade = cv2.CascadeClassifier(str(files("cv2") / "data" / "haarcascade_frontalface_alt2.xml"))

    def search(self, image: Image, smallest_px: float) -> list[Detection]:
        return self._search(image, smallest_px, max(image.shape))

    def follow(self, image: Image, expected: Floats) -> list[Detection]:
        face = self._register(image, _landmarks_in(expected, BOX_IN_CHIP))
        if face and face.score >= _SURE_SCORE and separation(face.box, expected) < _TRUSTED_MOVE:
            return _likely([face])
        window, x, y = _around(image, expected)
        found = [near.mapped(1, x, y) for near in self._search(window, 0.75 * expected[3], 1.4 * expected[3])]
        return _likely([*found, face])

    def _search(self, image: Image, smallest_px: float, largest_px: float) -> list[Detection]:
        scale = _CASCADE_PX / (max(smallest_px, 12) * 0.85)
        if min(image.shape[:2]) * scale < _CASCADE_PX:
            return []
        grey = _brightened(_resized(image, scale))
        largest = math.ceil(largest_px * scale)
        hits = self._cascade.detectMultiScale(grey, scaleFactor=1.2, minNeighbors=0, maxSize=(largest, largest))
        # One hit is enough for the aligner to judge, so each counts twice. They are sorted because OpenCV's threads
        # return them in any order, and a replay must give the same events each time.
        boxes, _ = cv2.groupRectangles(sorted(np.asarray(hits).tolist() * 2), 1)
        proposals = np.array(boxes, np.float32) / scale
        return _likely([self._register(image, _landmarks_in(box, _CASCADE_BOX)) for box in proposals])

    def _register(self, image: Image, landmarks: Floats) -> Detection | None:
        """The face that the aligner settles on. The second pass forgets where the first one began."""
        box = _box_around(landmarks)
        window, x, y = _around(image, box)
        scale = _REGISTERED_PX / max(float(box[3]), 1)
        if min(window.shape[:2]) * scale < _CASCADE_PX:
            return None
        grey = _resized(window, scale).astype(np.float32)
        start = Detection(box, landmarks, 0).mapped(1, -x, -y).mapped(scale).landmarks
        found, log_odds = self._aligner.register(grey, self._aligner.descend(grey, start)[0])
        score = 0.5 + 0.5 * math.tanh((log_odds - _EVEN_LOG_ODDS) / _LOG_ODDS_SCALE / 2)
        return Detection(_box_around(found), found, score).mapped(1 / scale, x, y)


def _around(image: Image, box: Floats) -> tuple[Image, int, int]:
    """The part of the picture that is within reach of a box, and its corner."""
    left, top, right, bottom = (max(round(at + side * _REACH * box[3]), 0) for side in (-1, 1) for at in _centre(box))
    return image[top:bottom, left:right], left, top


def _resized(image: Image, scale: float) -> Image:
    """In grey, and by exactly `scale`: rounding the size would shift the landmarks."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=method), np.uint8)


def _brightened(grey: Image) -> Image:
    """Raise the dark regions: the cascade skips a window whose deviation is under ten grey levels."""
    return np.asarray(cv2.divide(grey, np.clip(cv2.blur(grey, (31, 31)), 16, 110), scale=110), np.uint8)


def _landmarks_in(box: Floats, box_in_chip: Floats) -> Floats:
    """Where an average, upright face would have its landmarks."""
    centred = CHIP_LANDMARKS - _centre(box_in_chip)
    return np.asarray(centred * (box[3] / box_in_chip[3]) + _centre(box), np.float32)


def _box_around(landmarks: Floats) -> Floats:
    from_chip = similarity_transform(CHIP_LANDMARKS, landmarks)
    size = BOX_IN_CHIP[2:] * np.hypot(*from_chip[0, :2])
    return np.concatenate([moved(_centre(BOX_IN_CHIP), from_chip) - size / 2, size])


def _centre(box: Floats) -> Floats:
    return np.asarray(box[:2] + box[2:] / 2, np.float32)


def _likely(candidates: list[Detection | None]) -> list[Detection]:
    faces = [face for face in candidates if face and face.box[3] >= _LEAST_HEIGHT_PX]
    return distinct([face for face in faces if face.score > _LEAST_SCORE])
