"""Fitting the stranger model, and applying it to what was read from a recording."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from agent.arrays import Floats
from agent.calibration.recordings import KnownVisit, People, Recording
from agent.identity.template import Template
from agent.identity.whitening import WhitenedMatcher, Whitening

_AXES = 64
_RIDGE = 1.5  # in mean variances: with a few hundred people, full whitening would learn who they are


def fit_whitening(recordings: Sequence[Recording], use: Callable[[str], bool]) -> Whitening:
    """From the people for whom `use` holds."""
    visits, shares, mismatches, templates = [], [], [], []
    for recording in recordings:
        people = recording.galleries[0]
        templates += [person.views for name, person in people.items() if use(name)]
        for visit in (visit for visit in recording.visits if use(visit.person)):
            vectors, share = _pooled(visit)
            visits.append(vectors)
            shares.append(share)
            if visit.person in people:
                mismatches.append((share.argmax(), (vectors - people[visit.person].views)[share.argmax()]))
    weights = np.array(shares)[:, :, None] + 0.01
    face_means, template_means = (weights * visits).sum(axis=0) / weights.sum(axis=0), np.mean(templates, axis=0)
    between = np.array([(vectors - face_means)[share.argmax()] for vectors, share in zip(visits, shares, strict=True)])
    within = np.array([mismatch - (face_means - template_means)[view] for view, mismatch in mismatches])
    variances, axes = np.linalg.eigh(np.cov(between.T) + np.cov(within.T))
    spreads = np.sqrt(variances + _RIDGE * variances.mean())
    removed = 1 - spreads[-_AXES - 1] / spreads[-_AXES:]
    arrays = face_means, template_means, (axes[:, -_AXES:] * np.sqrt(removed)).T
    return Whitening(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def whitened_visit(visit: KnownVisit, whitening: Whitening) -> KnownVisit:
    faces = [(replace(look, description=whitening.face(look.description)), grey) for look, grey in visit.faces]
    return replace(visit, faces=faces)


def whitened_templates(people: People, whitening: Whitening) -> dict[str, Template]:
    return {name: Template.of(WhitenedMatcher(person, whitening), person.faces) for name, person in people.items()}


def _pooled(visit: KnownVisit) -> tuple[Floats, Floats]:
    """A visit's mean vector in each view, and each view's share of it."""
    worth = [look.quality.worth for look, _ in visit.faces]
    vectors = np.average([look.description.vectors for look, _ in visit.faces], axis=0, weights=worth)
    return vectors, np.average([np.exp(look.description.log_views) for look, _ in visit.faces], axis=0, weights=worth)
