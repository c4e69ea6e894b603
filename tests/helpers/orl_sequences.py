"""Small face sets for the tests of the papers' methods, from the ORL people whom no shipped model has seen."""

from functools import cache

import cv2
import numpy as np

from agent.demo.orl import INTACT, orl_pictures
from agent.evaluation.sequences import _detected
from agent.vision.viola import ViolaJones


@cache
def orl_faces():
    """Each person's aligned grey faces, (n, 50, 50)."""
    detector = ViolaJones()
    found = [[_detected(framed(picture), detector) for picture in orl_pictures(person)] for person in INTACT]
    return [np.stack([face[1] for face in person if face]) for person in found]


def framed(picture):
    return cv2.copyMakeBorder(picture, 24, 24, 34, 34, cv2.BORDER_REPLICATE)


def shadowed(faces, seed=0):
    """Each face with a soft-edged shadow over about half of it, from a random side."""
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, (len(faces), 1, 1))
    y, x = np.indices(faces.shape[1:]) - 24.5
    return (faces * (0.55 + 0.45 * np.tanh((x * np.cos(angles) + y * np.sin(angles)) / 3))).astype(np.uint8)


def write_people(folder, people):
    """`people` maps a folder's relative path to its pictures."""
    for name, pictures in people.items():
        (folder / name).mkdir(parents=True)
        for number, picture in enumerate(pictures, 1):
            (folder / name / f"{number}.png").write_bytes(cv2.imencode(".png", picture)[1].tobytes())
    return folder
