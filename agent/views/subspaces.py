"""Views as linear subspaces, and the probabilities that the paper derives from distances."""

from dataclasses import dataclass

import numpy as np

from agent.arrays import Doubles, Floats

_LEAST_SQUARED_DISTANCE = 1e-12


@dataclass(frozen=True)
class Views:
    means: Floats
    """(views, features)."""
    bases: Floats
    """(views, dimensions, features): orthonormal rows, and then rows of zeros where a view has too few faces."""
    transitions: Doubles
    """(views, views): P(column's view | row's view before it), Eq. 9."""

    def log_probabilities(self, faces: Floats) -> Doubles:
        """(faces, views): log P(view | face), Eq. 7."""
        return log_inverse_squares(distances_from(self.means, self.bases, faces))


def distances_from(means: Floats, bases: Floats, faces: Floats) -> Doubles:
    """(faces, views): the squared distance from each view's feature space."""
    centred = faces - means[:, None]
    inside = centred @ bases.transpose(0, 2, 1)
    return np.asarray(np.square(centred).sum(axis=2) - np.square(inside).sum(axis=2), np.float64).clip(0).T


def log_inverse_squares(squared_distances: Doubles) -> Doubles:
    """Eqs. 7 and 8: log probabilities, along the last axis, in inverse proportion to the squared distances."""
    inverse = 1 / np.maximum(squared_distances, _LEAST_SQUARED_DISTANCE)
    return np.asarray(np.log(inverse / inverse.sum(axis=-1, keepdims=True)))
