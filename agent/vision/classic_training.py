"""Learn the `classic` matcher from aligned faces.

A few dozen people span far fewer directions than a face has, so each is reshaped into many simulated people, who
are then turned, misplaced, relit and filmed.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from agent.arrays import Floats, Image, Indices
from agent.views.discriminant import class_means, null_space_discriminant, principal_axes, shrinkage
from agent.views.learning import learn_views
from agent.vision import classic_simulation as simulation
from agent.vision.classic import ClassicModel, Discriminant
from agent.vision.classic_features import WORKING_PX, pose, texture, working_face
from agent.vision.faces import CHIP_PX
from streams.errors import UserError

People = Sequence[Sequence[Sequence[Image]]]
"""Each person's sequences of chips, in time order."""

VIEWS = 3
VIEW_DIMENSIONS = 4
DIMENSIONS = 384
NUISANCE_AXES = 32
RIDGE = 0.5
VIEW_RIDGE = 4.0
FEWEST_FACES = 20
_FACES_EACH = 8


def train(people: People, seed: int = 0, shared: Discriminant | None = None, simulated: int = 400) -> ClassicModel:
    """The views, their transitions and what varies within a person in each.

    The shared discriminant is the shipped one unless given. It says what an average face is and how people differ,
    and one learnt from a household would make all strangers look alike.
    """
    sequences = [chips for person in people for chips in person if len(chips)]
    if (count := sum(map(len, sequences))) < FEWEST_FACES:
        raise UserError(f"learning the views needs at least {FEWEST_FACES} faces, and there are {count}")
    shared = shared or ClassicModel.load().shared
    poses = [np.array([pose(working_face(chip)) for chip in chips]) for chips in sequences]
    views, _ = learn_views(poses, VIEWS, VIEW_DIMENSIONS, seed)
    faces, labels = _cohort(people, simulated, np.random.default_rng([seed, 1]))
    view_of = views.log_probabilities(np.array([pose(face) for face in faces])).argmax(axis=1)
    _, within = class_means(shared.project(np.array([texture(face) for face in faces])), labels)
    offsets, nuisance = zip(*(_variation(within[view_of == view]) for view in range(len(views.means))), strict=True)
    return ClassicModel(views, shared, np.array(offsets), np.array(nuisance))


def train_discriminant(people: People, seed: int = 0, simulated: int = 3000) -> Discriminant:
    faces, labels = _cohort(people, simulated, np.random.default_rng([seed, 0]))
    textures = np.array([texture(face) for face in faces])
    axes = null_space_discriminant(textures, labels, RIDGE, DIMENSIONS)
    # Steps of a third of a deviation cost no accuracy, and compress to four bits each.
    return Discriminant(textures.mean(axis=0), np.rint(axes * (3 / axes.std())).clip(-127, 127))


def _variation(within: Floats) -> tuple[Floats, Floats]:
    """One view's offset and nuisance axes, from its faces' differences from their people's means."""
    nuisance = np.zeros((NUISANCE_AXES, within.shape[1]), np.float32)
    if len(within) < 2 * NUISANCE_AXES:
        return np.zeros(within.shape[1], np.float32), nuisance
    axes, variances = principal_axes(within - within.mean(axis=0), NUISANCE_AXES)
    ridge = VIEW_RIDGE * float(within.var(axis=0).mean())
    nuisance[: len(axes)] = axes * np.sqrt(shrinkage(variances, ridge))[:, None]
    return within.mean(axis=0), nuisance


def _cohort(people: People, simulated: int, rng: Generator) -> tuple[list[Floats], Indices]:
    """The faces of `simulated` people, and whose each one is."""
    real = [chips for person in people if (chips := [chip for sequence in person for chip in sequence])]
    faces = [face for index in range(simulated) for face in _look_alike(real[index % len(real)], rng)]
    return faces, np.arange(len(faces)) // _FACES_EACH


def _look_alike(chips: Sequence[Image], rng: Generator) -> Iterator[Floats]:
    shape = simulation.reshaping(WORKING_PX, CHIP_PX, 2, rng)
    for index in np.resize(rng.permutation(len(chips)), _FACES_EACH).tolist():
        face = working_face(chips[index])
        face = np.fliplr(face).copy() if rng.uniform() < 0.5 else face
        face = _nudged(simulation.flowed(face, shape + simulation.turning(WORKING_PX, CHIP_PX, 6, rng)), rng)
        face = simulation.relit(face, CHIP_PX, rng) if rng.uniform() < 0.7 else face
        yield simulation.filmed(face, CHIP_PX, rng) if rng.uniform() < 0.7 else face


def _nudged(face: Floats, rng: Generator) -> Floats:
    """As the aligner might have left it."""
    transform = cv2.getRotationMatrix2D((WORKING_PX / 2, WORKING_PX * 0.6), rng.normal(0, 1.5), rng.normal(1, 0.025))
    transform[:, 2] = transform[:, 2] + rng.normal(0, 0.5, 2)
    return np.asarray(cv2.warpAffine(face, transform, face.shape, borderMode=cv2.BORDER_REPLICATE), np.float32)
