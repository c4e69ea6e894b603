import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from agent.vision import photos
from agent.vision.photos import load_photo
from streams.errors import UserError

ORIENTATION = 0x0112
BGR = np.dstack(np.broadcast_arrays(np.arange(120) * 2, np.arange(80)[:, None] * 3, 200)).astype(np.uint8)
PHOTO = Image.fromarray(BGR[..., ::-1])


def assert_close(pixels, expected):
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 3


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.JPG", "RGB"), ("a.jpg", "CMYK"), ("a.heic", "RGB"), ("a.png", "RGBA"), ("a.webp", "RGB"), ("ü.tif", "CMYK")],
)
def test_every_kind_reads_like_a_plain_photo(tmp_path, name, mode):
    PHOTO.convert(mode).save(tmp_path / name)
    assert_close(load_photo(tmp_path / name), BGR)


@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.png", "a.tif"])
def test_the_exif_rotation_is_applied_once(tmp_path, name):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    PHOTO.transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif.tobytes())
    assert_close(load_photo(tmp_path / name), BGR)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_sixteen_bit_grey_is_scaled_not_clipped(tmp_path, name):
    Image.fromarray(BGR[..., 0].astype(np.uint16) * 257).save(tmp_path / name)
    assert_close(load_photo(tmp_path / name), BGR[..., [0, 0, 0]])


def test_what_is_transparent_stays_hidden(tmp_path):
    clear = PHOTO.copy()
    clear.putalpha(0)
    clear.save(tmp_path / "a.png")
    assert (load_photo(tmp_path / "a.png") == 128).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_large_photo_is_shrunk_whatever_its_suffix(tmp_path, kind):
    PHOTO.resize((480, 320)).save(tmp_path / "a.heic", kind)
    assert_close(load_photo(tmp_path / "a.heic", longest_px=110), BGR)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.heic", "a.webp"])
def test_a_photo_that_is_cut_short_is_refused(tmp_path, name):
    PHOTO.save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(UserError, match=r"cut short|not a photo"):
        load_photo(path)


def test_other_files_are_refused_with_the_cause(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="No such file"):
        load_photo(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_text("not a photo")
    with pytest.raises(UserError, match="not a photo"):
        load_photo(tmp_path / "a.jpg")
    monkeypatch.setattr(photos, "MAX_PHOTO_BYTES", 5)
    with pytest.raises(UserError, match="over the limit"):
        load_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(tmp_path, side):
    PHOTO.save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(UserError, match="120 megapixels"):
        load_photo(path)
