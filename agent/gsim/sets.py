"""Everything that G-SIM needs of one set of faces, computed once however often the set is compared."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from agent.arrays import Floats, Image, Indices
from agent.gsim.mixture import Mixture
from agent.gsim.pictures import appearances, log_detail, pose_signatures

NEIGHBOURS = 4
"""The paper's K."""


@dataclass(frozen=True, eq=False)
class Manifold:
    """The part of a set that needs no mixture."""

    logs: Floats
    """(faces, pixels): see `appearances`."""
    log_gram: Floats
    """(faces, faces): the inner products of `logs`."""
    signatures: Floats
    """(faces, signature pixels)."""
    signature_gram: Floats
    neighbours: Indices
    """(faces, up to K + 1): each face itself, then its nearest."""
    geodesics: Floats
    """(faces, faces), in units of the mean step to a neighbour, so that sets of any contrast compare."""


@dataclass(frozen=True, eq=False)
class PreparedSet:
    manifold: Manifold
    projections: Floats
    """`Mixture.project` of the logs."""

    def __len__(self) -> int:
        return len(self.projections)


def prepare(faces: Image, mixture: Mixture) -> PreparedSet:
    """`faces` is (n, 50, 50), with n of at least 1. Memory grows with n², and time with n³."""
    manifold = manifold_of(faces, mixture.mean_face)
    return PreparedSet(manifold, mixture.project(manifold.logs))


def manifold_of(faces: Image, mean_face: Floats) -> Manifold:
    detail = log_detail(faces)
    return link(appearances(detail, mean_face), pose_signatures(detail))


def link(logs: Floats, signatures: Floats) -> Manifold:
    """Find the faces' neighbours and the distances along the graph that they make."""
    log_gram = logs @ logs.T
    distances = np.sqrt(squared_distances(log_gram, log_gram, log_gram))
    np.fill_diagonal(distances, -1)  # first among its own duplicates
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, : NEIGHBOURS + 1].copy()
    np.fill_diagonal(distances, 0)
    step = np.take_along_axis(distances, neighbours, axis=1).sum() / max(neighbours[:, 1:].size, 1)
    lengths = geodesics((distances / (step + 1e-6)).astype(np.float32), neighbours)
    return Manifold(logs, log_gram, signatures, signatures @ signatures.T, neighbours, lengths)


def squared_distances(cross: Floats, row_gram: Floats, column_gram: Floats) -> Floats:
    """Between two sets of vectors, from their inner products with each other and among themselves."""
    return np.asarray(np.maximum(row_gram.diagonal()[:, None] + column_gram.diagonal() - 2 * cross, 0))


@njit(cache=True)
def geodesics(distances: Floats, neighbours: Indices) -> Floats:
    """Eqs. 6 and 7, by Floyd's algorithm. A minimum spanning tree's edges bridge any gaps in the neighbour graph."""
    count = len(distances)
    paths = np.full((count, count), np.inf, np.float32)
    parents = _spanning_tree(distances)
    for i in range(count):
        paths[i, parents[i]] = paths[parents[i], i] = distances[i, parents[i]]
        for j in neighbours[i]:
            paths[i, j] = paths[j, i] = distances[i, j]
    for k in range(count):
        onward = paths[k].copy()
        for i in range(count):
            row, first_leg = paths[i], paths[i, k]
            for j in range(count):
                row[j] = min(row[j], first_leg + onward[j])
    return paths


@njit(cache=True)
def _spanning_tree(distances: Floats) -> Indices:
    """Each face's parent, by Prim's algorithm from face 0."""
    count = len(distances)
    parents = np.zeros(count, np.int64)
    gaps = np.full(count, np.inf)
    outside = np.ones(count, np.bool_)
    for _ in range(count):
        joining = np.argmin(gaps)
        outside[joining], gaps[joining] = False, np.inf
        for j in range(count):
            if outside[j] and distances[joining, j] < gaps[j]:
                gaps[j], parents[j] = distances[joining, j], joining
    return parents
