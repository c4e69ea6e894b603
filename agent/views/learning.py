"""Learn the views from sequences of faces (the paper's sections 2 and 3.2), with no step by hand."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.manifold import LocallyLinearEmbedding

from agent.arrays import Doubles, Floats, Indices
from agent.views.discriminant import principal_axes
from agent.views.subspaces import Views, distances_from

NEIGHBOURS = 12
EMBEDDING_DIMENSIONS = 3
REJECTED = -1
_FACES_BETWEEN_UPDATES = 100
_SETTLED_FACES = 1000
_MOST_EMBEDDED = 800
_OUTLIER_DEVIATIONS = 3.0


def cluster(faces: Floats, clusters: int, seed: int = 0) -> Indices:
    """Each face's cluster, from 0, by k-means on the locally linear embedding. Few faces give fewer clusters."""
    distinct, index = np.unique(faces, axis=0, return_inverse=True)
    if len(distinct) <= max(clusters, EMBEDDING_DIMENSIONS + 1):
        return np.asarray(index % clusters, np.int64)
    neighbours = min(NEIGHBOURS, len(distinct) - 1)
    lle = LocallyLinearEmbedding(n_neighbors=neighbours, n_components=EMBEDDING_DIMENSIONS, eigen_solver="dense")
    embedded = lle.fit_transform(distinct.astype(np.float64))
    # The paper picks far-apart seeds by eye; k-means++ draws them far apart.
    labels = KMeans(clusters, n_init=5, random_state=seed).fit_predict(embedded)
    return np.asarray(np.unique(labels, return_inverse=True)[1][index], np.int64)


def learn_views(sequences: Sequence[Floats], views: int, dimensions: int, seed: int = 0) -> tuple[Views, list[Indices]]:
    """The views of (faces, features) sequences, and each face's view, or `REJECTED`.

    The sequence that varies most is clustered. The others' faces then join the nearest view, which they update.
    """
    order = np.argsort([-float(faces.var(axis=0).sum()) * len(faces) for faces in sequences], kind="stable")
    labels = [np.full(len(faces), REJECTED) for faces in sequences]
    sample = np.s_[:: -(-len(sequences[order[0]]) // _MOST_EMBEDDED)]
    labels[order[0]][sample] = cluster(sequences[order[0]][sample], views, seed)
    everything = np.concatenate(sequences)
    means, bases = _subspaces(everything, np.concatenate(labels), dimensions)
    seen = fitted = 0
    for index in order:
        for start in range(0, len(sequences[index]), _FACES_BETWEEN_UPDATES):
            part = np.s_[start : start + _FACES_BETWEEN_UPDATES]
            nearest = _assign(distances_from(means, bases, sequences[index][part]))
            labels[index][part] = np.where(labels[index][part] == REJECTED, nearest, labels[index][part])
            seen += len(nearest)
            # Settled views wait until they have grown by a tenth, which keeps the time linear in the faces.
            if seen <= _SETTLED_FACES or seen >= 1.1 * fitted or seen == len(everything):
                means, bases = _subspaces(everything, np.concatenate(labels), dimensions)
                fitted = seen
    return Views(means, bases, count_transitions(labels, len(means))), labels


def count_transitions(labels: Sequence[Indices], views: int) -> Doubles:
    """Eq. 9 over every pair of successive accepted faces. One is added to each count, so that none is impossible."""
    counts = np.ones((views, views))
    for path in labels:
        accepted = (path[:-1] != REJECTED) & (path[1:] != REJECTED)
        np.add.at(counts, (path[:-1][accepted], path[1:][accepted]), 1)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _assign(squared_distances: Doubles) -> Indices:
    """The nearest view of each of one person's faces, but for those that fit far worse than the person's others."""
    nearest = np.sqrt(squared_distances.min(axis=1))
    usual = np.median(nearest)
    deviation = max(1.4826 * np.median(np.abs(nearest - usual)), 0.1 * usual)
    return np.where(nearest <= usual + _OUTLIER_DEVIATIONS * deviation, squared_distances.argmin(axis=1), REJECTED)


def _subspaces(faces: Floats, labels: Indices, dimensions: int) -> tuple[Floats, Floats]:
    means = np.zeros((labels.max() + 1, faces.shape[1]), np.float32)
    bases = np.zeros((len(means), dimensions, faces.shape[1]), np.float32)
    for view in range(len(means)):
        members = faces[labels == view]
        means[view] = members.mean(axis=0)
        axes = principal_axes(members - means[view], dimensions)[0]
        bases[view, : len(axes)] = axes
    return means, bases
