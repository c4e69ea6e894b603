"""What G-SIM computes from one face alone: its pose signature and its masked logarithm."""

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.vision.faces import GREY_PX

HIGH_PASS_SIGMA_PX = 1.5
SIGNATURE_PX = GREY_PX // 2
"""A distance map is smooth, so a quarter of its pixels say as much as all of them."""
_FARTHEST_EDGE_PX = 8.0
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 2)


def _feathered_mask() -> Floats:
    """Eq. 23: the outline of a face, blurred by exp(−r²/8)."""
    y, x = (np.indices((GREY_PX, GREY_PX)) + 0.5) / GREY_PX - 0.5
    outline = (x / 0.46) ** 2 + ((y + 0.08) / 0.58) ** 2 < 1
    return np.asarray(cv2.GaussianBlur(outline.astype(np.float32), (0, 0), 2), np.float32)


MASK = _feathered_mask()
_SIGNATURE_MASK = cv2.resize(MASK, (SIGNATURE_PX, SIGNATURE_PX), interpolation=cv2.INTER_AREA)
_SIGNATURE_MASK /= np.linalg.norm(_SIGNATURE_MASK)


def high_pass(picture: Floats) -> Floats:
    """Eq. 21."""
    return np.asarray(picture - cv2.GaussianBlur(picture, (9, 9), HIGH_PASS_SIGMA_PX), np.float32)


def pose_signature(face: Image) -> Floats:
    """Fig. 3: high-pass, Canny, distance transform. Two signatures are their RMS difference apart, in pixels."""
    detail = high_pass(_LOG_LEVELS[face])
    # At a fixed contrast, one pair of thresholds serves bright and dim faces alike.
    levels = cv2.convertScaleAbs(detail, alpha=16 / (float(np.abs(detail).mean()) + 1e-3), beta=128)
    distances = cv2.distanceTransform(255 - cv2.Canny(levels, 100, 200), cv2.DIST_L2, 3)
    small = cv2.resize(np.minimum(distances, _FARTHEST_EDGE_PX), _SIGNATURE_MASK.shape, interpolation=cv2.INTER_AREA)
    return np.asarray(small * _SIGNATURE_MASK, np.float32).ravel()


def log_face(face: Image) -> Floats:
    """The masked logarithm, flattened. The difference of two is a sample of the manifold (Eq. 15)."""
    return (high_pass(_LOG_LEVELS[face]) * MASK).ravel()
