"""A detected face, and the aligned pictures that are cut from it."""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from agent.arrays import Floats, Image

CHIP_PX = 112
GREY_PX = 50
CHIP_LANDMARKS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]], np.float32
)
"""Where SFace expects the eyes, the tip of the nose and the corners of the mouth, the picture's left first."""
BOX_IN_CHIP = np.array([15.5, 11.5, 81, 108], np.float32)
"""A frontal face's box, as YuNet draws it."""
_GREY_WINDOW = np.s_[26:106, 16:96]


@dataclass(frozen=True)
class Detection:
    """A face in a picture's own pixels."""

    box: Floats
    """x, y, width, height, from the hairline to the chin."""
    landmarks: Floats
    """(5, 2), in the order of `CHIP_LANDMARKS`."""
    score: float
    """From 0 to 1. Above 0.75, the detector is rarely mistaken."""

    def mapped(self, scale: float, x: float = 0.0, y: float = 0.0) -> "Detection":
        """The same face in a picture `scale` times as large, in which this picture's corner is at (x, y)."""
        box = self.box * scale + np.array([x, y, 0, 0])
        landmarks = (self.landmarks + 0.5) * scale - 0.5 + np.array([x, y])
        return Detection(box.astype(np.float32), landmarks.astype(np.float32), self.score)


class Detector(Protocol):
    def search(self, image: Image, smallest_px: float) -> list[Detection]:
        """Every face in a BGR picture that is at least about `smallest_px` high. The cost falls with its square."""

    def follow(self, image: Image, expected: Floats) -> list[Detection]:
        """The faces of about the size of the box `expected`, and near it: cheap, and precisely aligned."""


def distinct(faces: list[Detection]) -> list[Detection]:
    """The best of each group of detections that lie on one face."""
    kept: list[Detection] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if all(separation(face.box, other.box) > 0.4 for other in kept):
            kept.append(face)
    return kept


def separation(a: Floats, b: Floats) -> float:
    """The distance between two boxes' centres, in heights of the larger."""
    (ax, ay, a_width, a_height), (bx, by, b_width, b_height) = a.tolist(), b.tolist()
    across, down = ax - bx + (a_width - b_width) / 2, ay - by + (a_height - b_height) / 2
    return math.hypot(across, down) / float(max(a_height, b_height, 1))


def similarity_transform(source: Floats, target: Floats) -> Floats:
    """The least-squares rotation, scale and shift, (2, 3), that takes the points `source` to `target`."""
    start, end = source @ np.array([1, 1j]), target @ np.array([1, 1j])
    centred = start - start.mean()
    turn = np.vdot(centred, end) / max(np.vdot(centred, centred).real, 1e-9)
    shift = end.mean() - turn * start.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]], np.float32)


def cut_chip(image: Image, landmarks: Floats) -> Image:
    """The aligned face, BGR, (112, 112, 3)."""
    transform = similarity_transform(landmarks, CHIP_LANDMARKS)
    # A warp samples without averaging, so a large face is warped to a multiple of the size and then shrunk.
    times = int(np.clip(round(1 / max(float(np.hypot(*transform[0, :2])), 1e-3)), 1, 4))
    transform *= times
    transform[:, 2] += (times - 1) / 2
    size = (CHIP_PX * times, CHIP_PX * times)
    chip = cv2.warpAffine(image, transform, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(cv2.resize(chip, (CHIP_PX, CHIP_PX), interpolation=cv2.INTER_AREA), np.uint8)


def grey_face(chip: Image) -> Image:
    """The face as both papers' methods take it: grey, (50, 50), from the brow to the chin."""
    grey = cv2.cvtColor(chip[_GREY_WINDOW], cv2.COLOR_BGR2GRAY)
    return np.asarray(cv2.resize(grey, (GREY_PX, GREY_PX), interpolation=cv2.INTER_AREA), np.uint8)
