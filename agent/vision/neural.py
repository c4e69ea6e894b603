"""The neural engine's evidence: SFace embeddings, compared with templates that are degraded to match the face."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.vision.matcher import Description, unit
from agent.vision.pictures import tinted
from agent.vision.quality import colour_of

_SMALL_PX = 50  # below this, a face looks more like a blurred photo than a sharp one
_BLUR_PX = 2.0
_DIM = 60


class NeuralMatcher:
    """Its views are the ways that a camera shows a face: sharp, small and at night. SFace itself copes with pose."""

    transitions = np.full((3, 3), 0.2) + 0.4 * np.eye(3)

    def __init__(self, embed: Callable[[Image], Floats]) -> None:
        self._embed = embed

    def describe(self, chip: Image, height_px: float) -> Description:
        small = 1 / (1 + (height_px / _SMALL_PX) ** 6)
        grey = _greyness(chip)
        soft = max(small, grey / 2)
        views = np.array([1 - soft, soft * (1 - grey), soft * grey]) + 1e-3
        embedding = self._embed(tinted(_lifted(chip, smooth=True), grey))
        return Description(np.log(views / views.sum()), np.tile(unit(embedding), (3, 1)))

    def template(self, chips: Sequence[Image]) -> Floats:
        embeddings = unit(np.array([[self._embed(view) for view in _views(_lifted(chip))] for chip in chips]))
        means = unit(embeddings.sum(axis=0))
        return unit(0.7 * means + 0.3 * means[0])


def _views(chip: Image) -> list[Image]:
    small, grey = np.asarray(cv2.GaussianBlur(chip, (0, 0), _BLUR_PX), np.uint8), _greyness(chip)
    return [tinted(chip, grey), tinted(small, grey), tinted(small, 1.0)]


def _greyness(chip: Image) -> float:
    return 1 / (1 + (colour_of(chip) / 0.06) ** 4)


def _lifted(chip: Image, smooth: bool = False) -> Image:
    """A dim face with its gain turned up and, if asked, the noise that this brings out smoothed away."""
    mean, contrast = (float(values.mean()) for values in cv2.meanStdDev(chip[30:100, 25:87]))
    if mean >= _DIM:
        return chip
    lifted = cv2.convertScaleAbs(chip, alpha=float(np.clip(min(45 / (contrast + 1), 130 / (mean + 1)), 1, 6)))
    return np.asarray(cv2.GaussianBlur(lifted, (0, 0), 1.2) if smooth else lifted, np.uint8)
