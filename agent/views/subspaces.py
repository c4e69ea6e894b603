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
    distances = np.empty((len(faces), len(means)))
    for view, (mean, basis) in enumerate(zip(means, bases, strict=True)):
        centred = faces - mean
        distances[:, view] = np.square(centred).sum(axis=1) - np.square(centred @ basis.T).sum(axis=1)
    return distances.clip(0)


def log_inverse_squares(squared_distances: Doubles) -> Doubles:
    """Eqs. 7 and 8: log probabilities, along the last axis, in inverse proportion to the squared distances."""
    inverse = 1 / np.maximum(squared_distances, _LEAST_SQUARED_DISTANCE)
    return np.asarray(np.log(inverse / inverse.sum(axis=-1, keepdims=True)))
