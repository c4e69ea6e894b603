"""How likely it is that two sets of faces differ in nothing but light (section 3.3)."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from agent.arrays import Doubles, Floats, Indices
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.gsim.pictures import PIXELS
from agent.gsim.poses import Solver, descend
from agent.gsim.relighting import relight
from agent.gsim.sets import PreparedSet, prepare
from agent.vision.faces import GREY_PX

RELIABLE_SHARE = 0.15
_UNSEEN_NOISE = 0.05 * PIXELS
"""Keeps the ratio of identical pictures finite, and near that of other good matches."""


@dataclass(frozen=True)
class Match:
    score: float
    """The robust likelihood: the mean log-likelihood of the likeliest 15% of the query's faces, per pixel."""
    plain: float
    """The same over all of them."""
    ratio: float
    """The log of how much nearer the sets are than unrelated faces would be. The daemon calibrates this one."""
    coverage: float
    """From 0 to 1: how well the gallery's poses reproduce the query's."""


def compare(query: PreparedSet, gallery: PreparedSet, mixture: Mixture, solver: Solver = descend) -> Match:
    """Both sets must have been prepared with `mixture`."""
    ours, theirs = query.manifold, gallery.manifold
    blend = relight(ours, theirs, solver)
    cosines = _cosines(ours.logs, theirs.logs, blend.sources, blend.weights)
    relit = blend.apply(gallery.projections)
    # Taking both lengths as one counts what a featureless face lacks as noise, so that it resembles nobody.
    distances = mixture.distances(2 - 2 * cosines, relit - query.projections)
    likelihoods = np.logaddexp.reduce(mixture.log_peaks - distances / 2, axis=1) / PIXELS
    # For unrelated people, the sum of two faces is distributed like their difference.
    opposed = mixture.distances(2 + 2 * cosines, relit + query.projections)
    ratios = mixture.trust * np.log((opposed.min(axis=1) + _UNSEEN_NOISE) / (distances.min(axis=1) + _UNSEEN_NOISE))
    coverage = float(np.exp(-blend.pose_errors_px).mean())
    return Match(robust_mean(likelihoods), float(likelihoods.mean()), robust_mean(ratios), coverage)


def robust_mean(values: Doubles) -> float:
    """Section 3.3.1: faces in poses that the gallery lacks do not count."""
    return float(np.sort(values)[-math.ceil(RELIABLE_SHARE * len(values)) :].mean())


def warm_up(mixture: Mixture | None = None) -> None:
    """Compile the kernels, or load them from numba's cache."""
    mixture = mixture or Mixture.load(SHIPPED_MIXTURE)
    faces = prepare(np.zeros((3, GREY_PX, GREY_PX), np.uint8), mixture)
    compare(faces, faces, mixture)


@njit(cache=True, fastmath={"reassoc", "contract"})
def _cosines(query: Floats, gallery: Floats, sources: Indices, weights: Doubles) -> Doubles:
    """Each query face's inner product with its blend, without ever forming the blend."""
    cosines = np.zeros(len(query))
    for i in range(len(query)):
        for k, source in enumerate(sources[i]):
            product = np.float32(0)
            for pixel in range(query.shape[1]):
                product += query[i, pixel] * gallery[source, pixel]
            cosines[i] += weights[i, k] * product
    return cosines
