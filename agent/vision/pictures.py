"""Small operations on whole pictures."""

import cv2
import numpy as np

from agent.arrays import Image


def brightened(image: Image, least_mean: float) -> Image:
    """Raise a dark picture's mean to about `least_mean` with a gamma curve."""
    channels = 1 if image.ndim == 2 else 3
    mean = max(sum(cv2.mean(image)[:channels]) / channels, 2.0)
    if mean >= least_mean:
        return image
    curve = 255 * np.linspace(0, 1, 256) ** (np.log(least_mean / 255) / np.log(mean / 255))
    return np.asarray(cv2.LUT(image, curve.round().astype(np.uint8)), np.uint8)


def resized(image: Image, scale: float) -> Image:
    """A picture `scale` times as large, without aliasing."""
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    while image.shape[0] >= 2 * size[1] and image.shape[1] >= 2 * size[0]:  # halving is OpenCV's quick way to average
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)
