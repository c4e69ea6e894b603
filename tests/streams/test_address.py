from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.address import is_file, redact, spellings

PASSWORDS = st.text("ab1@#%/?:=& é\n", max_size=8)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://cam:p@ss#1@door.lan:554/h264", "rtsp://***@door.lan:554/h264"),
        ("http://door.lan/video.cgi?user=cam&pwd=secret", "http://door.lan/video.cgi***"),
        ("rtsp://door.lan/user=cam_password=secret_channel=1.sdp", "rtsp://door.lan/***"),
        ("rtsp:/cam:secret@door.lan/a", "***@door.lan/a"),
        ("clips/me@door.mp4", "clips/me@door.mp4"),
    ],
)
def test_what_is_shown_of_an_address(source, shown):
    assert redact(source) == shown


@settings(derandomize=True)
@given(PASSWORDS, st.sampled_from(["rtsp://cam:{}@door/a", "RTSP://cam:{}@door", "http://door/a?u=cam&pwd={}"]))
def test_no_part_of_any_password_is_shown(middle, template):
    assert "Z" not in redact(template.format(f"Z{middle}Z"))


@settings(derandomize=True)
@given(PASSWORDS)
def test_any_password_as_typed_reaches_the_right_host(password):
    url = urlsplit(spellings(f"rtsp://cam:Z{password}@door:554/a?b=1")[-1])
    assert (url.hostname, url.port, url.path, url.query) == ("door", 554, "/a", "b=1")
    assert unquote(url.password) == f"Z{password}"


@pytest.mark.parametrize("url", ["rtsp://door:554/a@b", "rtsp://cam:pw@door/a@b", "rtsp://cam:pw@[::1]:554/a"])
def test_a_plain_address_is_left_alone(url):
    assert spellings(url) == [url]


def test_files_are_told_from_cameras():
    assert all(map(is_file, ["0.mp4", "C:\\clips\\a.mp4", "12:30.mp4", "2027"]))
    assert not any(map(is_file, ["0", "/dev/video2", "webcam:HD Camera", "RTSP://door/a"]))
