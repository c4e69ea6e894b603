import cv2
import numpy as np
import pytest

from agent.vision.faces import CHIP_LANDMARKS, cut_chip, separation, similarity_transform
from agent.vision.portraits import cut_portrait, open_portrait
from agent.vision.quality import measure
from streams.errors import UserError
from tests.helpers.stage import Actor, draw, pictures


def test_a_large_picture_gives_each_face_once_wherever_the_tiles_fall(neural):
    scene, centres = np.full((1500, 2200, 3), 50, np.uint8), []
    for step in range(12):
        head = cv2.resize(pictures(5)[5], None, fx=0.5 + step % 3 / 3, fy=0.5 + step % 3 / 3)
        x, y = 100 + 165 * step, 620 + 30 * step
        scene[y : y + len(head), x : x + head.shape[1]] = head
        centres.append(x + head.shape[1] / 2)
    found = sorted(face.box[0] + face.box[2] / 2 for face in neural.detector.search(scene, 20))
    assert found == pytest.approx(centres, abs=12)


def test_a_close_up_is_found(neural):
    (face,) = neural.detector.search(cv2.resize(draw([Actor(5)]), None, fx=8, fy=8), 20)
    assert face.box[3] > 500


def test_a_face_at_the_edge_is_followed(neural):
    scene = draw([Actor(5, 35, 50)])
    (face,) = neural.detector.search(scene, 40)
    (again,) = neural.detector.follow(scene, face.box + np.float32([-15, -10, 0, 0]))
    assert separation(face.box, again.box) < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_a_similarity_transform_is_recovered(seed):
    angle, scale, x, y = np.random.default_rng(seed).uniform(0.2, 3, 4)
    expected = cv2.getRotationMatrix2D((x, y), 50 * angle, scale)
    moved = CHIP_LANDMARKS @ expected[:, :2].T + expected[:, 2]
    assert similarity_transform(CHIP_LANDMARKS, moved) == pytest.approx(expected, abs=1e-3)


def test_a_portrait_cut_by_one_engine_serves_the_other(neural, classic):
    scene = draw([Actor(6)])
    (face,) = neural.detector.search(scene, 40)
    for engine in (neural, classic):
        chip, found = open_portrait(cut_portrait(scene, face), engine.detector)
        assert found.score > 0.7
        assert engine.likenesses([chip, cut_chip(scene, face.landmarks)])[0, 1] > 3
    with pytest.raises(UserError, match="damaged"):
        open_portrait(b"not a picture", neural.detector)


def test_a_dark_small_or_blurred_face_is_worth_less(neural):
    def worth(scene):
        (face,) = neural.detector.search(scene, 16)
        return measure(cut_chip(scene, face.landmarks), face).worth

    plain = draw([Actor(6)])
    for poor in (draw([Actor(6, light=0.2)]), draw([Actor(6, height_px=45)]), cv2.GaussianBlur(plain, (0, 0), 4)):
        assert worth(poor) < 0.8 * worth(plain)
