"""What calibration is told about a track and its leading candidates."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from agent.arrays import Doubles, Floats
from agent.gsim.matching import Match
from agent.identity.calibration import Calibration
from agent.identity.gallery import Gallery
from agent.identity.posterior import Posterior
from agent.vision.quality import CONDITIONS

Features = dict[str, Doubles]
"""Each has one value for each candidate."""

CANDIDATES = 3
_NEIGHBOURS = 3


def leading_candidates(posterior: Posterior, gallery: Gallery) -> list[str]:
    return [gallery.ids[row] for row in _largest(posterior.similarities, CANDIDATES)]


def posterior_features(
    ids: Sequence[str], posterior: Posterior, circumstances: Doubles, gallery: Gallery, calibration: Calibration
) -> Features:
    similarities, vectors, views = posterior.similarities, posterior.vectors, posterior.views
    leading, rows = similarities[[gallery.row(person) for person in ids]], _largest(similarities, _NEIGHBOURS + 1)
    templates = [gallery[person] for person in ids]
    names = (*CONDITIONS, *(f"cue{number}" for number in range(len(circumstances) - len(CONDITIONS))))
    shared = dict(zip(names, circumstances.tolist(), strict=True)) | {
        "looks": 1 / math.sqrt(posterior.faces),
        "few_people": 1 / math.sqrt(len(gallery)),
        "agreement": posterior.agreement,
        "probe_crowding": _crowding(similarities[rows[1:]], len(gallery) - 1, calibration),
    }
    enrolled = np.array([template.conditions for template in templates])
    view = int(views.argmax())
    neighbours = [gallery.similarities_in(view, template.views[view]) for template in templates]
    return {name: np.full(len(ids), value) for name, value in shared.items()} | {
        **{f"enrolled_{name}": values for name, values in zip(names, enrolled.T, strict=True)},
        "similarity": leading,
        "closest_portrait": np.array([each.portrait_similarities(vectors).max() for each in templates]) - leading,
        "portraits": np.array([1 / math.sqrt(len(each.portrait_numbers)) for each in templates]),
        "portrait_agreement": np.array([each.portrait_similarities(each.views).mean() for each in templates]),
        "template_crowding": np.array(
            [_crowding(each[_largest(each, _NEIGHBOURS + 1)[1:]], len(gallery) - 1, calibration) for each in neighbours]
        ),
    }


def gsim_features(matches: Sequence[Match], gallery_faces: Sequence[int]) -> Features:
    """G-SIM's score counts for more where the person's set covers the visit's poses, and is large."""
    ratio, coverage = np.array([(match.ratio, match.coverage) for match in matches]).T
    return {
        "gsim": ratio,
        "gsim_coverage": coverage,
        "gsim_by_coverage": ratio * coverage,
        "gsim_by_set": ratio * (1 - 1 / np.sqrt(gallery_faces)),
    }


def _largest(values: Doubles | Floats, count: int) -> list[int]:
    rows = np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    return [int(row) for row in rows[np.argsort(-values[rows], kind="stable")]]


def _crowding(nearest: Doubles | Floats, among: int, calibration: Calibration) -> float:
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
