"""A face that the engine has described."""

from dataclasses import dataclass

import numpy as np

from agent.arrays import Doubles
from agent.vision.matcher import Description
from agent.vision.quality import Quality


@dataclass(frozen=True)
class Look:
    quality: Quality
    description: Description

    def conditions(self) -> Doubles:
        """How the face was seen, then the matcher's cues."""
        return np.concatenate([self.quality.conditions(), self.description.cues])
