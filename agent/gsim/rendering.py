"""Simulated light and cameras. A sample of the manifold holds no albedo, so a made-up head can supply its shading."""

import cv2
import numpy as np

from agent.arrays import Doubles, Image
from agent.vision.faces import GREY_PX

_Y, _X = (np.indices((GREY_PX, GREY_PX)) + 0.5) / GREY_PX
_GAMMA = 2.2
_FEATURES = np.array(
    [
        # from the midline, down, width, length, height: all as shares of the picture
        (0.00, 0.58, 0.055, 0.060, 0.060),  # tip of the nose
        (0.00, 0.45, 0.045, 0.120, 0.035),  # bridge
        (0.08, 0.62, 0.040, 0.035, 0.035),  # wings
        (0.20, 0.32, 0.110, 0.065, -0.065),  # eye sockets
        (0.22, 0.33, 0.065, 0.035, 0.030),  # eyeballs
        (0.20, 0.19, 0.150, 0.045, 0.020),  # brows
        (0.27, 0.54, 0.110, 0.100, 0.030),  # cheeks
        (0.00, 0.78, 0.130, 0.035, 0.018),  # upper lip
        (0.00, 0.87, 0.110, 0.028, 0.016),  # lower lip
    ]
)


def random_head(rng: np.random.Generator) -> Doubles:
    """Height towards the camera, (50, 50), in pixels."""
    x, y = (_X - 0.5) / rng.uniform(0.9, 1.2), (_Y - 0.45) / rng.uniform(0.9, 1.2) + 0.45
    height = -rng.uniform(0.5, 0.9) * x**2 - 2.5 * x**4 - rng.uniform(0.15, 0.35) * (y - 0.5) ** 2
    spread = (0.08, 0.025, 0.15, 0.15, 0.2)
    for aside, down, width, length, rise in _FEATURES * rng.normal(1, spread, _FEATURES.shape):
        for side in (-aside, aside):
            height += rise * np.exp(-(((x - side) / width) ** 2 + ((y - down) / length) ** 2) / 2)
    return np.asarray(height * GREY_PX)


def random_shading(head: Doubles, rng: np.random.Generator) -> Doubles:
    """One lamp, from in front to a little behind, with its shadows and highlights, and some light from all round."""
    slant, around = np.radians(rng.uniform(0, 110)), rng.uniform(0, 2 * np.pi)
    lamp = np.array([np.sin(slant) * np.cos(around), np.sin(slant) * np.sin(around), np.cos(slant)])
    down, across = np.gradient(head)
    normals = np.stack([-across, -down, np.ones_like(head)], axis=-1)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    halfway = lamp + np.array([0, 0, 1])
    gloss = rng.uniform(0, 0.4) * np.maximum(normals @ halfway / np.linalg.norm(halfway), 0) ** 30
    direct = (np.maximum(normals @ lamp, 0) + gloss) * _unshadowed(head, slant, around)
    return np.asarray(direct + 10 ** rng.uniform(-2, 0) * (1 + normals[..., 2]) / 2)


def _unshadowed(head: Doubles, slant: float, around: float) -> Doubles:
    clearance = np.full_like(head, np.inf)
    for step_px in range(1, GREY_PX // 2):
        shift = np.array([[1, 0, -step_px * np.cos(around)], [0, 1, -step_px * np.sin(around)]])
        ahead = cv2.warpAffine(head, shift, head.shape, borderValue=(-1e3,))
        clearance = np.minimum(clearance, np.cos(slant) + (head - ahead) * np.sin(slant) / step_px)
    return np.asarray(np.clip(0.5 + clearance * 5, 0, 1))


def photograph(face: Image, shading: Doubles, rng: np.random.Generator) -> Image:
    """`face` under `shading`, through a camera of random response, exposure and noise, and aligned a little amiss."""
    lit = face * shading ** rng.uniform(1 / _GAMMA, 1)
    warp = cv2.getRotationMatrix2D((GREY_PX / 2, GREY_PX / 2), rng.normal(0, 1), rng.normal(1, 0.015))
    warp[:, 2] += rng.normal(0, 0.4, 2)
    lit = cv2.warpAffine(lit, warp, face.shape, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    lit = cv2.GaussianBlur(lit, (5, 5), rng.uniform(0.2, 0.9))
    exposed = lit * rng.uniform(60, 240) / (np.percentile(lit, 98) + 1)
    return np.asarray(np.clip(exposed + rng.normal(0, rng.uniform(0.3, 1.5), face.shape), 0, 255).round(), np.uint8)
