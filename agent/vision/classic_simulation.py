"""Simulated light, cameras, head shapes and clutter, which stretch a few photographs into a training set.

Pictures are square, grey, from 0 to 255, with an aligned face in the middle. `span_px` is the side of a picture
in a chip's pixels, so that a chip, at any resolution, has a span of 112.
"""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from agent.arrays import Floats
from agent.vision.faces import CHIP_PX

# x, y, their deviations and the height, in a chip's pixels: skull, nose, its tip, eye sockets, brow, lips, chin.
_RELIEF = (
    (56, 62, 36, 62, 75),
    (56, 63, 5, 10, 9),
    (56, 72, 7, 5, 7),
    (39, 51, 9, 6, -7),
    (73, 51, 9, 6, -7),
    (56, 41, 26, 5, 3),
    (56, 91, 13, 5, 4),
    (56, 110, 14, 8, 7),
)


@cache
def _grid(size_px: int) -> Floats:
    """(n, n, 2): each pixel's own x and y."""
    return np.dstack(np.meshgrid(*[np.arange(size_px, dtype=np.float32)] * 2))


@cache
def _depth(size_px: int, span_px: float) -> Floats:
    """How far a generic head stands out towards the camera, in the picture's pixels."""
    scale = size_px / span_px
    x, y = np.moveaxis(_grid(size_px) / scale - (span_px - CHIP_PX) / 2, 2, 0)
    bumps = [high * np.exp(-0.5 * (((x - u) / su) ** 2 + ((y - v) / sv) ** 2)) for u, v, su, sv, high in _RELIEF]
    return np.asarray(np.sum(bumps, axis=0) * scale, np.float32)


@cache
def _normals(size_px: int, span_px: float) -> Floats:
    down, across = np.gradient(_depth(size_px, span_px))
    normals = np.dstack([-across, -down, np.ones_like(down)])
    return np.asarray(normals / np.linalg.norm(normals, axis=2, keepdims=True), np.float32)


def _smooth_noise(size_px: int, knots: int, rng: Generator, channels: int = 1) -> Floats:
    coarse = rng.standard_normal((knots, knots, channels), np.float32)
    return np.asarray(cv2.resize(coarse, (size_px, size_px), interpolation=cv2.INTER_CUBIC), np.float32)


def relit(grey: Floats, span_px: float, rng: Generator) -> Floats:
    """Under a lamp in a random place, some ambient light and a random tone curve."""
    lamp = np.array([rng.normal(0, 0.9), rng.normal(-0.2, 0.7), 1], np.float32)
    direct = np.maximum(_normals(len(grey), span_px) @ (lamp / np.linalg.norm(lamp)), 0)
    ambient = rng.uniform(0.1, 1)
    light = (ambient + (1 - ambient) * direct) * np.exp(0.12 * _smooth_noise(len(grey), 5, rng))
    lit = np.maximum(grey * light, 0) ** rng.uniform(0.6, 1.4)
    middle = np.s_[len(lit) // 3 : -len(lit) // 3]
    return np.asarray(np.minimum(lit * (rng.uniform(60, 170) / (lit[middle, middle].mean() + 1e-6)), 255), np.float32)


def filmed(grey: Floats, span_px: float, rng: Generator) -> Floats:
    """Through a camera that sees the face 20 to 100 pixels high, perhaps shaken, dim, noisy and compressed."""
    side_px = min(round(span_px * 0.19 * 5 ** rng.uniform()), len(grey))
    seen = cv2.resize(grey, (side_px, side_px), interpolation=cv2.INTER_AREA)
    seen = cv2.GaussianBlur(seen, (0, 0), rng.uniform(0.3, 0.8))
    if rng.uniform() < 0.3:
        seen = cv2.blur(seen, (3, 1)) * rng.uniform(0.3, 1)
    noisy = seen + rng.uniform(0, 3) * rng.standard_normal(seen.shape, np.float32)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 98))]
    jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), quality)
    decoded = np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_GRAYSCALE), np.float32)
    return np.asarray(cv2.resize(decoded, grey.shape, interpolation=cv2.INTER_CUBIC).clip(0, 255), np.float32)


def reshaping(size_px: int, span_px: float, amount_px: float, rng: Generator) -> Floats:
    """(n, n, 2): a smooth random flow that moves the features by about `amount_px` of a chip's pixels."""
    return _smooth_noise(size_px, round(span_px / 24), rng, 2) * np.float32(amount_px * size_px / span_px)


def turning(size_px: int, span_px: float, deviation_deg: float, rng: Generator) -> Floats:
    """(n, n, 2): the flow of a small random turn and nod of the head, about the level of the eyes."""
    depth = _depth(size_px, span_px) - np.float32(60 * size_px / span_px)
    return np.asarray(depth[..., None] * np.radians(rng.normal(0, deviation_deg, 2)).astype(np.float32))


def flowed(grey: Floats, flow: Floats) -> Floats:
    """The picture in which each pixel is taken from `flow` away."""
    x, y = cv2.split(_grid(len(grey)) + flow)
    return np.asarray(cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)


def clutter(size_px: int, rng: Generator) -> Floats:
    """Overlapping blobs, boxes and lines of every size, which have the statistics of ordinary scenes."""
    scene = np.full((size_px, size_px), rng.uniform(0, 255), np.float32)
    for reach in np.sort(size_px * 0.02 * 25 ** rng.uniform(size=rng.integers(5, 50)))[::-1]:
        (x, y), (wide, high) = rng.integers(size_px, size=2), (reach * rng.uniform(0.1, 1.5, 2)).astype(int)
        if rng.uniform() < 0.5:
            cv2.ellipse(scene, (x, y), (wide, high), rng.uniform(0, 180), 0, 360, rng.uniform(0, 255), -1)
        else:
            cv2.rectangle(scene, (x - wide, y - high), (x + wide, y + high), rng.uniform(0, 255), -1)
    return np.clip(scene + rng.uniform(0, 25) * _smooth_noise(size_px, int(rng.integers(4, 30)), rng), 0, 255)
