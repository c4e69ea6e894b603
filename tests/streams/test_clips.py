"""Video as users bring it: rotated, unevenly timed, changing size, damaged."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from streams.clips import ClipWriter, gated_frames, pictures
from streams.errors import UserError
from streams.frames import Box, Request
from streams.geometry import Geometry
from tests.helpers.videos import RATE, noisy, scenery, with_blob, write_pacing, write_video

SCENE = scenery(322, 242)


def error(pixels, expected):
    return np.abs(pixels.astype(int) - expected).mean()


def times_s(path):
    return [time_s for time_s, _ in pictures(path)]


@pytest.mark.parametrize("turns", range(4))
def test_a_rotation_tag_gives_upright_pictures_patches_and_changes(tmp_path, turns):
    upright = [SCENE, with_blob(SCENE, 250, 30)]
    path = write_video(tmp_path / "a.mp4", [np.rot90(p, -turns) for p in upright], rotation=90 * turns, crf="8")
    assert error(next(pictures(path))[1], SCENE) < 3

    _, frame = gated_frames(path, lambda: Request((Box(13, 151, 55, 200),)))
    ((x, y, width, height),) = frame.changed
    assert (frame.width, frame.height) == (322, 242)
    assert 215 < x <= 250 < 270 <= x + width < 305
    assert y <= 30 < 50 <= y + height < 85
    assert {patch.box for patch in frame.patches} == {frame.changed[0], Box(13, 151, 55, 91)}
    for patch in frame.patches:
        x, y, width, height = patch.box
        assert error(patch.pixels, upright[1][y : y + height, x : x + width]) < 3


@pytest.mark.parametrize("tagged", [0, 1])
@pytest.mark.parametrize("turns", range(4))
def test_rotate_turns_a_picture_clockwise_on_top_of_its_tag(tmp_path, turns, tagged):
    path = write_video(tmp_path / "a.mp4", [np.rot90(SCENE, turns - tagged)], rotation=90 * tagged, crf="8")
    assert error(next(pictures(path, geometry=Geometry(rotate=90 * turns)))[1], SCENE) < 3


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264"])
@pytest.mark.parametrize(("stored", "aspect"), [((160, 240), 2), ((240, 240), Fraction(4, 3)), ((320, 120), 0.5)])
def test_a_pixel_aspect_tag_gives_square_pixels_in_pictures_patches_and_changes(tmp_path, name, stored, aspect):
    true = [scenery(), with_blob(scenery(), 250, 30)]
    path = write_video(tmp_path / name, [cv2.resize(each, stored) for each in true], aspect=aspect, crf="8")
    assert error(next(pictures(path))[1], true[0]) < 4
    _, frame = gated_frames(path, Request)
    (((x, y, width, height), pixels),) = [(patch.box, patch.pixels) for patch in frame.patches]
    assert (frame.width, frame.height) == (320, 240)
    assert 215 < x <= 250 < 270 <= x + width < 305
    assert error(pixels, true[1][y : y + height, x : x + width]) < 4


@pytest.mark.parametrize(
    ("tag", "setting", "shape"),
    [(None, 2, (240, 640)), (2, 1, (240, 320)), (2, 0.5, (480, 320)), (9, None, (240, 320))],
)
def test_pixel_aspect_overrules_the_tag_and_an_absurd_tag_is_ignored(tmp_path, tag, setting, shape):
    path = write_video(tmp_path / "a.mp4", [scenery()], aspect=tag)
    assert next(pictures(path, geometry=Geometry(pixel_aspect=setting)))[1].shape[:2] == shape


@pytest.mark.parametrize(
    ("codec", "pix_fmt", "name"),
    [
        ("libx264", "yuv444p", "a.mkv"),
        ("libx265", "yuv420p10le", "a.mp4"),
        ("mjpeg", "yuvj420p", "a.avi"),
        ("mjpeg", "yuvj422p", "a.avi"),
        ("rawvideo", "yuyv422", "a.avi"),
        ("rawvideo", "yuv420p", "a.nut"),
        ("png", "rgb24", "a.mov"),
    ],
)
def test_every_pixel_format_keeps_its_colours(tmp_path, codec, pix_fmt, name):
    vivid = np.clip(3 * SCENE.astype(int) - 220, 0, 255).astype(np.uint8)
    quality = {"crf": "8"} if codec.startswith("lib") else {"qmax": "2"}
    path = write_video(tmp_path / name, [vivid], codec, pix_fmt=pix_fmt, **quality)
    (frame,) = gated_frames(path, Request)
    assert error(frame.patches[0].pixels, vivid) < 4


def test_an_odd_size_is_cropped_to_its_last_pixel(tmp_path):
    path = write_video(tmp_path / "a.mov", [SCENE[:239, :319]], "png", pix_fmt="rgb24")
    (frame,) = gated_frames(path, Request)
    assert error(frame.patches[0].pixels[-1], SCENE[238, :319]) < 6
    assert error(frame.patches[0].pixels[:, -1], SCENE[:239, 318]) < 6


@pytest.mark.parametrize("reordered", ["0", "3"])
def test_uneven_times_are_true_and_start_at_zero(tmp_path, reordered):
    true_s = np.cumsum([0, *np.random.default_rng(0).choice([0.02, 0.05, 0.3, 12.0], 40)])
    path = write_video(tmp_path / "a.mkv", [SCENE] * 41, times_s=true_s + 7, bf=reordered)
    assert times_s(path) == pytest.approx(true_s, abs=1e-3)


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = write_pacing(tmp_path / "a.mkv", 1)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"T\xfcr\xff"))
    assert len(times_s(path)) == RATE


def test_a_bare_stream_has_times(tmp_path):
    assert times_s(write_pacing(tmp_path / "a.h264", 1)) == pytest.approx(np.arange(RATE) / RATE, abs=1e-3)


def test_size_format_and_clock_may_change_in_mid_stream(tmp_path):
    first = write_pacing(tmp_path / "1.ts", 1)
    second = write_pacing(tmp_path / "2.ts", 1, (480, 272), pix_fmt="yuv422p")
    (path := tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    frames = list(gated_frames(path, Request))
    assert [frame.width for frame in frames[-RATE - 1 :]] == [320] + [480] * RATE
    assert [frame.time_s for frame in frames[-RATE:]] == pytest.approx(1 + np.arange(RATE) / RATE, abs=1e-3)
    assert frames[-RATE].changed == ((0, 0, 480, 272),)


def remux(source, target, change):
    """Copy a video, with `change(index, data)` giving each packet's new bytes, or None to lose it."""
    with av.open(source) as original, av.open(target, "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for index, packet in enumerate(packet for packet in original.demux() if packet.size):
            if data := change(index, bytes(packet)):
                new = av.Packet(data)
                new.pts, new.dts, new.time_base = packet.pts, packet.dts, packet.time_base
                new.is_keyframe, new.stream = packet.is_keyframe, stream
                copy.mux(new)
    return target


FAULTS = {
    "joined late": lambda index, data: data if index >= 3 else None,
    "lost packet": lambda index, data: data if index != 5 else None,
    "lost keyframe": lambda index, data: data if index != 10 else None,
    "cut packet": lambda index, data: data if index != 5 else data[: len(data) // 2],
    "cut keyframe": lambda index, data: data if index != 10 else data[: len(data) * 2 // 3],
}


@pytest.mark.parametrize(
    ("codec", "suffix", "fault"),
    [("libx264", suffix, fault) for suffix in ("ts", "mkv") for fault in FAULTS]
    + [("libx265", "ts", fault) for fault in FAULTS if "cut" not in fault],  # only its transport betrays a cut slice
)
def test_only_true_pictures_come_from_a_damaged_stream(tmp_path, codec, suffix, fault):
    panning = (np.roll(SCENE, 3 * i, axis=1) + np.uint8(4 * (i % 3)) for i in range(30))
    whole = write_video(tmp_path / f"whole.{suffix}", panning, codec, keyframe_every=10)
    true = [pixels.tobytes() for _, pixels in pictures(whole)]
    got = [pixels.tobytes() for _, pixels in pictures(remux(whole, tmp_path / f"a.{suffix}", FAULTS[fault]))]
    assert sum(picture not in true for picture in got) == 0
    assert len(got) >= 20
    assert got[-10:] == true[-10:]


@pytest.mark.parametrize("index", [3, 5], ids=["picture", "keyframe"])
def test_a_hole_in_an_h265_transport_stream_gives_no_smeared_picture(tmp_path, index):
    panning = noisy((np.roll(SCENE, 3 * i, axis=1) for i in range(20)), 8)
    whole = write_video(tmp_path / "whole.ts", panning, "libx265", keyframe_every=5, crf="20")
    with av.open(whole) as container:
        data, hole = whole.read_bytes(), list(container.demux())[index].pos + 20 * 188
    (tmp_path / "a.ts").write_bytes(data[:hole] + data[hole + 7 * 188 :])
    true, got = ([pixels.tobytes() for _, pixels in pictures(path)] for path in (whole, tmp_path / "a.ts"))
    assert sum(picture not in true for picture in got) == 0
    assert got[-5:] == true[-5:]


@pytest.mark.parametrize(
    "options",
    [
        {"bf": "3", "x264-params": "b-pyramid=normal:open-gop=1"},
        {"x264-params": "slices=3:interlaced=1:cqm=jvt"},
        {"x264-params": "intra-refresh=1"},
        {"profile": "baseline"},
    ],
)
def test_no_picture_of_a_sound_stream_is_taken_for_damaged(tmp_path, options):
    assert len(times_s(write_pacing(tmp_path / "a.mp4", 5, **options))) == 5 * RATE


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [("a.mp4", b"", "not a video"), ("a.mp4", b"hello" * 99, "not a video"), ("a.txt", b"hello\n" * 999, "no video")],
)
def test_what_is_no_video_is_refused(tmp_path, name, contents, cause):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(UserError, match=cause):
        next(pictures(tmp_path / name))


def test_a_written_clip_keeps_its_times_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ClipWriter(tmp_path / "tür 12:30 %d.mp4") as writer:
        for time_s, size in [(0, 241), (0.1, 241), (1.5, 100)]:
            writer.write(time_s, SCENE[:size, :size].copy())
    assert times_s("tür 12:30 %d.mp4") == pytest.approx([0, 0.1, 1.5])


@pytest.mark.parametrize("name", ["a.unheard-of", "a.webm", "a.jpg", "missing/a.mp4"])
def test_a_clip_that_cannot_be_written_says_so(tmp_path, name):
    with pytest.raises(UserError, match="cannot write video"), ClipWriter(tmp_path / name) as writer:
        writer.write(0, SCENE)
