"""Rebuild every shipped model, or with `gsim` the mixture alone.

python -m tests.benchmarks.rebuild_models ../shared [gsim]
"""

import sys
from pathlib import Path

import numpy as np

from agent.gsim.mixture import SHIPPED_MIXTURE
from agent.gsim.pictures import even_contrast, log_detail
from agent.gsim.training import learn
from agent.vision.classic_simulation import filmed, relit
from agent.vision.faces import grey_face
from tests.benchmarks import rebuild_classic
from tests.benchmarks.open_faces import open_chips

GREY_SPAN_PX = 80


def training_sequences(shared):
    """Each open person, and their mirror image, in two real sequences and in one under simulated lamps and cameras."""
    rng = np.random.default_rng(0)
    people = []
    for person in open_chips(shared):
        real = [np.stack([grey_face(chip) for chip in chips]) for chips in person]
        real = real if len(real) > 1 else np.array_split(real[0], 2)
        for first, second in real, [faces[:, :, ::-1] for faces in real]:
            lit = [filmed(relit(face.astype(np.float32), GREY_SPAN_PX, rng), GREY_SPAN_PX, rng) for face in second]
            people.append([first, second, np.clip(lit, 0, 255).astype(np.uint8)])
    return people


if __name__ == "__main__":
    if sys.argv[2:] != ["gsim"]:
        rebuild_classic.rebuild(Path(sys.argv[1]))  # first, because its aligner cuts the faces below
    people = training_sequences(Path(sys.argv[1]))
    mean_face = np.mean([even_contrast(log_detail(faces)).mean(axis=0) for own in people for faces in own], axis=0)
    mixture = learn(people, mean_face / np.linalg.norm(mean_face))
    mixture.save(SHIPPED_MIXTURE)
    print("G-SIM: {} components of {} dimensions".format(*mixture.variances.shape))
