import numpy as np

from agent.tracking.association import associate
from agent.tracking.faceset import FaceSet
from agent.tracking.track import Track
from agent.vision.quality import Quality


def box(x):
    return np.array([x, 50, 40, 50], np.float32)


def test_a_full_face_set_keeps_its_best_face_and_its_odd_poses():
    faces = FaceSet()
    for number, (height_px, yaw) in enumerate([(70, -25), (70, 25), (120, 0), *[(75, 0)] * 50]):
        faces.add(Quality(height_px, yaw, 0, 0.4, 0.5, 0.1, 0, 0.9), np.full((50, 50), number, np.uint8))
    assert len(faces) == 12
    assert {0, 1, 2} <= set(faces.pictures()[:, 0, 0].tolist())


def test_people_side_by_side_are_told_apart_by_position_alone():
    asked = []
    pairs = associate([Track(box(0), 0), Track(box(50), 0)], [box(53), box(2)], 0.1, lambda *pair: asked.append(pair))
    assert pairs == {0: 1, 1: 0}
    assert asked == []


def test_appearance_decides_at_a_crossing():
    tracks = [Track(box(0), 0), Track(box(20), 0)]
    assert associate(tracks, [box(8), box(12)], 0.1, lambda i, j: 0.7 if i != j else 0.1) == {0: 1, 1: 0}


def test_a_lost_track_takes_only_a_face_that_resembles_it():
    (track := Track(box(0), 0)).miss(0.1)
    assert associate([track], [box(0)], 1, lambda *_: -0.1) == {}
    assert associate([track], [box(60)], 1, lambda *_: 0.3) == {0: 0}
