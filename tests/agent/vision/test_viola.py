import cv2
import numpy as np
import pytest

from agent.demo.orl import INTACT, orl_pictures
from agent.vision.classic_aligner import moved
from agent.vision.classic_aligner_training import Example, train_aligner
from agent.vision.classic_simulation import clutter
from agent.vision.faces import separation
from agent.vision.viola import ViolaJones
from agent.vision.yunet import YuNet
from streams.clips import pictures


@pytest.fixture(scope="module")
def viola():
    return ViolaJones()


@pytest.fixture(scope="module")
def scenes():
    """One picture of each person whom the aligner has never seen, with a face about 85 pixels high."""
    return [cv2.copyMakeBorder(orl_pictures(n)[0], 50, 40, 70, 60, cv2.BORDER_CONSTANT, value=[70] * 3) for n in INTACT]


def error(face, landmarks):
    """The landmarks' mean distance, in face heights."""
    return np.linalg.norm(face.landmarks - landmarks, axis=1).mean() / face.box[3]


def test_boxes_and_landmarks_agree_with_yunet(viola, scenes, weights):
    yunet = YuNet(weights / "face_detection_yunet_2023mar_int8bq.onnx")
    for scene in scenes:
        (face,), expected = viola.search(scene, 40), yunet.search(scene, 30)[0]
        assert face.score > 0.75
        assert error(face, expected.landmarks) < 0.05
        assert separation(face.box, expected.box) < 0.15
        assert face.box[3] == pytest.approx(expected.box[3], rel=0.2)


@pytest.mark.parametrize(
    ("roll_deg", "zoom", "gain"), [(12, 1, 1), (-12, 1, 1), (0, 0.3, 1), (0, 1, 0.12), (0, 1.6, 1)]
)
def test_finds_the_same_landmarks_in_a_rolled_small_dark_or_large_face(viola, scenes, roll_deg, zoom, gain):
    transform = cv2.getRotationMatrix2D((116, 110), roll_deg, zoom)
    errors = []
    for scene in scenes:
        changed = cv2.warpAffine(cv2.GaussianBlur(scene, (0, 0), 0.4 / zoom), transform, scene.shape[1::-1])
        expected = moved(viola.search(scene, 40)[0].landmarks, transform)
        errors += [error(face, expected) for face in viola.search((changed * gain).astype(np.uint8), 20)]
    assert len(scenes) - 1 <= len(errors) <= len(scenes)
    assert max(errors) < 0.04


@pytest.mark.parametrize("shift", [0.1, 0.5])
def test_following_forgets_where_it_began(viola, scenes, shift):
    for scene in scenes:
        (face,) = viola.search(scene, 40)
        (followed,) = viola.follow(scene, face.box + np.float32([shift * face.box[3], -4, 5, 7]))
        assert error(followed, face.landmarks) < 0.015


def test_finds_each_of_several_faces_once(viola, scenes):
    faces = viola.search(np.hstack(scenes[:4]), 40)
    assert sorted(face.box[0] // scenes[0].shape[1] for face in faces) == [0, 1, 2, 3]


def test_clutter_is_not_taken_for_a_face(viola):
    rng = np.random.default_rng(123)
    for _ in range(40):
        scene = cv2.cvtColor(clutter(160, rng).astype(np.uint8), cv2.COLOR_GRAY2BGR)
        assert not [face for face in viola.search(scene, 20) if face.score > 0.75]


@pytest.mark.parametrize("name", ["bottle-detection", "car-detection"])
def test_finds_nothing_in_the_face_free_videos(viola, shared, name):
    found = [viola.search(picture, 20) for _, picture in pictures(shared / "data" / "video" / f"{name}.mp4", 2.0)]
    assert len(found) > 10
    assert not any(found)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3), (100, 100)])
@pytest.mark.parametrize("box", [(20, 20, 40, 50), (-500, -500, 40, 50), (900, 900, 40, 50), (5, 5, 0, 0)])
def test_blank_and_tiny_pictures_and_boxes_outside_them_give_nothing(viola, shape, box):
    blank = np.zeros((*shape, 3), np.uint8)
    assert viola.search(blank, 20) == viola.follow(blank, np.float32(box)) == []


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_newly_learnt_aligner_mends_a_misplaced_face(viola, scenes):
    examples = [Example.cut(scene[..., 0], viola.search(scene, 40)[0].landmarks) for scene in scenes]
    aligner = train_aligner(examples[:10], samples=1000)
    for unseen in examples[10:]:
        landmarks, log_odds = aligner.register(unseen.grey, unseen.landmarks + np.float32([4, -3]))
        assert np.linalg.norm(landmarks - unseen.landmarks, axis=1).mean() < 2
        assert log_odds > aligner.register(np.flipud(unseen.grey).copy(), unseen.landmarks)[1]
