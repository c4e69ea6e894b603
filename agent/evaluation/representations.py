"""The three forms in which the G-SIM paper gives faces to its baselines (Eqs. 21-23)."""

from collections.abc import Callable

import numpy as np

from agent.arrays import Doubles, Image
from agent.gsim.pictures import MASK, blur

Representation = Callable[[Image], Doubles]
"""From (n, 50, 50) faces to (n, pixels) masked vectors."""
_SIGMA_PX = 1.5


def raw(faces: Image) -> Doubles:
    return _masked(faces / 255)


def high_pass(faces: Image) -> Doubles:
    return _masked((faces - _low_pass(faces)) / 255)


def self_quotient(faces: Image) -> Doubles:
    low = _low_pass(faces)
    return _masked((faces - low) / (low + 1))


def _low_pass(faces: Image) -> Doubles:
    return blur(faces.astype(np.float32), _SIGMA_PX).astype(np.float64)


def _masked(pictures: Doubles) -> Doubles:
    return (pictures * MASK).reshape(len(pictures), -1)
