"""How a camera's pictures are put upright and in proportion. Importing this module loads nothing heavy."""

from dataclasses import dataclass

MOST_STRETCH = 4.0
"""A pixel may be this many times as wide as it is high, or as high as wide. A tag that says more is a mistake."""


@dataclass(frozen=True)
class Geometry:
    rotate: int = 0
    """Degrees clockwise, in quarter turns, on top of the stream's own rotation tag."""
    pixel_aspect: float | None = None
    """A stored pixel's width over its height. None takes the stream's word for it."""


AS_TAGGED = Geometry()


def stretched(width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    """The size with square pixels. The side that is too short grows, so that no detail is lost."""
    if pixel_aspect == 1 or not 1 / MOST_STRETCH <= pixel_aspect <= MOST_STRETCH:
        return width, height
    if pixel_aspect > 1:
        return 2 * round(width * pixel_aspect / 2), height
    return width, 2 * round(height / pixel_aspect / 2)
