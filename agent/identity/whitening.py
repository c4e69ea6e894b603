"""The stranger model: what all faces in a view have in common, taken out of their vectors.

Faces that are small, dark or lit from one side drift the same way, whoever's they are. Left in, that drift makes a
badly seen stranger resemble everyone who was badly photographed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent.arrays import Doubles, Floats, Image
from agent.model_files import load_arrays, save_arrays
from agent.vision.matcher import Description, Matcher, unit

_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Whitening:
    face_means: Floats
    """(views, dimensions)."""
    template_means: Floats
    axes: Floats
    """(axes, dimensions): the directions that vary most, each scaled by the root of the share to remove."""

    def face(self, face: Description) -> Description:
        vectors = self._shrunk(face.vectors - self.face_means)
        distinctness = float(np.exp(face.log_views) @ np.linalg.norm(vectors, axis=1))
        return Description(face.log_views, unit(vectors), distinctness)

    def template(self, views: Floats) -> Floats:
        return unit(self._shrunk(views - self.template_means))

    def _shrunk(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - vectors @ self.axes.T @ self.axes)

    @classmethod
    def load(cls, path: Path) -> "Whitening":
        return load_arrays(path, _FORMAT, cls, "a stranger model", "install Doorward again")

    def save(self, path: Path) -> None:
        save_arrays(path, _FORMAT, {name: array.astype(np.float16) for name, array in vars(self).items()})


class WhitenedMatcher:
    def __init__(self, matcher: Matcher, whitening: Whitening) -> None:
        self._matcher, self._whitening = matcher, whitening

    @property
    def transitions(self) -> Doubles:
        return self._matcher.transitions

    def describe(self, chip: Image, height_px: float) -> Description:
        return self._whitening.face(self._matcher.describe(chip, height_px))

    def template(self, chips: Sequence[Image]) -> Floats:
        return self._whitening.template(self._matcher.template(chips))


def shipped_whitening(engine: str) -> Path:
    return Path(__file__).parents[1] / "assets" / f"strangers-{engine}.npz"
