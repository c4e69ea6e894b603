"""The people whom one photo shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from agent.arrays import Image
from agent.vision.faces import Detection, Detector, cut_chip
from agent.vision.portraits import cut_portrait, open_portrait
from agent.vision.quality import Quality, measure
from streams.errors import UserError

SMALLEST_FACE_PX = 28
MOST_FACES = 50
_LEAST_SCORE = 0.6
_MOST_BELOW_BEST = 0.18  # beside a plain face, something as doubtful as this is a hand or a fold of cloth
_SMALLEST_SHARE = 1 / 36
"""Of a picture's longer side. Anyone smaller is scenery, unless nobody is larger."""
_SURELY_UPRIGHT = 0.92
_TURNED_LEAD = 0.01
_TURNED_SCORE = 0.85
_POOR_WORTH = 0.1
_INCIDENTAL = 0.25


@dataclass(frozen=True)
class Shot:
    portrait: bytes
    chip: Image
    quality: Quality
    time_s: float = 0.0


@dataclass(frozen=True)
class Subject:
    """One person in one photo or clip."""

    shots: Sequence[Shot]
    prominence: float
    """How much the photo or clip is of them. It compares only with that of the others in it."""

    @property
    def best(self) -> Shot:
        return max(self.shots, key=lambda shot: shot.quality.worth)


def subjects_in_photo(detector: Detector, image: Image) -> list[Subject]:
    faces = find_faces(detector, image)
    if not faces:
        # Detectors need to see round a face, which a tight crop does not let them.
        margin = min(image.shape[:2]) // 3
        image = np.asarray(cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE), np.uint8)
        faces = find_faces(detector, image, closer=4)
    check_upright(detector, image, best_score(faces))
    shots = [take_shot(detector, image, face) for face in faces]
    return [Subject([shot], _prominence(face, shot, image)) for face, shot in zip(faces, shots, strict=True)]


def find_faces(detector: Detector, image: Image, closer: float = 1) -> list[Detection]:
    smallest_px = max(0.8 * SMALLEST_FACE_PX, _SMALLEST_SHARE * max(image.shape) / closer)
    found = detector.search(image, smallest_px)
    faces = [face for face in found if face.score >= max(_LEAST_SCORE, best_score(found) - _MOST_BELOW_BEST)]
    if len(faces) > MOST_FACES:
        raise UserError(f"a crowd of more than {MOST_FACES} people: crop it")
    return faces


def take_shot(detector: Detector, image: Image, face: Detection, time_s: float = 0.0) -> Shot:
    portrait = cut_portrait(image, face)
    chip, found = open_portrait(portrait, detector)  # judged as the gallery will see it
    if not found.score:
        chip, found = cut_chip(image, face.landmarks), face
    return Shot(portrait, chip, replace(measure(chip, found), height_px=float(face.box[3])), time_s)


def best_score(faces: Sequence[Detection]) -> float:
    return max((face.score for face in faces), default=0.0)


def check_upright(detector: Detector, image: Image, score: float) -> None:
    """`score` is its best face's. Detectors find faces that are upside down, which all look alike to a matcher."""
    if score < _SURELY_UPRIGHT:
        turned = max(best_score(find_faces(detector, np.rot90(image, turns).copy())) for turns in (1, 2, 3))
        if turned > max(score + _TURNED_LEAD, _TURNED_SCORE):
            raise UserError("the picture is on its side or upside down: turn it upright")


def _prominence(face: Detection, shot: Shot, image: Image) -> float:
    """A face's height. It counts for little if nobody would offer this photo of it: cut off, or hard to make out."""
    room_px = min(*face.box[:2], *(image.shape[1::-1] - face.box[:2] - face.box[2:]))
    is_incidental = room_px < 0.03 * face.box[3] or shot.quality.worth < _POOR_WORTH
    return float(face.box[3]) * (_INCIDENTAL if is_incidental else 1)
