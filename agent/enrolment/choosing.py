"""Which face in each of a person's inputs is theirs. Someone else's face in the gallery would be given their name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Doubles
from agent.enrolment.subjects import CLEARLY_OTHER

DOMINANCE = 1.6
"""How many times as prominent as anyone else a subject must be to be the obvious one."""
_CLEAR_LEAD = 2.0  # in log-odds


@dataclass(frozen=True)
class Choice:
    subject: int | None
    """Among the input's own subjects. None refuses the input."""
    reason: str


def choose(prominences: Sequence[Sequence[float]], likeness: Doubles) -> list[Choice]:
    """A choice for each input, given the prominence of each of its subjects.

    `likeness` is square, over all the subjects in order and then any faces already enrolled for this person.
    """
    ends = np.cumsum([len(subjects) for subjects in prominences])
    inputs = [np.arange(end - len(subjects), end) for end, subjects in zip(ends, prominences, strict=True)]
    obvious = [_obvious(subjects) for subjects in prominences]
    enrolled = np.arange(ends[-1], len(likeness))
    alone = [faces[0] for faces in inputs if len(faces) == 1]
    leading = [faces[index] for faces, index in zip(inputs, obvious, strict=True) if index is not None]
    witnesses = enrolled if len(enrolled) else _majority(alone or leading or _in_all(inputs, likeness), likeness)
    return [_choose_one(faces, index, witnesses, likeness) for faces, index in zip(inputs, obvious, strict=True)]


def _obvious(prominences: Sequence[float]) -> int | None:
    first, *rest = np.argsort(prominences)[::-1].tolist()
    return first if not rest or prominences[first] >= DOMINANCE * prominences[rest[0]] else None


def _in_all(inputs: Sequence[NDArray[np.intp]], likeness: Doubles) -> list[int]:
    """Among group photos only: the one person who is in all of them, if there is just one."""
    first, *rest = inputs
    common = [face for face in first if rest and all(likeness[face, faces].max() > 0 for faces in rest)]
    return [*common, *(faces[likeness[common[0], faces].argmax()] for faces in rest)] if len(common) == 1 else []


def _majority(faces: Sequence[int], likeness: Doubles) -> NDArray[np.intp]:
    """The largest set of faces that look like one of them. Where sets tie it is all of those, which must agree."""
    candidates = np.array(faces, np.intp)
    alike = (likeness[np.ix_(candidates, candidates)] > 0) | np.eye(len(candidates), dtype=np.bool_)
    support = alike.sum(axis=1)
    return candidates[np.flatnonzero(alike[support == support.max(initial=0)].any(axis=0))]


def _choose_one(faces: NDArray[np.intp], obvious: int | None, witnesses: NDArray[np.intp], likeness: Doubles) -> Choice:
    others = np.setdiff1d(witnesses, faces)
    if not len(others):
        if obvious is None:
            return Choice(None, f"{len(faces)} people, and nothing tells which is meant: add a photo of them alone")
        return Choice(obvious, "" if len(faces) == 1 else f"by far the most prominent of {len(faces)} people")
    fits = np.median(likeness[np.ix_(faces, others)], axis=1)
    best, *rest = np.argsort(fits)[::-1].tolist()
    if fits[best] < CLEARLY_OTHER:
        return Choice(None, "it shows someone other than this person's other photos do")
    if not rest:
        return Choice(best, "")
    if fits[best] > 0 and fits[best] - fits[rest[0]] >= _CLEAR_LEAD:
        return Choice(best, f"the one of {len(faces)} people who matches the other photos")
    if best == obvious:
        return Choice(best, f"by far the most prominent of {len(faces)} people")
    return Choice(None, f"{len(faces)} people, and the other photos do not tell which is meant: crop it")
