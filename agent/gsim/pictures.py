"""What G-SIM computes from each face alone: its pose signature and its filtered logarithm."""

from functools import cache

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.vision.faces import GREY_PX

PIXELS = GREY_PX**2
SIGNATURE_PX = GREY_PX // 2
"""A distance map is smooth, so a quarter of its pixels say as much as all of them."""
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 2)
"""The offset keeps black finite, and its noise small."""
_NOISE_SIGMA_PX = 0.55
_LIGHT_SIGMA_PX = 1.4
"""Raising the two forgives more misalignment, and less shadow."""
_CONTRAST_SIGMA_PX = 2.5
_FAINTEST_CONTRAST = 0.005
_FARTHEST_EDGE_PX = 8.0


@cache
def _blur_matrix(sigma_px: float) -> Floats:
    places = np.arange(GREY_PX)
    kernel = np.exp(-(((places[:, None] - places) / sigma_px) ** 2) / 2)
    kernel[kernel < 1e-6] = 0  # subnormal numbers are slow
    return np.asarray(kernel / kernel.sum(axis=1, keepdims=True), np.float32)


def blur(pictures: Floats, sigma_px: float) -> Floats:
    """Gaussian blur of (..., 50, 50). For pictures this small, two matrix products beat a convolution."""
    matrix = _blur_matrix(sigma_px)
    return matrix @ pictures @ matrix.T.copy()


def _feathered_mask() -> Floats:
    """Eq. 23: the outline of a face, blurred by exp(−r²/8)."""
    y, x = (np.indices((GREY_PX, GREY_PX)) + 0.5) / GREY_PX - 0.5
    outline = (x / 0.46) ** 2 + ((y + 0.08) / 0.58) ** 2 < 1
    return blur(outline.astype(np.float32), 2.0)


MASK = _feathered_mask()
_SIGNATURE_MASK = cv2.resize(MASK, (SIGNATURE_PX, SIGNATURE_PX), interpolation=cv2.INTER_AREA)
_SIGNATURE_MASK = _SIGNATURE_MASK / np.linalg.norm(_SIGNATURE_MASK)


def log_detail(faces: Image) -> Floats:
    """(n, 50, 50): the high-pass of the logarithm, with the light smoothing that Canny's detector starts from."""
    logs = LOG_LEVELS.take(faces)
    return blur(logs, _NOISE_SIGMA_PX) - blur(logs, _LIGHT_SIGMA_PX)


def pose_signatures(detail: Floats) -> Floats:
    """Fig. 3: Canny edges, then their distance transform. The length of a difference is its RMS in pixels."""
    signatures = np.empty((len(detail), SIGNATURE_PX, SIGNATURE_PX), np.float32)
    # At a fixed contrast, one pair of thresholds serves bright and dim faces alike.
    gains = 16 / (np.abs(detail).mean(axis=(1, 2), keepdims=True) + 1e-3)
    for i, levels in enumerate((detail * gains + 128).clip(0, 255).astype(np.uint8)):
        distances = cv2.distanceTransform(~cv2.Canny(levels, 100, 200), cv2.DIST_L2, 3)
        signatures[i] = cv2.resize(
            np.minimum(distances, _FARTHEST_EDGE_PX), (SIGNATURE_PX, SIGNATURE_PX), interpolation=cv2.INTER_AREA
        )
    return np.asarray(signatures * _SIGNATURE_MASK, np.float32).reshape(len(detail), -1)


def even_contrast(detail: Floats) -> Floats:
    """(n, pixels), masked. Left as it is, the edge of one hard shadow outweighs all the rest of a face."""
    contrast = blur(np.abs(detail), _CONTRAST_SIGMA_PX) + _FAINTEST_CONTRAST
    return np.asarray(np.tanh(detail / contrast) * MASK).reshape(len(detail), -1)


def appearances(detail: Floats, mean_face: Floats) -> Floats:
    """(n, pixels): what stands for log x in Eq. 15. Rows have length one, or less if there is nothing to see."""
    faces = even_contrast(detail)
    faces -= np.outer(faces @ mean_face, mean_face)
    return np.asarray(faces / np.maximum(np.sqrt(np.vecdot(faces, faces)), 1)[:, None])
