"""Rebuild the classic engine's shipped arrays: python -m tests.benchmarks.rebuild_classic ../shared"""

import sys
from pathlib import Path

import cv2

from agent.vision import classic, classic_aligner
from agent.vision.classic_aligner_training import Example, train_aligner
from agent.vision.classic_training import train, train_discriminant
from tests.benchmarks.open_faces import open_chips, open_labelled


def example(picture, face):
    return Example.cut(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), face.landmarks)


def rebuild(shared):
    people = [[example(*pair) for sequence in person for pair in sequence] for person in open_labelled(shared)]
    # ORL has ten pictures a person and Pointing'04 seventy, and it is people that are scarce.
    examples = [each for person in people for each in person * max(30 // len(person), 1)]
    train_aligner(examples).save(classic_aligner.SHIPPED)
    chips = open_chips(shared)
    train(chips, shared=train_discriminant(chips), simulated=1000).save(classic.SHIPPED)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
