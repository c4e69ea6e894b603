"""Small operations on whole pictures."""

import math

import cv2
import numpy as np

from agent.arrays import Image

_SKIN = np.array([[0.72], [0.87], [1.15]])  # blue, green and red for each level of grey
_INFRA_RED = np.array([[0.1, 0.3, 0.6]])  # a camera without its filter sees mostly the red end
_AS_SKIN = _SKIN @ _INFRA_RED
_STEEPEST_GAMMA = 0.45  # in a picture that also has bright parts


def shadows_opened(image: Image, least: float) -> Image:
    """Raise a BGR picture's darkest quarter towards `least`, and tint it as far: a backlit face is nearly black."""
    levels = np.sort(image[::4, ::4, 2], axis=None)
    shadows = _gamma(max(float(levels[len(levels) // 4]), 2.0), least)
    if shadows >= 1:
        return image
    gamma = min(max(shadows, _STEEPEST_GAMMA), _gamma(max(float(levels.mean()), 2.0), least))
    curve = 255.49 * (np.arange(256) / 255) ** gamma
    return tinted(np.asarray(cv2.LUT(image, curve.astype(np.uint8)), np.uint8), 1 - gamma)


def tinted(image: Image, share: float) -> Image:
    """Both networks know faces in colour, and do better with a grey one that has been given the hue of skin."""
    return np.asarray(cv2.transform(image, share * _AS_SKIN + (1 - share) * np.eye(3)), np.uint8)


def _gamma(level: float, target: float) -> float:
    return math.log(target / 255) / math.log(min(level, 254) / 255)


def resized(image: Image, scale: float) -> Image:
    """A picture `scale` times as large, without aliasing."""
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    while image.shape[0] >= 2 * size[1] and image.shape[1] >= 2 * size[0]:  # halving is OpenCV's quick way to average
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)
