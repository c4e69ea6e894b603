import subprocess
import sys

import cv2
import numpy as np
import pytest

from agent.demo.orl import INTACT, orl_pictures
from agent.vision.classic import SHIPPED, ClassicMatcher, ClassicModel
from agent.vision.classic_training import train, train_discriminant
from agent.vision.faces import cut_chip
from agent.vision.viola import ViolaJones
from streams.errors import UserError


@pytest.fixture(scope="module")
def people():
    viola = ViolaJones()
    framed = [[cv2.copyMakeBorder(p, *[30] * 4, cv2.BORDER_REPLICATE) for p in orl_pictures(n)] for n in INTACT]
    return [[cut_chip(picture, viola.search(picture, 50)[0].landmarks) for picture in own] for own in framed]


@pytest.fixture(scope="module")
def matcher():
    return ClassicMatcher(ClassicModel.load())


def accepted(matcher, people, photos, spoil=lambda chip: chip):
    """The share of people's other pictures that are more like them than any picture is like somebody else."""
    templates = np.array([matcher.template(chips[:photos]) for chips in people])
    faces = [[matcher.describe(spoil(chip), 80) for chip in chips[photos:]] for chips in people]
    scores = np.array([[(templates * f.vectors).sum(axis=2) @ np.exp(f.log_views) for f in own] for own in faces])
    same = np.broadcast_to(np.eye(len(people), dtype=bool)[:, None], scores.shape)
    return np.mean(scores[same] > scores[~same].max())


def small_and_dark(chip):
    small = cv2.resize(chip, (32, 32), interpolation=cv2.INTER_AREA) * 0.3
    noisy = small + np.random.default_rng(0).normal(0, 1.5, (32, 32, 1))
    return cv2.resize(noisy.clip(0, 255).astype(np.uint8), (112, 112), interpolation=cv2.INTER_CUBIC)


def lit_from_the_side(chip):
    return (chip * np.linspace(0.15, 1, 112)[:, None]).astype(np.uint8)


@pytest.mark.parametrize(("photos", "least"), [(1, 0.8), (5, 0.95)])
def test_one_threshold_parts_unseen_people_from_strangers(matcher, people, photos, least):
    assert accepted(matcher, people, photos) >= least


@pytest.mark.parametrize("spoil", [small_and_dark, lit_from_the_side])
def test_it_holds_in_poor_pictures(matcher, people, spoil):
    assert accepted(matcher, people, 5, spoil) >= 0.85


def test_descriptions_are_probabilities_and_unit_vectors_even_for_a_blank(matcher, people):
    for chip in people[0][0], np.zeros((112, 112, 3), np.uint8), np.full((112, 112, 3), 255, np.uint8):
        face = matcher.describe(chip, 80)
        assert np.exp(face.log_views).sum() == pytest.approx(1)
        np.testing.assert_allclose(np.linalg.norm([face.vectors, matcher.template([chip])], axis=2), 1, rtol=1e-5)
    np.testing.assert_allclose(matcher.transitions.sum(axis=1), 1, rtol=1e-6)


def test_a_model_trained_on_one_person_does_not_make_strangers_alike(people, tmp_path):
    train([[people[0], [np.fliplr(chip).copy() for chip in people[0]]]], simulated=100).save(tmp_path / "views.npz")
    assert accepted(ClassicMatcher(ClassicModel.load(tmp_path / "views.npz")), people[1:], 5) >= 0.95


def test_a_discriminant_learnt_from_some_people_serves_for_others(people):
    cohort = [[chips] for chips in people[:7]]
    model = train(cohort, shared=train_discriminant(cohort, simulated=100), simulated=50)
    assert accepted(ClassicMatcher(model), people[7:], 5) >= 0.8


def test_training_refuses_too_few_faces(people):
    with pytest.raises(UserError, match="at least 20 faces, and there are 10"):
        train([[people[0]], [[]]])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "its format is 2"),
        ({"mean": np.zeros(3)}, "do not fit together"),
        ({"transitions": np.zeros((3, 3))}, "do not fit together"),
        ({"transitions": np.full((3, 3), np.nan)}, "not finite"),
        ({"mean": np.array([{}])}, "allow_pickle"),
    ],
)
def test_a_wrong_model_file_is_refused_with_its_cause(tmp_path, change, cause):
    with np.load(SHIPPED) as arrays:
        np.savez(tmp_path / "views.npz", **dict(arrays) | change)
    with pytest.raises(UserError, match=cause):
        ClassicModel.load(tmp_path / "views.npz")


@pytest.mark.parametrize("size_bytes", [None, 0, 5000])
def test_a_missing_or_cut_model_file_is_refused(tmp_path, size_bytes):
    if size_bytes is not None:
        (tmp_path / "views.npz").write_bytes(SHIPPED.read_bytes()[:size_bytes])
    with pytest.raises(UserError, match="is not a view model"):
        ClassicModel.load(tmp_path / "views.npz")


def test_recognising_does_not_import_scikit_learn():
    program = "import sys, agent.vision.classic, agent.vision.viola, agent.views.recursion; print(list(sys.modules))"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "'cv2'" in modules
    assert "sklearn" not in modules
