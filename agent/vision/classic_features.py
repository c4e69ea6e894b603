"""Descriptions of a grey face that depend little on its lighting."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agent.arrays import Floats, Image

WORKING_PX = 64
DIRECTIONS = 8
_WAVELENGTHS_PX = (4.5, 7.0, 11.0)
_GABOR_SAMPLES = 24
_TEXTURE_CELLS = 10
_NEIGHBOURS = (((0, 2), (2, 0), (0, -2), (-2, 0)), ((2, 2), (2, -2), (-2, -2), (-2, 2)))
_PATTERN_WEIGHT = 0.5
_POSE_CELLS = 7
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


def working_face(chip: Image) -> Floats:
    """The whole chip, grey, at the size that `texture` and `pose` take."""
    grey = cv2.cvtColor(chip, cv2.COLOR_BGR2GRAY).astype(np.float32)
    return np.asarray(cv2.resize(grey, (WORKING_PX, WORKING_PX), interpolation=cv2.INTER_AREA), np.float32)


def pose(face: Floats) -> Floats:
    """Coarse edges, which tell how the head is turned better than whose it is."""
    return _masked(gradient_cells(cv2.pyrDown(face).astype(np.float32), _POSE_CELLS))


def texture(face: Floats) -> Floats:
    """What tells one person from another. Both parts are pooled into cells, which forgives a slight misplacement."""
    return _masked(np.concatenate([*_gabor_strengths(face), *_binary_patterns(face)]))


def _gabor_strengths(face: Floats) -> Iterator[Floats]:
    even = _evenly_lit(face)
    for wavelength_px in _WAVELENGTHS_PX:
        down, across = _wavelets(wavelength_px)
        yield _relative(np.abs(down @ even @ across).astype(np.float32), _TEXTURE_CELLS)


def _binary_patterns(face: Floats) -> Iterator[Floats]:
    """Each cell's histogram of which of four neighbours are brighter than a pixel. No tone curve changes it."""
    smooth = cv2.GaussianBlur(face, (0, 0), 0.8)
    shifted = sliding_window_view(cv2.copyMakeBorder(smooth, 2, 2, 2, 2, cv2.BORDER_REPLICATE), face.shape)
    pool = pooling(_TEXTURE_CELLS, WORKING_PX)
    for ring in _NEIGHBOURS:
        codes = sum(np.greater(shifted[2 + y, 2 + x], smooth) * np.uint8(1 << bit) for bit, (y, x) in enumerate(ring))
        present = np.equal(codes, np.arange(16, dtype=np.uint8)[:, None, None]).astype(np.float32)
        yield np.asarray(_PATTERN_WEIGHT * np.sqrt(pool @ present @ pool.T), np.float32)


def _evenly_lit(face: Floats) -> Floats:
    """The detail, as a share of the contrast nearby."""
    toned = (face + 4) ** 0.3
    detail = toned - cv2.GaussianBlur(toned, (0, 0), 4)
    power = cv2.GaussianBlur(detail * detail, (0, 0), 6)
    return np.asarray(detail / np.sqrt(power + 0.2 * power.mean() + 1e-6), np.float32)


@cache
def _wavelets(wavelength_px: float) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    """A Gabor wavelet is separable, so `down @ picture @ across` filters and subsamples in every direction."""
    envelope = pooling(_GABOR_SAMPLES, WORKING_PX, 0.5 * wavelength_px * _GABOR_SAMPLES / WORKING_PX)
    phase = 2j * np.pi * np.arange(WORKING_PX) / wavelength_px
    down, across = (envelope * np.exp(part(_ANGLES / 2)[:, None, None] * phase) for part in (np.sin, np.cos))
    return down.astype(np.complex64), np.ascontiguousarray(across.transpose(0, 2, 1), np.complex64)


def _masked(maps: Floats) -> Floats:
    """The cells on the face, in a row. Hair and background change from day to day."""
    mask = _mask(maps.shape[-1])
    return np.asarray((maps * mask)[:, mask > 0].ravel(), np.float32)


@cache
def _mask(cells: int) -> Floats:
    at = (np.arange(cells) + 0.5) / cells
    radius = np.hypot((at - 0.5) / 0.42, (at[:, None] - 0.52) / 0.48)
    return np.asarray(np.clip((1.15 - radius) / 0.35, 0, 1), np.float32)
