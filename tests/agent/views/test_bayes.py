from functools import partial

import cv2
import numpy as np
import pytest

from agent.demo.orl import INTACT, orl_pictures
from agent.evaluation.voting import Voting
from agent.views.bayes import BayesRecogniser
from tests.benchmarks import pointing

METHODS = {"bayes": BayesRecogniser} | {space: partial(Voting, space=space) for space in ("pca", "lda", "nlda")}


@pytest.fixture(scope="module")
def people():
    return [np.array([cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in orl_pictures(person)]) for person in INTACT]


@pytest.mark.parametrize("method", METHODS)
def test_names_people_from_other_pictures_of_them(people, method):
    model = METHODS[method]([[faces[:3], faces[3:6]] for faces in people])
    assert sum(model.scores(faces[6:]).argmax() == person for person, faces in enumerate(people)) >= 11


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("enrolled", [1, 3])
def test_one_photo_each_is_enough_and_a_distance_of_zero_does_no_harm(people, method, enrolled):
    model = METHODS[method]([[faces[:1]] for faces in people[:enrolled]])
    for person in range(enrolled):
        scores = model.scores(people[person][:1])
        assert np.isfinite(scores).all()
        assert scores.argmax() == person


def test_the_posterior_is_that_of_the_faces_so_far_and_grows_sure(people):
    model, probe = BayesRecogniser([[faces[:5]] for faces in people]), people[2][5:]
    posterior = model.posterior_over_time(probe)
    np.testing.assert_allclose(posterior.sum(axis=1), 1)
    np.testing.assert_allclose(posterior[2], np.exp(model.scores(probe[:3])), rtol=1e-3)
    assert posterior[0, 2] < 0.9 < posterior[-1, 2]


def test_a_vote_counts_faces_however_near_they_are(people):
    model = Voting([[faces[:5]] for faces in people[:3]], "pca")
    shares = model.scores(np.array([people[0][0], people[1][0], people[1][1], people[1][2]]))
    np.testing.assert_allclose(shares, [1 / 4, 3 / 4, 0], atol=1 / 8)


def test_reaches_the_papers_rate_on_pointing04_and_beats_the_voting_baselines(shared):
    means = {name: np.mean(list(row.values())) for name, row in pointing.table(shared / "data", stride=3).items()}
    assert means["bayes"] >= 0.9524
    assert means["bayes"] > max(means[f"{space}-voting"] for space in ("pca", "lda", "nlda"))
