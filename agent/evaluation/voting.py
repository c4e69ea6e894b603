"""The Bayesian paper's baselines: each face votes for the person with the nearest exemplar (Hadid and Pietikäinen)."""

from collections.abc import Callable, Sequence

import numpy as np

from agent.arrays import Doubles, Floats, Image, Indices
from agent.views.bayes import RIDGE, VIEWS, FeatureSpace, pixels
from agent.views.discriminant import class_means, null_space_discriminant, principal_axes
from agent.views.learning import cluster


def _eigenfaces(faces: Floats, people: Indices) -> Floats:
    return principal_axes(faces - faces.mean(axis=0))[0].T


def _fisherfaces(faces: Floats, people: Indices) -> Floats:
    """Linear discriminant analysis, in few enough principal components that the within-class scatter has an inverse."""
    count = int(people.max()) + 1
    components = _eigenfaces(faces, people)[:, : max((len(faces) - count) // 2, count - 1)]
    means, within = class_means(faces @ components, people)
    axes, variances = principal_axes(within)
    whitening = axes.T / np.sqrt(variances) if len(axes) else np.eye(components.shape[1], dtype=np.float32)
    parting, _ = principal_axes((means - means.mean(axis=0)) @ whitening)
    return np.asarray(components @ whitening @ parting.T, np.float32)


def _null_space(faces: Floats, people: Indices) -> Floats:
    return null_space_discriminant(faces, people, RIDGE)


_SPACES: dict[str, Callable[[Floats, Indices], Floats]] = {"pca": _eigenfaces, "lda": _fisherfaces, "nlda": _null_space}


class Voting:
    def __init__(self, gallery: Sequence[Sequence[Image]], space: str, seed: int = 0) -> None:
        """`gallery` holds each person's sequences of grey faces. `space` is "pca", "lda" or "nlda"."""
        exemplars = [np.concatenate([_exemplars(pixels(faces), seed) for faces in person]) for person in gallery]
        self._owners = np.repeat(np.arange(len(gallery)), [len(own) for own in exemplars])
        faces = np.concatenate(exemplars)
        self._space = FeatureSpace(_SPACES[space](faces, self._owners), faces)

    def scores(self, faces: Image) -> Doubles:
        """(people,): each person's share of the votes. Nearness, worth under half a vote, settles a tie."""
        distances = self._space.squared_distances(pixels(faces))
        nearest = np.minimum.reduceat(distances, np.flatnonzero(np.diff(self._owners, prepend=-1)), axis=1)
        votes = np.bincount(nearest.argmin(axis=1), minlength=nearest.shape[1])
        return np.asarray((votes - 0.5 * nearest.sum(axis=0) / (nearest.sum() + 1e-9)) / len(faces))


def _exemplars(faces: Floats, seed: int) -> Floats:
    """The centres of the clusters in one sequence's locally linear embedding."""
    return class_means(faces, cluster(faces, VIEWS, seed))[0]
