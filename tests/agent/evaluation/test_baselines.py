from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from agent.evaluation import representations
from agent.evaluation.divergence import Gaussian
from agent.evaluation.experiment import Experiment
from agent.evaluation.methods import paper_methods
from agent.evaluation.sequences import FaceSequence, by_person
from agent.evaluation.subspaces import ConstrainedMutualSubspace, MutualSubspace, similarity, span
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from tests.helpers.orl_sequences import orl_faces

METHODS = paper_methods(Mixture.load(SHIPPED_MIXTURE))


def sequence(person, greys):
    return FaceSequence(str(person), Path(), greys, greys)


def test_the_mutual_subspace_score_is_from_the_principal_angles():
    first, second = np.random.default_rng(0).normal(size=(2, 6, 20))
    angles = np.sort(subspace_angles(first.T, second.T))[:3]
    assert similarity(span(first), span(second)) == pytest.approx(np.mean(np.cos(angles) ** 2))


def test_the_constraint_removes_what_everybody_shares():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(3, 200))
    people = [np.vstack([shared, rng.normal(size=(5, 200))]) for _ in range(8)]
    assert MutualSubspace(people).scores(people[0]) == pytest.approx(np.ones(8))
    scores = ConstrainedMutualSubspace(people).scores(people[0])
    assert scores[0] > 0.99 > 0.5 > scores[1:].max()


def test_the_divergence_is_that_of_the_full_covariances():
    rng = np.random.default_rng(0)
    p, q = (Gaussian.fit(rng.normal(size=(n, 12)) * rng.uniform(0.1, 2, 12)) for n in (9, 30))
    a, b = ((g.axes.T * (g.variances - g.noise)) @ g.axes + g.noise * np.eye(12) for g in (p, q))
    shift, ratio = p.mean - q.mean, np.linalg.solve(b, a)
    expected = (np.trace(ratio) + shift @ np.linalg.solve(b, shift) - 12 - np.linalg.slogdet(ratio)[1]) / 2
    assert p.divergence(q) == pytest.approx(expected)


def test_the_high_pass_ignores_an_offset_and_the_quotient_a_gain():
    faces = orl_faces()[0] // 4 + 40
    np.testing.assert_allclose(representations.high_pass(faces + 50), representations.high_pass(faces), atol=1e-5)
    np.testing.assert_allclose(
        representations.self_quotient(faces * 2), representations.self_quotient(faces), atol=0.01
    )


def test_without_strangers_everybody_is_tried_both_enrolled_and_as_a_stranger():
    people = orl_faces()[:4]
    gallery = by_person(sequence(person, faces[::2]) for person, faces in enumerate(people))
    probes = [sequence(person, people[shown][1::2]) for person, shown in enumerate([0, 1, 2, 1])]
    assert Experiment(METHODS["gsim"], gallery, probes).open_set.at(1) == 3 / 4


@pytest.mark.parametrize("name", METHODS)
def test_every_method_beats_chance_and_takes_single_and_black_faces(name):
    people = orl_faces()[:6]
    gallery = by_person(sequence(person, faces[::2]) for person, faces in enumerate(people))
    probes = [sequence(person, faces[1::2]) for person, faces in enumerate(people)]
    assert Experiment(METHODS[name], gallery, probes).trial.rank1() >= (1 / 3 if name.startswith("kl") else 5 / 6)
    odd = [sequence(0, people[0][:1]), sequence(1, np.zeros((3, 50, 50), np.uint8))]
    for enrolled in odd, odd[:1], odd[1:]:
        assert np.isfinite(Experiment(METHODS[name], by_person(enrolled), odd).trial.scores).all()
