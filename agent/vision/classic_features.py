"""Descriptions of a grey face that depend little on its lighting."""

from functools import cache

import cv2
import numpy as np

from agent.arrays import Floats

DIRECTIONS = 8
_ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
_COMPASS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)
_HALF_WIDTH = np.float32(np.cos(2 * np.pi / DIRECTIONS))


@cache
def pooling(cells: int, size_px: int, spread: float = 0.5) -> Floats:
    """(cells, size_px): Gaussian averages around evenly spaced points, with a deviation of `spread` cells."""
    position = (np.arange(size_px) + 0.5) * cells / size_px - 0.5
    weights = np.exp(-0.5 * ((position - np.arange(cells)[:, None]) / spread) ** 2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def gradient_cells(grey: Floats, cells: int) -> Floats:
    """(directions, cells, cells): how much of each cell's contrast runs in each direction, in a square picture."""
    gradient = np.stack([cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)]).reshape(2, -1)
    strength = np.sqrt((gradient * gradient).sum(axis=0))
    votes = np.maximum(_COMPASS @ gradient - _HALF_WIDTH * strength, 0).reshape(DIRECTIONS, *grey.shape)
    return _relative(votes, cells)


def _relative(maps: Floats, cells: int) -> Floats:
    """Pool (channels, n, n) strengths into cells, as roots of their shares of the strength nearby."""
    pool, nearby = pooling(cells, maps.shape[-1]), pooling(cells, cells, 1.0)
    pooled = pool @ maps @ pool.T
    total = nearby @ pooled.sum(axis=0) @ nearby.T
    # The floor keeps the noise in a flat region from being raised to the level of real detail.
    return np.asarray(np.sqrt(pooled / (total + 0.15 * total.mean() + 1e-6)), np.float32)
