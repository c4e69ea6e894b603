"""Enrolment with the real networks, on the ORL faces."""

import os
import shutil

import cv2
import numpy as np
import pytest

from agent.demo.orl import orl_pictures
from agent.engines import EngineSpec, load_engine
from agent.enrolment import enrol
from agent.enrolment.enrol import enrol_files, enrol_pictures
from agent.enrolment.inputs import people_in
from agent.vision.portraits import MAX_PORTRAITS, open_portrait
from streams.errors import UserError
from tests.helpers.videos import RATE, write_video

ADA, BEN, CAL = 10, 5, 35  # the network finds Ben a little like Ada, and Cal not at all
PICTURES = {person: orl_pictures(person) for person in (ADA, BEN, CAL)}


@pytest.fixture(scope="module")
def engine(weights):
    return load_engine(EngineSpec("neural", weights))


def scene(*people, number=0):
    """A picture of (person, x of the face's centre, scale), with the pose `number`."""
    picture = np.full((320, 600, 3), 50, np.uint8)
    for person, x, scale in people:
        face = cv2.resize(PICTURES[person][number % 10], None, fx=scale, fy=scale)
        top, left = 160 - len(face) // 2, x - face.shape[1] // 2
        picture[top : top + len(face), left : left + face.shape[1]] = face
    return picture[:, :480].copy()


def alone(person):
    return [(person, 240, 1)]


def pair(left, right):
    return [(left, 140, 1), (right, 340, 1)]


def save(folder, *scenes):
    for number, people in enumerate(scenes):
        cv2.imwrite(str(folder / f"{number}.png"), scene(*people, number=number))
    return [folder]


@pytest.fixture(scope="module")
def who(engine):
    """Tells who each verdict enrolled: a person, a set if several, or None."""
    firsts = [enrol_pictures(engine, [(0, scene(*alone(person), number=9))], "").portraits[0] for person in PICTURES]

    def people(verdict):
        chips = [open_portrait(portrait, engine.detector)[0] for portrait in (*firsts, *verdict.portraits)]
        found = {list(PICTURES)[index] for index in engine.likenesses(chips)[3:, :3].argmax(axis=1)}
        return found.pop() if len(found) == 1 else found or None

    return lambda enrolment: [people(verdict) for verdict in enrolment.verdicts]


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        pytest.param([pair(ADA, BEN)], [None], id="two faces and no other photo"),
        pytest.param([pair(BEN, ADA), alone(ADA)], [ADA, ADA], id="resolved by another photo"),
        pytest.param([[(ADA, 240, 1.6), (BEN, 420, 0.8)]], [None], id="one larger and in the middle"),
        pytest.param([[(ADA, 200, 2.2), (BEN, 400, 0.55)]], [ADA], id="a passer-by far behind"),
        pytest.param([[(ADA, 200, 1.2), (BEN, 460, 1.1)]], [ADA], id="someone cut off by the edge"),
        pytest.param([[(BEN, 240, 1.6), (ADA, 430, 0.8)], alone(ADA)], [ADA, ADA], id="a photo outranks size"),
        pytest.param([pair(ADA, BEN), pair(CAL, ADA)], [ADA, ADA], id="the one who is in both"),
        pytest.param([pair(ADA, BEN), pair(BEN, ADA)], [None, None], id="a couple twice"),
        pytest.param([alone(ADA), alone(ADA), pair(BEN, CAL)], [ADA, ADA, None], id="neither of the two"),
        pytest.param([alone(BEN), alone(ADA), alone(ADA)], [None, ADA, ADA], id="someone else"),
        pytest.param([alone(CAL), alone(ADA)], [None, None], id="one against one"),
        pytest.param([alone(CAL), pair(ADA, BEN)], [None, None], id="one against a group"),
    ],
)
def test_a_face_is_never_guessed(engine, who, tmp_path, scenes, expected):
    enrolment = enrol_files(engine, save(tmp_path, *scenes))
    assert who(enrolment) == expected
    assert [verdict.outcome for verdict in enrolment.verdicts] == ["enrolled" if p else "refused" for p in expected]


def test_what_is_enrolled_already_decides_and_is_not_added_again(engine, who, tmp_path):
    known = enrol_files(engine, save(tmp_path, alone(ADA))).portraits
    again = enrol_files(engine, save(tmp_path, alone(ADA), pair(BEN, ADA), alone(CAL), alone(CAL)), known)
    assert who(again) == [None, ADA, None, None]
    assert again.verdicts[0].outcome == "skipped"


