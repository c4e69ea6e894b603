"""Past a limit, the real command refuses, under a cap on its memory and CPU time that reading on would break."""

import shutil
import struct
import zlib

import av
import cv2
import numpy as np

from agent.demo.orl import orl_pictures
from tests.helpers.commands import json_lines
from tests.helpers.programs import require
from tests.helpers.videos import write_video


def capped(megabytes=1200):
    return [require("prlimit"), f"--data={megabytes << 20}", "--cpu=30"]


def black_png(side_px):
    """Small as a file, and three bytes a pixel once decoded."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    packer, row = zlib.compressobj(1), bytes(1 + 3 * side_px)
    first, same = (packer.compress(row) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    header = b"IHDR" + struct.pack(">IIBBBBB", side_px, side_px, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + first + same * (side_px - 1)) + chunk(b"IEND")


def write_png_video(path, png):
    with av.open(path, "w") as container:
        stream, packet = container.add_stream("png", 15), av.Packet(png)
        stream.cctx.pix_fmt = "rgb24"
        packet.pts, packet.dts, packet.is_keyframe, packet.stream = 0, 0, True, stream
        container.mux(packet)


def crowd():
    """Eighty faces."""
    return np.tile(np.hstack(orl_pictures(5)), (8, 1, 1))


def write_gigabytes(path):
    with path.open("wb") as file:
        file.truncate(3 << 30)
    return path


def test_photos_and_clips_past_a_limit_are_refused_and_the_rest_goes_on(enrolled, sample, tmp_path):
    (folder := tmp_path / "inputs").mkdir()
    (folder / "vast.png").write_bytes(vast := black_png(24_000))
    write_png_video(folder / "vast.mov", vast)
    write_png_video(folder / "large.mov", black_png(7_000))
    write_gigabytes(folder / "heavy.jpg")
    cv2.imwrite(str(folder / "crowd.jpg"), crowd())
    write_video(folder / "crowd.mp4", [crowd()] * 60)
    shutil.copy(next(sample.gallery.glob("*/1.png")), folder)
    result = enrolled("enroll", "Ann", "inputs", prefix=capped())
    rows = {row.split()[0].removeprefix("inputs/"): row for row in result.stdout.splitlines()}
    expected = {
        "vast.png": "limit of 120 megapixels",
        "vast.mov": "limit of 8192×4608",
        "large.mov": "7000×7000 is over the limit",
        "heavy.jpg": "limit of 200 MB",
        "crowd.jpg": "more than 50 people",
        "crowd.mp4": "more than 50 people",
        "1.png": "enrolled",
    }
    assert {name: rows[name] for name, words in expected.items() if words not in rows[name]} == {}


def test_a_replay_follows_64_faces_of_a_larger_crowd_and_refuses_a_vast_video(enrolled, tmp_path):
    write_video(tmp_path / "crowd.mp4", [crowd()] * 6)
    write_png_video(tmp_path / "vast.mov", black_png(24_000))
    result = enrolled("replay", "crowd.mp4", "vast.mov", "--json", prefix=capped(), check=False)
    assert (result.returncode, "limit of 8192×4608" in result.stderr) == (1, True)
    assert sum(event["type"] == "appeared" for event in json_lines(result.stdout)) == 64


def test_texts_past_a_limit_are_refused(doorward, tmp_path):
    heavy = write_gigabytes(tmp_path / "heavy")
    for arguments, words in [
        (["enroll", "é" * 50_000, "."], "at most 200 characters"),
        (["enroll", "Ann", ".", "--consent", "x" * 100_000], "at most 2000 characters"),
        (["run", "--config", heavy], "over 1 MB"),
        (["watch", "--key", heavy], "not a key"),
        (["restore", heavy], "not a backup"),
    ]:
        assert words in doorward.refuses(*arguments, prefix=capped(300))
