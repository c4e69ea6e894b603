"""What an engine derives from one person's portraits."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Floats, Image, Indices
from agent.vision.faces import Detection, grey_face
from agent.vision.matcher import Matcher

TRAITS = ("few_portraits", "portrait_agreement", "distinctness")
_MOST_GSIM_FACES = 48


@dataclass(frozen=True, eq=False)
class Template:
    views: Floats
    """(views, dimensions): the person in each of the matcher's views."""
    faces: Image
    """(n, 50, 50): their set for G-SIM."""
    portrait_numbers: Indices
    """Which of the person's portraits were used."""
    portrait_views: Indices
    """The likeliest view of each of those,"""
    portrait_vectors: NDArray[np.float16]
    """and its vector in that view."""
    distinctness: Floats
    """Each of those portraits'."""

    @classmethod
    def of(cls, matcher: Matcher, faces: Sequence[tuple[Image, Detection]]) -> "Template":
        """From each portrait's aligned face and its detection."""
        # A face that the detector could not find is badly aligned, and is used only when there is no other.
        numbers = [number for number, (_, face) in enumerate(faces) if face.score > 0] or list(range(len(faces)))
        chips = [faces[number][0] for number in numbers]
        descriptions = [matcher.describe(faces[number][0], float(faces[number][1].box[3])) for number in numbers]
        views = np.array([description.log_views.argmax() for description in descriptions])
        spread = np.linspace(0, len(chips) - 1, min(len(chips), _MOST_GSIM_FACES)).round().astype(int)
        return cls(
            matcher.template(chips),
            np.array([grey_face(chips[index]) for index in spread]),
            np.array(numbers),
            views,
            np.array([each.vectors[view] for each, view in zip(descriptions, views, strict=True)], np.float16),
            np.array([each.distinctness for each in descriptions], np.float32),
        )

    @cached_property
    def traits(self) -> tuple[float, float, float]:
        """The `TRAITS`: what calibration is told about this enrolment."""
        agreement = float(self.portrait_similarities(self.views).mean())
        return len(self.portrait_numbers) ** -0.5, agreement, float(self.distinctness.mean())

    def portrait_similarities(self, vectors: Floats) -> Floats:
        """Each portrait's cosine with the (views, dimensions) unit vectors of a face."""
        return np.asarray((vectors[self.portrait_views] * self.portrait_vectors).sum(axis=1))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        for field in fields(self):
            np.save(buffer, getattr(self, field.name), allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Template":
        buffer = io.BytesIO(data)
        return cls(*(np.load(buffer, allow_pickle=False) for _ in fields(cls)))
