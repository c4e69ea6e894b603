"""What a tracker worker asks a reader for, and what it gets."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]


class Box(NamedTuple):
    """A rectangle in pixels of the upright source picture."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Request:
    """Credit for one frame."""

    regions: tuple[Box, ...] = ()
    """Wanted whether or not they changed. They may overlap, and may reach past the picture's edge."""
    interval_s: float = 0.0
    """The least media time between the last frame sent and this one."""


@dataclass(frozen=True)
class Patch:
    """Part of a picture at full resolution: BGR, (box.height, box.width, 3)."""

    box: Box
    pixels: Image


@dataclass(frozen=True)
class Frame:
    """The parts of one picture that are worth looking at. With no patches, it only says that time has passed."""

    time_s: float
    width: int
    height: int
    patches: tuple[Patch, ...] = ()
    """They do not overlap. Each requested or changed region, clipped to the picture, lies whole inside one."""
    changed: tuple[Box, ...] = ()
    """Where the picture differs from the last frame sent, with a margin; all of it for a source's first frame."""

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @classmethod
    def whole(cls, time_s: float, pixels: Image) -> Self:
        """A frame that holds all of a BGR picture, as changed."""
        box = Box(0, 0, pixels.shape[1], pixels.shape[0])
        return cls(time_s, box.width, box.height, (Patch(box, pixels),), (box,))
