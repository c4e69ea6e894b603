"""The people whom a clip or a live camera shows, each with their best and most varied faces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from agent.arrays import Image
from agent.enrolment.subjects import Shot, Subject, best_score, check_upright, find_faces, take_shot
from agent.identity.engine import Engine
from agent.vision.faces import Detection, Detector, grey_face, separation
from agent.vision.portraits import MAX_PORTRAITS

_INTERVAL_S = 0.06
_LONGEST_GAP_S = 0.5
_MOST_AT_ONCE = 6
_MOST_TRAILS = 12
_LEAST_SHARE = 0.1
"""Of the most prominent trail. Anyone who is seen less than that is a bystander, whoever they are."""
_EDGE_DISCOUNT = 0.5
_LEAST_WORTH_SHARE = 0.4
_SAME_PICTURE = 2.0  # grey levels, root mean square


@dataclass
class _Trail:
    """One face followed through successive pictures. However long it gets, its shots are few and evenly spread."""

    face: Detection
    last_s: float
    prominence: float = 0.0
    shots: list[Shot] = field(default_factory=list)
    _stride: int = 1
    _seen: int = 0

    def extend(self, detector: Detector, image: Image, face: Detection, time_s: float) -> None:
        self.face, self.last_s = face, time_s
        self.prominence += _prominence(face, image)
        if self._seen % self._stride == 0:
            self.shots.append(take_shot(detector, image, face, time_s))
        self._seen += 1
        if len(self.shots) == 4 * MAX_PORTRAITS:
            pairs = zip(self.shots[::2], self.shots[1::2], strict=True)
            self.shots = [max(pair, key=lambda shot: shot.quality.worth) for pair in pairs]
            self._stride *= 2


def _prominence(face: Detection, image: Image) -> float:
    """A face's height, which counts for less at the edge of the picture, where passers-by are caught."""
    size = np.array(image.shape[1::-1])
    off_centre = float(np.abs(2 * (face.box[:2] + face.box[2:] / 2) / size - 1).max())
    return float(face.box[3]) * (1 - _EDGE_DISCOUNT * min(off_centre, 1))


def subjects_in_footage(engine: Engine, pictures: Iterable[tuple[float, Image]]) -> list[Subject]:
    trails = _follow(engine.detector, pictures)
    least = _LEAST_SHARE * max((trail.prominence for trail in trails), default=0)
    parts = [Subject(_varied(trail.shots), trail.prominence) for trail in trails if trail.prominence >= least]
    return _regroup(engine, parts) if parts else []


def _follow(detector: Detector, pictures: Iterable[tuple[float, Image]]) -> list[_Trail]:
    trails: list[_Trail] = []
    previous_s = -np.inf
    top_score, clearest = 0.0, None
    for time_s, image in pictures:
        if time_s - previous_s < _INTERVAL_S:
            continue
        recent_s, previous_s = min(previous_s, time_s - _LONGEST_GAP_S), time_s
        faces = find_faces(detector, image)
        if best_score(faces) > top_score:
            top_score, clearest = best_score(faces), image
        for face in sorted(faces, key=lambda face: -_prominence(face, image))[:_MOST_AT_ONCE]:
            near = [t for t in trails if recent_s <= t.last_s < time_s and separation(t.face.box, face.box) < 0.6]
            trail = min(near, key=lambda trail: separation(trail.face.box, face.box), default=None)
            if trail is None:
                trails.append(trail := _Trail(face, time_s))
            trail.extend(detector, image, face, time_s)
        trails.sort(key=lambda trail: -trail.prominence)
        trails = [trail for rank, trail in enumerate(trails) if rank < _MOST_TRAILS or trail.last_s >= recent_s]
    if clearest is not None:
        check_upright(detector, clearest, top_score)
    return trails


def _regroup(engine: Engine, trails: Sequence[Subject]) -> list[Subject]:
    """Sort shots by who they show. A trail can slip to a neighbour or across a cut; a person can leave several."""
    shots = [shot for trail in trails for shot in trail.shots]
    trail_of = np.repeat(np.arange(len(trails)), [len(trail.shots) for trail in trails])
    weights = np.array([trail.prominence / len(trail.shots) for trail in trails])[trail_of]
    times_s = np.array([shot.time_s for shot in shots])
    likeness = engine.likenesses([shot.chip for shot in shots])
    np.fill_diagonal(likeness, likeness.max())

    subjects = []
    free = np.ones(len(shots), np.bool_)
    while free.any():
        typical = np.flatnonzero(free)[np.argmax((likeness[np.ix_(free, free)] > 0) @ weights[free])]
        core = free & (trail_of == trail_of[typical]) & (likeness[typical] > 0)
        core[typical] = True
        to_core = np.median(likeness[core], axis=0)
        members = core | (free & (trail_of == trail_of[typical]) & (to_core > 0))
        for trail in np.unique(trail_of[free & ~members]):
            # Most of another trail must look like them, and nobody is in two places at once.
            others = free & ~members & (trail_of == trail)
            if np.median(to_core[others]) > 0 and not np.isin(times_s[others], times_s[members]).any():
                members |= others & (to_core > 0)
        chosen = _varied([shots[index] for index in np.flatnonzero(members)])
        subjects.append(Subject(chosen, float(weights[members].sum())))
        free &= ~members
    return subjects


def _varied(shots: Sequence[Shot]) -> list[Shot]:
    """In time order, the best shot, and then each time the one that is worth most and least like those so far."""
    worths = np.array([shot.quality.worth for shot in shots]) + 1e-6
    worths[worths < _LEAST_WORTH_SHARE * worths.max()] = 0
    faces = np.array([grey_face(shot.chip).ravel() for shot in shots], np.float32)
    novelty = np.full(len(shots), 255.0)
    chosen: list[Shot] = []
    while len(chosen) < MAX_PORTRAITS and (merit := worths * novelty * (novelty > _SAME_PICTURE)).any():
        index = int(merit.argmax())
        chosen.append(shots[index])
        novelty = np.minimum(novelty, np.sqrt(np.mean((faces - faces[index]) ** 2, axis=1)))
    return sorted(chosen, key=lambda shot: shot.time_s)
