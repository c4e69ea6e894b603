"""How likely it is that two sets of faces differ in nothing but light (section 3.3)."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from agent.arrays import Doubles, Floats, Indices
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.gsim.poses import Solver, descend
from agent.gsim.relighting import relight
from agent.gsim.sets import PreparedSet, prepare
from agent.vision.faces import GREY_PX

RELIABLE_SHARE = 0.15


@dataclass(frozen=True)
class Match:
    score: float
    """The robust likelihood: the mean log-likelihood of the likeliest 15% of the query's faces, per pixel."""
    plain: float
    """The same over all of them."""
    ratio: float
    """The log of how much nearer the sets are than unrelated faces of the same contrast would be."""
    coverage: float
    """From 0 to 1: how well the gallery's poses reproduce the query's."""


def compare(query: PreparedSet, gallery: PreparedSet, mixture: Mixture, solver: Solver = descend) -> Match:
    """Both sets must have been prepared with `mixture`."""
    ours, theirs = query.manifold, gallery.manifold
    blend = relight(ours, theirs, solver)
    relit_squared, products = _blend_products(ours.logs, theirs.logs, theirs.log_gram, blend.sources, blend.weights)
    squared = ours.log_gram.diagonal() + relit_squared
    relit = blend.apply(gallery.projections)
    distances = mixture.distances(squared - 2 * products, relit - query.projections)
    likelihoods = np.logaddexp.reduce(mixture.log_peaks - distances / 2, axis=1) / ours.logs.shape[1]
    opposed = mixture.distances(squared + 2 * products, relit + query.projections)
    ratios = np.log((opposed.min(axis=1) + 1) / (distances.min(axis=1) + 1))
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
def _blend_products(
    query: Floats, gallery: Floats, gallery_gram: Floats, sources: Indices, weights: Doubles
) -> tuple[Doubles, Doubles]:
    """Each blend's inner product with itself and with its query face, without ever forming the blend."""
    squared, products = np.zeros(len(query)), np.zeros(len(query))
    for i in range(len(query)):
        for a, s in enumerate(sources[i]):
            product = np.float32(0)
            for pixel in range(query.shape[1]):
                product += query[i, pixel] * gallery[s, pixel]
            products[i] += weights[i, a] * product
            for b, t in enumerate(sources[i]):
                squared[i] += weights[i, a] * weights[i, b] * gallery_gram[s, t]
    return squared, products
