"""How well a face can be seen."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from agent.arrays import Doubles, Image
from agent.vision.faces import CHIP_LANDMARKS, Detection, similarity_transform

CONDITIONS = ("size", "yaw", "pitch", "sharpness", "brightness", "colour", "side_light", "detection", "worth")
_INNER_FACE = np.s_[36:104, 26:86]
_NOSE_DEPTH_PX = 22  # how far the nose's tip stands out from the plane of the eyes and mouth, in a chip


@dataclass(frozen=True)
class Quality:
    height_px: float
    yaw: float
    """Rough degrees, positive towards the picture's right. Large turns read low: a half profile is about 30."""
    pitch: float
    """Rough degrees, positive downwards."""
    sharpness: float
    """Fine detail over contrast: about 0.5 for a crisp face, 0.15 for one of 20 px."""
    brightness: float
    """From 0 to 1."""
    colour: float
    """From 0, for an infra-red picture, to about 0.3."""
    side_light: float
    """The log of how much brighter one half of the face is than the other."""
    score: float
    """The detector's."""

    @property
    def turned(self) -> bool:
        return abs(self.yaw) > 33 or abs(self.pitch) > 30

    @property
    def clear(self) -> bool:
        """Whether failing to recognise this face says something about its owner."""
        lit = self.brightness >= (0.15 if self.colour > 0.08 else 0.3) and self.side_light < 1.2
        return self.height_px >= 40 and lit and self.score >= 0.8 and not self.turned

    @cached_property
    def worth(self) -> float:
        """From 0 to 1: how good this face is beside others of the same person."""
        size = 1 / (1 + (50 / max(self.height_px, 1)) ** 3)
        pose = math.exp(-((self.yaw / 50) ** 2) - (self.pitch / 50) ** 2)
        light = min(1.0, self.brightness / 0.2)
        focus = min(1.0, self.sharpness / 0.2)
        return max(size * pose * light * focus * min(1.0, self.score / 0.9) ** 4, 1e-3)

    @property
    def weight(self) -> float:
        """Its share in a track's evidence. A few good faces say more than many poor ones, whose errors agree."""
        return self.worth**3

    def conditions(self) -> Doubles:
        """The `CONDITIONS`, as calibration takes them: each levels off where more makes no difference."""
        return np.array([
            math.log(min(self.height_px, 100)), abs(self.yaw) / 45, abs(self.pitch) / 45,
            math.log(self.sharpness + 0.02), math.log(min(self.brightness, 0.4) + 0.02), min(self.colour, 0.12),
            max(self.side_light, 0.3), self.score, self.worth,
        ])  # fmt: skip


def measure(chip: Image, face: Detection) -> Quality:
    inner = chip[_INNER_FACE]
    grey = cv2.cvtColor(inner, cv2.COLOR_BGR2GRAY)
    mean, contrast = (value.item() for value in cv2.meanStdDev(grey))
    halved = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)  # most sensor noise is finer
    detail = cv2.meanStdDev(cv2.Laplacian(halved, cv2.CV_16S))[1].item()
    left, right = (cv2.mean(half)[0] + 4 for half in (grey[:, :30], grey[:, 30:]))
    sharpness, side_light = detail / (2 * contrast + 4), abs(math.log(left / right))
    return Quality(float(face.box[3]), *_pose(face), sharpness, mean / 255, colour_of(chip), side_light, face.score)


def colour_of(chip: Image) -> float:
    blue, green, red = cv2.mean(chip[_INNER_FACE])[:3]
    return (max(blue, green, red) - min(blue, green, red)) / (max(blue, green, red) + 16)


def _pose(face: Detection) -> tuple[float, float]:
    """Yaw and pitch, from where the nose lies between the eyes and the mouth."""
    outer = [0, 1, 3, 4]
    transform = similarity_transform(face.landmarks[outer], CHIP_LANDMARKS[outer])
    across, down = transform[:, :2] @ face.landmarks[2] + transform[:, 2] - CHIP_LANDMARKS[2]
    return math.degrees(math.atan(across / _NOSE_DEPTH_PX)), math.degrees(math.atan(down / _NOSE_DEPTH_PX))
