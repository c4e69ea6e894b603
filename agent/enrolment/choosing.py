"""Which face in each of a person's inputs is theirs. Someone else's face in the gallery would be given their name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agent.arrays import Doubles, Indices
from agent.enrolment.verdicts import DOUBT

CLEARLY_OTHER = {"neural": -1.0, "classic": -3.0}
"""Two faces whose likeness, in log-odds, is under this are taken for two people. At -1, the classic engine would
refuse a fifth of a person's own photos from different days."""
DOMINANCE = 3.0
"""How many times as prominent as anyone else a subject must be to be the obvious one. A parent is about twice
as prominent as the baby in their arms."""
_GROUP_VOTE = 0.5  # for a face that is not the obvious one of its photo
# In log-odds.
_CLEAR_LEAD = 2.0
_ODD_ONE_OUT = 12.0


@dataclass(frozen=True)
class Choice:
    subject: int | None
    """Among the input's own subjects. None refuses the input."""
    reason: str


def choose(prominences: Sequence[Sequence[float]], likeness: Doubles, other_below: float) -> list[Choice]:
    """A choice for each input, given the prominence of each of its subjects.

    `likeness` is square, over all the subjects in order and then any faces already enrolled for this person.
    """
    ends = np.cumsum([len(subjects) for subjects in prominences])
    inputs = [np.arange(end - len(subjects), end) for end, subjects in zip(ends, prominences, strict=True)]
    obvious = [_obvious(subjects) for subjects in prominences]
    enrolled = np.arange(ends[-1], len(likeness))
    witnesses = enrolled if len(enrolled) else _majority(inputs, obvious, likeness, other_below)
    if witnesses is None:
        return [Choice(None, "the photos show different people, and nothing tells which is meant")] * len(inputs)
    return [
        _choose_one(faces, index, witnesses, likeness, other_below)
        for faces, index in zip(inputs, obvious, strict=True)
    ]


def _obvious(prominences: Sequence[float]) -> int | None:
    first, *rest = np.argsort(prominences)[::-1].tolist()
    return first if not rest or prominences[first] >= DOMINANCE * prominences[rest[0]] else None


def _majority(
    inputs: Sequence[Indices], obvious: Sequence[int | None], likeness: Doubles, other_below: float
) -> Indices | None:
    """The faces of the person whom the inputs show most. None if two people tie for that."""
    alike = (likeness > 0) | np.eye(len(likeness), dtype=np.bool_)
    votes = np.zeros(len(likeness))
    shown_in = np.zeros((len(likeness), len(inputs)), np.bool_)
    for number, (faces, index) in enumerate(zip(inputs, obvious, strict=True)):
        alike[np.ix_(faces, faces)] = np.eye(len(faces), dtype=np.bool_)
        weights = np.where(np.arange(len(faces)) == index, 1.0, _GROUP_VOTE)
        votes += (alike[:, faces] * weights).max(axis=1)
        shown_in[:, number] = alike[:, faces].any(axis=1)
    if votes.max() < 1:
        return np.zeros(0, np.int64)
    first, *rivals = np.flatnonzero(votes == votes.max())
    # Standing alone in a photo does not outweigh as many photos that show only other people.
    elsewhere = np.flatnonzero(shown_in[:, ~shown_in[first]].sum(axis=1) >= shown_in[first].sum())
    for rival in (*rivals, *elsewhere):
        if not alike[first, rival] and np.median(likeness[np.ix_(alike[first], alike[rival])]) < other_below:
            return None
    return np.flatnonzero(alike[[first, *rivals]].any(axis=0))


def _choose_one(
    faces: Indices, obvious: int | None, witnesses: Indices, likeness: Doubles, other_below: float
) -> Choice:
    others = np.setdiff1d(witnesses, faces)
    if not len(others):
        if obvious is None:
            return Choice(None, f"{len(faces)} people, and nothing tells which is meant: add a photo of them alone")
        return Choice(obvious, "" if len(faces) == 1 else f"by far the most prominent of {len(faces)} people")
    fits = np.median(likeness[np.ix_(faces, others)], axis=1)
    best, *rest = np.argsort(fits)[::-1].tolist()
    # Where the others agree closely among themselves, a face that is merely doubtful is the odd one out.
    mutual = likeness[np.ix_(others, others)][np.triu_indices(len(others), 1)]
    if fits[best] < other_below or (len(mutual) and fits[best] < min(0, np.median(mutual) - _ODD_ONE_OUT)):
        return Choice(None, "it shows someone other than this person's other photos do")
    if not rest:
        return Choice(best, "" if fits[best] > 0 else DOUBT)
    if fits[best] > 0 and fits[best] - fits[rest[0]] >= _CLEAR_LEAD:
        return Choice(best, f"the one of {len(faces)} people who matches the other photos")
    if best == obvious:
        return Choice(best, f"by far the most prominent of {len(faces)} people")
    return Choice(None, f"{len(faces)} people, and the other photos do not tell which is meant: crop it")
