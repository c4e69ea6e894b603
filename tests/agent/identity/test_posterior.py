import itertools
import math

import numpy as np
import pytest

from agent.identity import posterior as module
from agent.identity.belief import Odds
from agent.identity.gallery import Gallery
from agent.identity.posterior import Posterior
from agent.identity.template import Template
from agent.identity.verdicts import UNKNOWN, UNSURE, Verdict, judge, patience
from agent.vision.matcher import Description, pairwise_similarities, unit
from tests.helpers.stage import template

VIEWS, DIMENSIONS = 3, 16


def random_face(rng):
    return Description(np.log(rng.dirichlet(np.ones(VIEWS))), unit(rng.normal(size=(VIEWS, DIMENSIONS))))


def random_template(rng):
    return Template(unit(rng.normal(size=(VIEWS, DIMENSIONS))), *[np.zeros(1)] * 5)


def random_gallery(rng, people):
    gallery = Gallery(None)
    for person in range(people):
        gallery.put(str(person), random_template(rng))
    return gallery


@pytest.mark.parametrize("seed", range(5))
def test_similarities_come_from_the_sum_over_view_paths(seed):
    rng = np.random.default_rng(seed)
    gallery, transitions = random_gallery(rng, 3), rng.dirichlet(np.ones(VIEWS), VIEWS)
    faces, weights = [random_face(rng) for _ in range(4)], rng.uniform(0.1, 1, 4)
    posterior = Posterior(transitions, gallery)
    for face, weight in zip(faces, weights, strict=True):
        posterior.update(face, weight)

    def log_likelihood(views):
        total = 0
        for path in itertools.product(range(VIEWS), repeat=len(faces) + 1):
            term = math.prod(transitions[a, b] for a, b in itertools.pairwise(path))
            for face, weight, view in zip(faces, weights, path[1:], strict=True):
                term *= math.exp(
                    face.log_views[view] + module._NATS_PER_COSINE * weight * face.vectors[view] @ views[view]
                )
            total += term
        return math.log(total)

    stranger = log_likelihood(np.zeros((VIEWS, DIMENSIONS)))
    ratios = np.array([log_likelihood(gallery[person].views) - stranger for person in gallery.ids])
    length = posterior.length
    assert posterior.similarities * module._NATS_PER_COSINE * length == pytest.approx(ratios, abs=1e-4)


def test_the_same_face_again_adds_no_evidence():
    rng = np.random.default_rng(0)
    gallery = random_gallery(rng, 5)
    face = Description(np.log([1 - 2e-9, 1e-9, 1e-9]), random_face(rng).vectors)
    posterior = Posterior(np.full((VIEWS, VIEWS), 1 / VIEWS), gallery)
    for _ in range(200):
        posterior.update(face, 0.7)
        assert posterior.similarities == pytest.approx(gallery.similarities(face.vectors)[:, 0], abs=1e-4)


def test_a_gallery_follows_any_run_of_changes():
    rng = np.random.default_rng(1)
    gallery, expected, face = Gallery(None), {}, random_face(rng)
    for _ in range(300):
        person = str(rng.integers(30))
        if rng.random() < 0.4:
            gallery.remove(person)
            expected.pop(person, None)
        else:
            gallery.put(person, expected.setdefault(person, random_template(rng)))
        assert sorted(gallery.ids) == sorted(expected)
        for person, held in expected.items():
            cosines = gallery.similarities(face.vectors)[gallery.row(person)]
            assert cosines == pytest.approx((held.views * face.vectors).sum(axis=1), abs=1e-5)


def test_a_template_survives_being_stored(engine):
    original = template(engine, 5)
    for name, array in vars(Template.from_bytes(original.to_bytes())).items():
        assert np.array_equal(array, getattr(original, name))


def test_pairwise_similarities_match_single_ones():
    faces = [random_face(np.random.default_rng(seed)) for seed in range(4)]
    expected = np.array([[a.similarity(b) for b in faces] for a in faces])
    assert pairwise_similarities(faces) == pytest.approx(expected, abs=1e-6)


def odds(people, **log_ratios):
    return Odds.of(list(log_ratios), np.array(list(log_ratios.values()), float), people)


def test_probabilities_add_up_and_fall_as_the_gallery_grows():
    small, large = odds(3, a=5, b=3, c=-1), odds(300, a=5, b=3, c=-1)
    assert sum(small.probability(person) for person in ("a", "b", "c", None)) == pytest.approx(1)
    assert large.probability("a") == pytest.approx(math.exp(5) / (300 + math.exp(5) + math.exp(3) + math.exp(-1)))


@pytest.mark.parametrize(
    ("held", "standing", "well_seen", "expected"),
    [
        (odds(1, a=6), UNSURE, False, Verdict("identified", "a")),
        (odds(50, a=6), UNSURE, True, UNSURE),
        (odds(2, a=20, b=18), UNSURE, True, UNSURE),
        (odds(2, a=20, b=14), UNSURE, True, UNSURE),
        (odds(2, a=6, b=0.5), UNSURE, True, Verdict("identified", "a")),
        (odds(2, a=6, b=2), UNSURE, True, UNSURE),
        (odds(1, a=-6), UNSURE, True, UNKNOWN),
        (odds(1, a=-6), UNSURE, False, UNSURE),
        (odds(1, a=2), Verdict("identified", "a"), True, Verdict("identified", "a")),
        (odds(1, a=-1), Verdict("identified", "a"), True, UNSURE),
        (odds(1, a=-1), UNKNOWN, True, UNKNOWN),
        (odds(1, a=1), UNKNOWN, True, UNSURE),
    ],
)
def test_verdicts(held, standing, well_seen, expected):
    assert judge(held, standing, threshold=5, extra=0, well_seen=well_seen) == expected


def test_an_early_verdict_needs_more():
    early, late = patience(0.2), patience(5)
    assert [judge(odds(1, a=6), UNSURE, 5, extra, True).outcome for extra in (early, late)] == ["unsure", "identified"]
    assert [judge(odds(1, a=-3), UNSURE, 5, extra, True).outcome for extra in (early, late)] == ["unsure", "unknown"]


def test_a_lower_rate_of_wrong_names_asks_for_more(engine):
    thresholds = [engine.calibration.threshold(rate, 50) for rate in (0.5, 1e-2, 1e-3, 1e-4)]
    assert 0 < thresholds[0] <= thresholds[1] < thresholds[2] < thresholds[3]
