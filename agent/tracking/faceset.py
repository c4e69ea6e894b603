"""A track's best and most varied faces."""

import math

import numpy as np

from agent.arrays import Image
from agent.vision.quality import Quality

_MOST_FACES = 12
_SAME_POSE_DEGREES = 8.0


class FaceSet:
    def __init__(self) -> None:
        self._faces: list[tuple[Quality, Image]] = []

    def __len__(self) -> int:
        return len(self._faces)

    @property
    def worth(self) -> float:
        return sum(quality.worth for quality, _ in self._faces)

    def add(self, quality: Quality, grey: Image) -> None:
        """When the set is full, the face that adds least goes: a poor one, or one in the pose of a better one."""
        self._faces.append((quality, grey))
        if len(self._faces) > _MOST_FACES:
            self._faces.sort(key=lambda face: -face[0].worth)
            del self._faces[min(range(1, len(self._faces)), key=self._contribution)]

    def pictures(self) -> Image:
        """(n, 50, 50)."""
        return np.array([grey for _, grey in self._faces])

    def _contribution(self, rank: int) -> float:
        quality = self._faces[rank][0]
        nearest = min(math.hypot(quality.yaw - o.yaw, quality.pitch - o.pitch) for o, _ in self._faces[:rank])
        return quality.worth * (1 + min(nearest / _SAME_POSE_DEGREES, 1))
