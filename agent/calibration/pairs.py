"""The parts of a calibration that compare faces with faces, and templates with templates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from agent.arrays import Doubles
from agent.calibration.recordings import KnownVisit, People
from agent.calibration.strangers import whitened_templates
from agent.identity.calibration import Calibration
from agent.identity.whitening import WhitenedMatcher, Whitening
from agent.vision.matcher import pairwise_similarities

_WRONG_SPLITS = 0.005  # the share of a visit's faces that may be taken for someone else's
_LOOK_ALIKE_MARGIN = 0.05


def fit_pairs(visits: Sequence[KnownVisit], people: People, whitening: Whitening, start: Calibration) -> Calibration:
    """`visits` are whitened already."""
    views = np.array([template.views for template in whitened_templates(people, whitening).values()])
    templates = np.einsum("pvd,qvd->pq", views, views)[np.triu_indices(len(views), 1)] / views.shape[1]
    alike_above, alike_slope = _alike(people, whitening)
    return replace(
        start,
        stranger_mean=float(templates.mean()),
        stranger_deviation=float(templates.std()),
        split_below=float(np.quantile(np.concatenate([_resemblances(visit) for visit in visits]), _WRONG_SPLITS)),
        alike_above=alike_above,
        alike_slope=alike_slope,
        look_alike_above=float(np.quantile(templates, 1 - 1e-4)) + _LOOK_ALIKE_MARGIN,
    )


def _resemblances(visit: KnownVisit) -> Doubles:
    """Each face's similarity to the most similar of those from half a second or more before it."""
    similarities = pairwise_similarities([look.description for look, _ in visit.faces])
    return np.array([similarities[index, : index - 3].max() for index in range(4, len(similarities))])


def _alike(people: People, whitening: Whitening) -> tuple[float, float]:
    """Where two portraits are as likely one person's as two people's, and how fast the odds change there."""
    faces = [
        (name, WhitenedMatcher(person, whitening).describe(chip, float(face.box[3])))
        for name, person in people.items()
        for chip, face in person.faces
    ]
    names, pairs = np.array([name for name, _ in faces]), np.triu_indices(len(faces), 1)
    similarities = pairwise_similarities([face for _, face in faces])[pairs]
    model = LogisticRegression(C=1e3, class_weight="balanced").fit(
        similarities[:, None], (names[:, None] == names)[pairs]
    )
    return float(-model.intercept_[0] / model.coef_[0, 0]), float(model.coef_[0, 0])