def test_junk_is_reported_and_the_rest_goes_on(engine, tmp_path):
    save(tmp_path, alone(ADA), [])
    shutil.copy(tmp_path / "0.png", tmp_path / "Kopie.PNG")
    for name in (".DS_Store", "._0.png", "Thumbs.db", "broken.jpg", "broken.mp4"):
        (tmp_path / name).write_bytes(b"junk")
    (tmp_path / "empty").mkdir()
    (tmp_path / "@eaDir").mkdir()
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    read = []
    verdicts = enrol_files(engine, [tmp_path], progress=read.append).verdicts
    assert [verdict.source for verdict in verdicts] == list(map(str, read))
    assert {path.name: (v.outcome, v.reason[:12]) for path, v in zip(read, verdicts, strict=True)} == {
        "0.png": ("enrolled", "one face"),
        "1.png": ("refused", "no face foun"),
        "Kopie.PNG": ("skipped", "the same as "),
        ".DS_Store": ("skipped", "not a photo "),
        "._0.png": ("skipped", "not a photo "),
        "Thumbs.db": ("skipped", "not a photo "),
        "broken.jpg": ("refused", "not a photo "),
        "broken.mp4": ("refused", "not a video,"),
        "empty": ("skipped", "the folder i"),
        "pipe.jpg": ("refused", "not an ordin"),
    }


def test_a_missing_path_is_the_users_mistake(engine, tmp_path):
    with pytest.raises(UserError, match="no file or folder"):
        enrol_files(engine, [tmp_path / "typo.jpg"])


@pytest.mark.parametrize(
    "picture",
    [
        pytest.param(cv2.resize(PICTURES[ADA][0], None, fx=25, fy=25), id="close-up"),
        pytest.param(PICTURES[ADA][0][25:105, 12:80], id="tight crop"),
        pytest.param(scene(*alone(ADA)) // 7, id="dark"),
        pytest.param(np.pad(scene(*alone(ADA)), ((0, 2680), (0, 3520), (0, 0)), "edge"), id="far off"),
    ],
)
def test_awkward_photos_enrol(engine, who, tmp_path, picture):
    cv2.imwrite(str(tmp_path / "a.jpg"), picture)
    assert who(enrol_files(engine, [tmp_path])) == [ADA]


def test_what_is_upside_down_is_refused_since_all_such_faces_look_alike(engine, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), turned := scene((CAL, 240, 1.6))[::-1, ::-1].copy())
    (verdict,) = enrol_files(engine, [tmp_path]).verdicts
    assert (verdict.outcome, "upside down" in verdict.reason) == ("refused", True)
    with pytest.raises(UserError, match="upside down"):
        enrol_pictures(engine, [(0, turned)], "door")


def test_too_small_a_face_is_refused_with_its_size(engine, tmp_path):
    (verdict,) = enrol_files(engine, save(tmp_path, [(ADA, 240, 0.27)])).verdicts
    assert verdict.outcome == "refused"
    assert "28" in verdict.reason


def footage(people_at, count=30):
    return [(index / RATE, scene(*people_at(index), number=index // 3)) for index in range(count)]


@pytest.mark.parametrize(
    ("people_at", "expected"),
    [
        pytest.param(lambda i: [(ADA, 180 + i, 1.2)] + [(BEN, 400, 0.8)] * (i > 12), ADA, id="a bystander"),
        pytest.param(lambda i: alone(BEN if i < 5 else ADA), ADA, id="a cut from someone else"),
        pytest.param(lambda i: [(ADA, 120 if i < 15 else 360, 1)], ADA, id="one person in two places"),
        pytest.param(lambda i: pair(ADA, BEN), None, id="two alike in prominence"),
    ],
)
def test_footage_gives_its_main_person_alone(engine, who, people_at, expected):
    enrolment = enrol_pictures(engine, footage(people_at), "door")
    assert who(enrolment) == [expected]
    assert expected is None or len(enrolment.portraits) >= 6


def test_a_long_clip_gives_a_bounded_set_from_its_start(engine, who, tmp_path, monkeypatch):
    monkeypatch.setattr(enrol, "LONGEST_CLIP_S", 14)
    shots = footage(lambda i: [(ADA if i < 14 * RATE else BEN, 200 + i % 50, 1 + i / 400)], 15 * RATE)
    enrolment = enrol_files(engine, [write_video(tmp_path / "a.MOV", (pixels for _, pixels in shots))])
    assert who(enrolment) == [ADA]
    assert 10 <= len(enrolment.portraits) <= MAX_PORTRAITS
    assert "first 14 s" in enrolment.verdicts[0].reason


def test_people_are_the_sub_folders_without_those_of_other_programs(tmp_path):
    for name in ("Zoë", "J. R.-Smith", "train", ".thumbnails", "__MACOSX"):
        (tmp_path / name).mkdir()
    (tmp_path / "notes.txt").touch()
    assert [name for name, _ in people_in(tmp_path)] == ["J. R.-Smith", "Zoë"]
    with pytest.raises(UserError, match="cannot read the folder"):
        people_in(tmp_path / "notes.txt")
