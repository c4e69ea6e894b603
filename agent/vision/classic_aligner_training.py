"""Learn the aligner from photographs with known landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.neural_network import MLPClassifier

from agent.arrays import Floats, Image
from agent.vision import classic_simulation as simulation
from agent.vision.classic_aligner import CHIP_CENTRE, SPANS_PX, Aligner, from_chip, look, moved
from agent.vision.faces import CHIP_LANDMARKS, CHIP_PX, similarity_transform

SPAN_PX = 192
SIZE_PX = 96
RIDGE = 0.003
_SCALE = SIZE_PX / SPAN_PX
_PLACES = (CHIP_LANDMARKS + (SPAN_PX - CHIP_PX) / 2) * _SCALE
_HEAD = cv2.blur(cv2.ellipse(np.zeros((SIZE_PX, SIZE_PX), np.float32), (48, 48), (27, 35), 0, 0, 360, 1, -1), (3, 3))


@dataclass(frozen=True)
class Example:
    """An aligned head with its surroundings, `SIZE_PX` square."""

    grey: Floats
    landmarks: Floats

    @classmethod
    def cut(cls, grey: Image, landmarks: Floats) -> "Example":
        transform = similarity_transform(landmarks, _PLACES)
        smooth = cv2.GaussianBlur(grey, (0, 0), 0.35 / float(np.hypot(*transform[0, :2])))
        head = cv2.warpAffine(smooth, transform, (SIZE_PX, SIZE_PX), borderMode=cv2.BORDER_REPLICATE)
        return cls(head.astype(np.float32), moved(landmarks, transform))


def train_aligner(examples: Sequence[Example], samples: int = 30_000, seed: int = 0) -> Aligner:
    """Each step is a ridge regression that mends what the steps before it leave."""
    rng = np.random.default_rng(seed)
    faces = [_varied(examples[index % len(examples)], rng) for index in range(samples)]
    guesses = [_misplaced(_PLACES, 1, rng) for _ in faces]
    steps = []
    for span_px in SPANS_PX:
        looks = [look(face.grey, guess, span_px) for face, guess in zip(faces, guesses, strict=True)]
        errors = [moved(face.landmarks, to) - CHIP_LANDMARKS for face, (_, to) in zip(faces, looks, strict=True)]
        steps.append(_ridge(np.array([seen for seen, _ in looks]), np.reshape(errors, (samples, 10))))
        # A new face is placed less well than one that the step has learnt from.
        guesses = [_misplaced(from_chip(seen @ steps[-1], to), 0.2, rng) for seen, to in looks]
    others = [_non_face(examples[index % len(examples)], rng) for index in range(samples)]
    return _with_judge(np.array(steps), [face.grey for face in faces], others, rng)


def _ridge(features: Floats, targets: Floats) -> Floats:
    mean, mean_target = features.mean(axis=0), targets.mean(axis=0)
    centred = features - mean
    scatter = centred.T @ centred / len(features) + RIDGE * np.eye(len(mean))
    weights = np.linalg.solve(scatter, centred.T @ targets / len(features))
    weights[-1] = mean_target - mean @ weights
    return weights.astype(np.float32)


def _with_judge(steps: Floats, faces: list[Floats], others: list[Floats], rng: Generator) -> Aligner:
    """The steps make anything look as like a face as they can, so the judge learns from where they end."""
    unjudged = Aligner(steps, np.zeros((steps.shape[1], 0), np.float32), np.zeros(1, np.float32))
    seen = np.array([unjudged.descend(grey, _misplaced(_PLACES, 0.7, rng))[1] for grey in faces + others])
    mean, gain = seen.mean(axis=0), 4
    network = MLPClassifier((32,), alpha=0.1, max_iter=30, tol=0.003, n_iter_no_change=2, random_state=0)
    network.fit((seen - mean) * gain, np.arange(len(seen)) < len(faces))
    judge = network.coefs_[0] * gain
    judge[-1] = 0
    judge[-1] = network.intercepts_[0] - mean @ judge
    return Aligner(steps, judge, np.append(network.coefs_[1], network.intercepts_[1]))


def _misplaced(landmarks: Floats, amount: float, rng: Generator) -> Floats:
    """Landmarks that are shifted, turned and scaled: at an `amount` of 1, about as a cascade's box would be."""
    x, y, roll, zoom = rng.normal(0, amount, 4) * (8 * _SCALE, 6 * _SCALE, 10, 0.11)
    transform = cv2.getRotationMatrix2D(landmarks.mean(axis=0).tolist(), roll, np.exp(zoom))
    return moved(landmarks + np.array([x, y], np.float32), transform.astype(np.float32))


def _varied(example: Example, rng: Generator) -> Example:
    """As if of somebody else, somewhere else."""
    grey, landmarks = example.grey, example.landmarks
    if rng.uniform() < 0.5:
        grey, landmarks = grey[:, ::-1], landmarks[[1, 0, 2, 4, 3]] * (-1, 1) + (SIZE_PX - 1, 0)
    if rng.uniform() < 0.7:
        grey = _HEAD * grey + (1 - _HEAD) * simulation.clutter(SIZE_PX, rng)
    flow = simulation.reshaping(SIZE_PX, SPAN_PX, 2, rng) + simulation.turning(SIZE_PX, SPAN_PX, 10, rng)
    found = landmarks
    for _ in range(3):  # the flow says where a pixel came from, and the landmarks need the reverse
        columns, rows = np.rint(found).astype(int).T
        found = landmarks - flow[rows, columns]
    return Example(_photographed(simulation.flowed(grey, flow), rng), found.astype(np.float32))


def _non_face(example: Example, rng: Generator) -> Floats:
    """Clutter, or real skin, hair and eyes in the wrong places."""
    if rng.uniform() < 0.5:
        return _photographed(simulation.clutter(SIZE_PX, rng), rng)
    centre, roll, zoom = CHIP_CENTRE * rng.uniform(0.3, 1.3, 2), rng.uniform(70, 290), 2 ** rng.uniform(-1, 1.5)
    if rng.uniform() < 0.3:
        roll, zoom = rng.normal(0, 15), rng.uniform(2, 4)
    transform = cv2.getRotationMatrix2D(centre.tolist(), roll, zoom)
    part = cv2.warpAffine(example.grey, transform, (SIZE_PX, SIZE_PX), borderMode=cv2.BORDER_REFLECT)
    return _photographed(np.asarray(part, np.float32), rng)


def _photographed(grey: Floats, rng: Generator) -> Floats:
    return simulation.filmed(simulation.relit(grey, SPAN_PX, rng), SPAN_PX, rng)
