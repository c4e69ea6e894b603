"""A face that the engine has described."""

from dataclasses import dataclass

from agent.vision.matcher import Description
from agent.vision.quality import Quality


@dataclass(frozen=True)
class Look:
    quality: Quality
    description: Description
