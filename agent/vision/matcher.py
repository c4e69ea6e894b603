"""What an engine must say about a face for the posterior to weigh it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from agent.arrays import Doubles, Floats, Image


@dataclass(frozen=True)
class Description:
    """One face. Its similarity to a person, supposing view v, is `vectors[v] @ template[v]`."""

    log_views: Doubles
    """(views,): log P(view | face)."""
    vectors: Floats
    """(views, dimensions), each of length one."""
    cues: tuple[float, ...] = ()
    """The engine's own hints at how far to trust this face, each of order one. Calibration learns their worth."""


class Matcher(Protocol):
    @property
    def transitions(self) -> Doubles:
        """(views, views): P(column's view | row's view before it)."""

    def describe(self, chip: Image, height_px: float) -> Description:
        """Describe an aligned face that was `height_px` high in its source."""

    def template(self, chips: Sequence[Image]) -> Floats:
        """One person's (views, dimensions) unit vectors. They depend on nobody else who is enrolled."""
