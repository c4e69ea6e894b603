"""Portraits: the face crops that the gallery stores. Any engine can work from them."""

import cv2
import numpy as np

from agent.arrays import Image
from agent.vision.faces import BOX_IN_CHIP, CHIP_LANDMARKS, Detection, Detector, cut_chip, separation
from agent.vision.pictures import resized
from streams.errors import UserError

MAX_PORTRAITS = 48
"""The most that one clip should give."""

_SIDE_PER_FACE = 1.6  # enough for any detector, and too little for a bystander's face
_LARGEST_FACE_PX = 160


def cut_portrait(image: Image, face: Detection) -> bytes:
    """A square JPEG with the face at its centre."""
    x, y, width, height = face.box.tolist()
    side = round(height * _SIDE_PER_FACE)
    left, top = round(x + (width - side) / 2), round(y + (height - side) / 2)
    square = np.asarray(cv2.getRectSubPix(image, (side, side), (left + (side - 1) / 2, top + (side - 1) / 2)), np.uint8)
    if height > _LARGEST_FACE_PX:
        square = resized(square, _LARGEST_FACE_PX / height)
    return cv2.imencode(".jpg", square, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def open_portrait(portrait: bytes, detector: Detector) -> tuple[Image, Detection]:
    """The aligned face, and where it was. Where this detector misses what another found, the score is 0."""
    pixels, expected = _decode(portrait)
    found = [face for face in detector.follow(pixels, expected.box) if separation(face.box, expected.box) < 0.3]
    face = max(found, key=lambda face: face.score, default=expected)
    return cut_chip(pixels, face.landmarks), face


def _decode(portrait: bytes) -> tuple[Image, Detection]:
    """The picture, and where a frontal face would be in it."""
    pixels = cv2.imdecode(np.frombuffer(portrait, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise UserError("a stored face crop is damaged: restore a backup, or enrol that person again")
    scale = len(pixels) / _SIDE_PER_FACE / float(BOX_IN_CHIP[3])
    x, y = (len(pixels) / 2 - (BOX_IN_CHIP[:2] + BOX_IN_CHIP[2:] / 2) * scale).tolist()
    return np.asarray(pixels, np.uint8), Detection(BOX_IN_CHIP, CHIP_LANDMARKS, 0.0).mapped(scale, x, y)
