"""What an engine must say about a face for the posterior to weigh it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agent.arrays import Doubles, Floats, Image


@dataclass(frozen=True)
class Description:
    """One face. Its similarity to a person, supposing view v, is `vectors[v] @ template[v]`."""

    log_views: Doubles
    """(views,): log P(view | face)."""
    vectors: Floats
    """(views, dimensions), each of length one."""
    distinctness: float = 1.0
    """How far it lies from the face that is common to everyone. A bland face resembles many."""

    def similarity(self, other: "Description") -> float:
        """The cosine between two faces, in the views that either is likely to be in."""
        views = (np.exp(self.log_views) + np.exp(other.log_views)) / 2
        return float(views @ (self.vectors * other.vectors).sum(axis=1))


class Matcher(Protocol):
    @property
    def transitions(self) -> Doubles:
        """(views, views): P(column's view | row's view before it)."""

    def describe(self, chip: Image, height_px: float) -> Description:
        """Describe an aligned face that was `height_px` high in its source."""

    def template(self, chips: Sequence[Image]) -> Floats:
        """One person's (views, dimensions) unit vectors. They depend on nobody else who is enrolled."""


def pairwise_similarities(faces: Sequence[Description]) -> Doubles:
    """`Description.similarity` for every pair, (n, n)."""
    vectors = np.array([face.vectors for face in faces]).transpose(1, 0, 2)
    views = np.exp([face.log_views for face in faces]).T
    one_sided = np.einsum("vi,vij->ij", views, vectors @ vectors.transpose(0, 2, 1))
    return np.asarray((one_sided + one_sided.T) / 2)


def unit(vectors: Floats) -> Floats:
    """Scale to length one along the last axis."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-18), np.float32)
