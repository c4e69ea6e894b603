"""A face in one frame. Each costly thing about it is worked out when first asked for."""

from functools import cached_property

from agent.arrays import Image
from agent.vision.faces import Detection, cut_chip
from agent.vision.matcher import Description, Matcher
from agent.vision.quality import Quality, measure
from streams.frames import Patch


class Sighting:
    def __init__(self, face: Detection, patch: Patch, matcher: Matcher) -> None:
        """`face` is in the whole picture's pixels."""
        self.face, self._patch, self._matcher = face, patch, matcher

    @cached_property
    def chip(self) -> Image:
        return cut_chip(self._patch.pixels, self.face.landmarks - self._patch.box[:2])

    @cached_property
    def quality(self) -> Quality:
        return measure(self.chip, self.face)

    @cached_property
    def description(self) -> Description:
        return self._matcher.describe(self.chip, float(self.face.box[3]))

    @property
    def described(self) -> bool:
        return "description" in vars(self)
