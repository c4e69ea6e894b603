"""Which face in this frame continues which track."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from agent.arrays import Doubles, Floats
from agent.tracking.track import Track

_REACH = 1.2  # face heights, for a track in view
_REACH_WHEN_LOST = 3.0
_SURE_WITHIN = 0.5
_RIVAL_WITHIN = 0.5
_NEVER = 1e6

Resemblance = Callable[[int, int], float]
"""For a track's and a face's index: below 0 they are different people, and 1 is a good likeness. It is costly."""


def associate(
    tracks: Sequence[Track], boxes: Sequence[Floats], time_s: float, resemblance: Resemblance
) -> dict[int, int]:
    """Map tracks' indices to faces'. Position decides where it is plain; appearance at crossings and after gaps."""
    pairs: dict[int, int] = {}
    for lost in (False, True):
        rows = [index for index, track in enumerate(tracks) if track.lost == lost]
        columns = [index for index in range(len(boxes)) if index not in pairs.values()]
        if not rows or not columns:
            continue
        distances = np.array([[tracks[row].distance(boxes[column], time_s) for column in columns] for row in rows])
        costs = np.where(distances > (_REACH_WHEN_LOST if lost else _REACH), _NEVER, distances)
        for i, j in np.argwhere(costs < _NEVER).tolist():
            if lost or _doubtful(distances, i, j):
                likeness = resemblance(rows[i], columns[j])
                costs[i, j] = _NEVER if likeness < 0 else distances[i, j] + 2 * (1 - min(likeness, 1))
        for i, j in np.transpose(linear_sum_assignment(costs)).tolist():
            if costs[i, j] < _NEVER:
                pairs[rows[i]] = columns[j]
    return pairs


def _doubtful(distances: Doubles, i: int, j: int) -> bool:
    """Whether a pair is the best of its face or its track, or nearly, and yet not plainly right."""
    row, column, distance = distances[i], distances[:, j], distances[i, j]
    if row.min() < distance - _RIVAL_WITHIN and column.min() < distance - _RIVAL_WITHIN:
        return False  # both have plainly better partners, as with two people side by side
    near = distance + _RIVAL_WITHIN
    return bool(distance > _SURE_WITHIN or (row < near).sum() > 1 or (column < near).sum() > 1)
