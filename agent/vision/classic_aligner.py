"""Register a roughly placed face by supervised descent (Xiong and De la Torre, 2013), and say whether it is one."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from agent.arrays import Floats, Image
from agent.model_files import load_arrays, save_arrays
from agent.vision.classic_features import gradient_cells
from agent.vision.faces import CHIP_LANDMARKS, similarity_transform

SHIPPED = Path(__file__).parents[1] / "assets" / "aligner.npz"
FORMAT = 1
WINDOW_PX = 48
CELLS = 12
SPANS_PX = (136, 112, 96, 96)
"""The side of the square that each step looks at, in a chip's pixels: first the whole head, then the features."""
CHIP_CENTRE = np.array([55.5, 64.0], np.float32)


@dataclass(frozen=True)
class Aligner:
    steps: Floats
    """(steps, features, 10): from what a step sees to how far the landmarks lie from their places in a chip."""
    judge: Floats
    """(features, units): the hidden layer of a small network that looks at what the last step saw."""
    verdict: Floats
    """(units + 1,): from that layer, and a constant, to the log odds of a face."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Aligner":
        return load_arrays(path, FORMAT, cls, "a face aligner", "install Doorward again")

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT, {name: array.astype(np.float16) for name, array in vars(self).items()})

    def register(self, grey: Floats, landmarks: Floats) -> tuple[Floats, float]:
        """Better landmarks, and the log odds that they are on a face, which should be about 55 pixels high."""
        landmarks, seen = self.descend(grey, landmarks)
        return landmarks, float(np.maximum(seen @ self.judge, 0) @ self.verdict[:-1] + self.verdict[-1])

    def descend(self, grey: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
        """Better landmarks, and what the last step saw."""
        for span_px, step in zip(SPANS_PX, self.steps, strict=True):
            seen, to_chip = look(grey, landmarks, span_px)
            landmarks = from_chip(seen @ step, to_chip)
        return landmarks, seen


def look(grey: Floats | Image, landmarks: Floats, span_px: float) -> tuple[Floats, Floats]:
    """The features around the landmarks, ending in a constant 1, and the transform from the picture to a chip."""
    to_chip = similarity_transform(landmarks, CHIP_LANDMARKS)
    to_window = to_chip * (WINDOW_PX / span_px)
    to_window[:, 2] += (WINDOW_PX - 1) / 2 - CHIP_CENTRE * (WINDOW_PX / span_px)
    window = cv2.warpAffine(grey, to_window, (WINDOW_PX, WINDOW_PX), borderMode=cv2.BORDER_REPLICATE)
    return np.append(gradient_cells(np.asarray(window, np.float32), CELLS), np.float32(1)), to_chip


def from_chip(offsets: Floats, to_chip: Floats) -> Floats:
    """Where landmarks that lie `offsets`, (10,), from their places in a chip are in the picture."""
    return moved(CHIP_LANDMARKS + offsets.reshape(5, 2), np.asarray(cv2.invertAffineTransform(to_chip), np.float32))


def moved(points: Floats, transform: Floats) -> Floats:
    return points @ transform[:, :2].T + transform[:, 2]
