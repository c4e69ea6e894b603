"""What calibration is told about a track and its leading candidates."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from agent.arrays import Doubles
from agent.gsim.matching import Match
from agent.identity.calibration import Calibration
from agent.identity.gallery import Gallery
from agent.identity.posterior import Posterior
from agent.identity.template import TRAITS
from agent.vision.quality import CONDITIONS

Features = dict[str, Doubles]
"""Each has one value for each candidate."""

CANDIDATES = 3
_NEIGHBOURS = 3
_DOUBTFUL_DEVIATIONS = 4.3  # a poor likeness counts against someone the more, the better the face was seen


def leading_candidates(posterior: Posterior, gallery: Gallery) -> list[str]:
    return [gallery.ids[row] for row in _largest(posterior.similarities, CANDIDATES)]


def posterior_features(
    ids: Sequence[str], posterior: Posterior, conditions: Doubles, gallery: Gallery, calibration: Calibration
) -> Features:
    """`conditions` are the weighted mean of the track's faces'."""
    similarities = posterior.similarities
    rivals = similarities[_largest(similarities, _NEIGHBOURS + 1)[1:]]
    shared = dict(zip(CONDITIONS, conditions.tolist(), strict=True))
    shared["crowding"] = _crowding(rivals, len(gallery) - 1, calibration)
    own = np.array([gallery[person].traits for person in ids]).T
    similarity = similarities[[gallery.row(person) for person in ids]]
    doubtful_below = calibration.stranger_mean + _DOUBTFUL_DEVIATIONS * calibration.stranger_deviation
    return {name: np.full(len(ids), value) for name, value in shared.items()} | {
        "similarity": similarity,
        "shortfall": shared["worth"] ** 4 * np.maximum(doubtful_below - similarity, 0),
        **dict(zip(TRAITS, own, strict=True)),
    }


def gsim_features(matches: Sequence[Match], gallery_faces: Sequence[int]) -> Features:
    """G-SIM's score counts for more where the person's set covers the visit's poses, and is large."""
    ratio, coverage = np.array([(match.ratio, match.coverage) for match in matches]).T
    size = 1 - 1 / np.sqrt(gallery_faces)
    return {"gsim": ratio, "gsim_by_coverage": ratio * coverage, "gsim_by_set": ratio * size}


def _largest(values: Doubles, count: int) -> list[int]:
    rows = np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    return [int(row) for row in rows[np.argsort(-values[rows], kind="stable")]]


def _crowding(nearest: Doubles, among: int, calibration: Calibration) -> float:
    """By how many deviations the nearest other people are nearer than chance would put them.

    Faces that share a camera, a light or a look are alike for that reason alone, and a likeness then proves less.
    """
    deviations = (nearest - calibration.stranger_mean) / calibration.stranger_deviation
    return float(np.clip(deviations - _expected_leaders(among), 0, 4).sum() / _NEIGHBOURS)


@lru_cache(maxsize=8)
def _expected_leaders(among: int) -> Doubles:
    """The largest few of `among` standard normal values, by Blom's approximation."""
    ranks = np.arange(1, min(among, _NEIGHBOURS) + 1)
    return np.maximum(-ndtri((ranks - 0.375) / (among + 0.25)), 0.5)
