"""Editing the settings file, and guiding someone at a camera."""

import codecs
import tomllib

import pytest

from agent.web.camera_settings import edit
from agent.web.coach import Coach, Face
from streams.errors import UserError

SETTINGS = """# Mine.
workers = 1  # it is a small box

# The front.
[cameras.door]
source = "rtsp://a:${PASSWORD}@door/1"
# Tried 30 once.
smallest_face_px = 40

# Keep a week.
[retention]
events_days = 7
"""
ZONE = [[0.0, 0.0], [1.0, 0.0], [1.0, 0.5]]


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    (tmp_path / "config.toml").write_text(SETTINGS)
    return tmp_path / "config.toml"


@pytest.mark.parametrize(("start", "newline"), [(b"", "\n"), (codecs.BOM_UTF8, "\r\n")])
def test_edits_keep_every_comment_variable_and_line_ending(path, start, newline):
    path.write_bytes(start + SETTINGS.replace("\n", newline).encode())
    edit(path, "door", {"ignore": [ZONE]})
    edit(path, "yard", {"source": "0", "second_stream": ""})
    text = path.read_bytes().removeprefix(start).decode()
    assert set(SETTINGS.splitlines()) <= set(text.split(newline))
    expected = tomllib.loads(SETTINGS)
    expected["cameras"] = {"door": expected["cameras"]["door"] | {"ignore": [ZONE]}, "yard": {"source": "0"}}
    assert tomllib.loads(text) == expected

    edit(path, "door", None)
    assert path.read_bytes().startswith(start + b"# Mine.")
    assert "# Keep a week." in path.read_text()
    assert tomllib.loads(path.read_text("utf-8-sig")) == expected | {"cameras": {"yard": {"source": "0"}}}


@pytest.mark.parametrize(
    "text",
    [
        'cameras.door.source = "1"\nworkers = 1\n',
        'cameras = { door = { source = "1" } }\nworkers = 1\n',
        '[cameras]\ndoor = { source = "1" }',
    ],
)
def test_cameras_that_are_written_in_other_ways_can_be_edited(path, text):
    path.write_text(text)
    edit(path, "yard", {"source": "0"})
    edit(path, "door", {"watch": [ZONE]})
    cameras = {"door": {"source": "1", "watch": [ZONE]}, "yard": {"source": "0"}}
    assert tomllib.loads(path.read_text()) == tomllib.loads(text) | {"cameras": cameras}


def test_what_the_daemon_would_refuse_is_not_written(path):
    with pytest.raises(UserError, match="NOT_SET"):
        edit(path, "door", {"source": "${NOT_SET}"})
    assert path.read_text() == SETTINGS


def face(yaw=0, pitch=0, height_px=100, brightness=0.5):
    return Face(height_px, yaw, pitch, brightness)


def test_the_coach_asks_for_each_pose_in_turn():
    coach, hints = Coach(), []
    for pose in (face(), face(yaw=25), face(yaw=-25), face(pitch=-20), face(pitch=20)):
        hints.append(coach.hint)
        assert all(coach.see([pose, face(height_px=30)], 0.0) for _ in range(3))
    assert [hint.split()[-1] for hint in hints[:3]] == ["camera", "left", "right"]
    assert (coach.hint, coach.covered) == (None, ["front", "left", "right", "up", "down"])


def test_the_coach_gives_up_on_poses_that_never_come():
    coach = Coach()
    assert any(coach.see([face()], time_s) and coach.hint is None for time_s in range(25))
    assert coach.covered == ["front"]


@pytest.mark.parametrize(
    ("faces", "hint"),
    [
        ([], "Step in"),
        ([face(), face()], "One person"),
        ([face(height_px=30)], "closer"),
        ([face(brightness=0.05)], "dark"),
    ],
)
def test_a_picture_that_is_unfit_is_left_out_with_the_cure(faces, hint):
    coach = Coach()
    assert not coach.see(faces, 0.0)
    assert hint in coach.hint
