"""Which way a face is turned, and what to tell someone who stands at a camera to be enrolled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Pose = Literal["front", "left", "right", "up", "down"]
"""Left and right are the person's own."""
CLEAR_FACE_PX = 40
_TURNED_DEGREES = 15
_DARK = 0.12
_BYSTANDER_SHARE = 0.5  # of the nearest face's height
_PICTURES_A_POSE = 3
_PATIENCE_S = 3.5  # for one pose: a camera above a door may never see a chin lifted
_ASKS: dict[Pose, str] = {
    "front": "Look straight at the camera",
    "left": "Turn a little to the left",
    "right": "Turn a little to the right",
    "up": "Lift your chin a little",
    "down": "Lower your chin a little",
}


@dataclass(frozen=True)
class Face:
    height_px: float
    yaw: float
    """Degrees, positive towards the picture's right."""
    pitch: float
    """Degrees, positive downwards."""
    brightness: float

    @property
    def pose(self) -> Pose:
        if max(abs(self.yaw), abs(self.pitch)) < _TURNED_DEGREES:
            return "front"
        if abs(self.yaw) >= _TURNED_DEGREES:
            return "left" if self.yaw > 0 else "right"
        return "down" if self.pitch > 0 else "up"


class Coach:
    def __init__(self) -> None:
        self.hint: str | None = _ASKS["front"]
        """None when there is nothing left to ask for."""
        self._seen: Counter[Pose] = Counter()
        self._to_ask = list(_ASKS)
        self._asked_s: float | None = None

    @property
    def covered(self) -> list[Pose]:
        return [pose for pose in _ASKS if self._seen[pose] >= _PICTURES_A_POSE]

    def see(self, faces: Sequence[Face], time_s: float) -> bool:
        """Whether this picture is one to enrol from."""
        nearest = max(faces, key=lambda face: face.height_px, default=None)
        if nearest is None:
            self.hint = "Step in front of the camera"
        elif sum(face.height_px > _BYSTANDER_SHARE * nearest.height_px for face in faces) > 1:
            self.hint = "One person at a time, please"
        elif nearest.height_px < CLEAR_FACE_PX:
            self.hint = "Come closer"
        elif nearest.brightness < _DARK:
            self.hint = "It is too dark: switch a light on"
        else:
            self._advance(nearest.pose, time_s)
            return True
        return False

    def _advance(self, pose: Pose, time_s: float) -> None:
        self._seen[pose] += 1
        asked = self._to_ask[0]
        self._asked_s = time_s if self._asked_s is None else self._asked_s
        given_up = [asked] if time_s - self._asked_s > _PATIENCE_S else []
        self._to_ask = [each for each in self._to_ask if each not in (*self.covered, *given_up)]
        if asked not in self._to_ask:
            self._asked_s = None
        self.hint = _ASKS[self._to_ask[0]] if self._to_ask else None
