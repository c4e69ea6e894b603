"""The paper's recogniser: views and discriminants are learnt from the gallery, and it always names somebody."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from agent.arrays import Doubles, Floats, Image, Indices
from agent.views import recursion
from agent.views.discriminant import class_means, null_space_discriminant
from agent.views.learning import learn_views
from agent.views.subspaces import log_inverse_squares
from agent.vision.matcher import unit

VIEWS = 9
VIEW_DIMENSIONS = 5
VIEW_SHARPNESS = 6
"""The power of Eq. 7. All the distances are much alike, so at 1 a path can sit in the wrong view at little cost."""
RIDGE = 0.1
FEWEST_IN_A_VIEW = 10
FACE_SIZE_PX = (23, 28)
_DETAIL_PX = 2.0
_LEAST_CONTRAST = 0.03


def pixels(faces: Image) -> Floats:
    """(n, height, width) grey faces, one to a row: 23 × 28 and equalised as in the paper, then of even contrast."""
    small = [cv2.equalizeHist(cv2.resize(face, FACE_SIZE_PX, interpolation=cv2.INTER_AREA)) for face in faces]
    scaled = np.array(small, np.float32) / np.float32(255)
    detail = scaled - gaussian_filter(scaled, _DETAIL_PX, axes=(1, 2))
    contrast = np.sqrt(gaussian_filter(detail * detail, _DETAIL_PX, axes=(1, 2)) + _LEAST_CONTRAST**2)
    return np.asarray(detail / contrast, np.float32).reshape(len(faces), -1)


class FeatureSpace:
    """Some reference faces along the axes of a subspace."""

    def __init__(self, axes: Floats, references: Floats) -> None:
        self._axes, self._origin = axes, references.mean(axis=0)
        self._references = self._directions(references)

    def squared_distances(self, faces: Floats) -> Doubles:
        """(faces, references): the distance in feature space."""
        return np.asarray(cdist(self._directions(faces), self._references, "sqeuclidean"), np.float64)

    def _directions(self, faces: Floats) -> Floats:
        """Unscaled, a washed-out face lies near the origin, and so nearest to whoever is most average."""
        return unit((faces - self._origin) @ self._axes)


class BayesRecogniser:
    def __init__(self, gallery: Sequence[Sequence[Image]], seed: int = 0) -> None:
        """`gallery` holds each person's sequences, each (n, height, width) and grey."""
        sequences = [pixels(faces) for person in gallery for faces in person]
        self.views, labels = learn_views(sequences, VIEWS, VIEW_DIMENSIONS, seed)
        faces, view_of = np.concatenate(sequences), np.concatenate(labels)
        people = np.repeat(np.arange(len(gallery)), [sum(map(len, person)) for person in gallery])
        log_views = self.views.log_probabilities(faces)
        self._spaces = []
        for view in range(len(self.views.means)):
            members = _members(view_of == view, log_views[:, view], people)
            axes = null_space_discriminant(faces[members], people[members], RIDGE)
            self._spaces.append(FeatureSpace(axes, class_means(faces[members], people[members])[0]))

    def scores(self, faces: Image) -> Doubles:
        """(people,): the log posterior after the whole sequence, Eq. 2."""
        return np.asarray(self._log_posteriors(faces)[-1])

    def posterior_over_time(self, faces: Image) -> Doubles:
        """(faces, people): the posterior after each face, as in the paper's Fig. 4."""
        return np.exp(self._log_posteriors(faces))

    def log_emissions(self, faces: Image) -> Doubles:
        """(faces, people, views): Eq. 6, the product of Eqs. 7 and 8."""
        rows = pixels(faces)
        who = np.stack([log_inverse_squares(space.squared_distances(rows)) for space in self._spaces], axis=2)
        return who + log_softmax(VIEW_SHARPNESS * self.views.log_probabilities(rows), axis=1)[:, None]

    def _log_posteriors(self, faces: Image) -> Doubles:
        log_emissions = self.log_emissions(faces)
        state = recursion.start(*log_emissions.shape[1:])
        log_likelihoods = []
        for log_emission in log_emissions:
            state = recursion.advance(state, self.views.transitions, log_emission)
            log_likelihoods.append(recursion.marginal(state))
        return log_softmax(np.array(log_likelihoods), axis=1)


def _members(assigned: NDArray[np.bool_], fit: Doubles, people: Indices) -> NDArray[np.bool_]:
    """The faces that stand for a view. Eq. 8 needs a steady centre for all, so whoever has too few adds the nearest."""
    members = assigned.copy()
    for person in np.unique(people):
        own = np.flatnonzero(people == person)
        members[own[np.lexsort((-fit[own], ~assigned[own]))[:FEWEST_IN_A_VIEW]]] = True
    return members
