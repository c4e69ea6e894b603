"""Small videos with known contents."""

from fractions import Fraction

import av
import numpy as np

RATE = 15


def scenery(width=320, height=240, seed=0):
    """A still, textured BGR scene."""
    rng = np.random.default_rng(seed)
    blocks = rng.integers(80, 150, (height // 40 + 1, width // 40 + 1, 3)).repeat(40, 0).repeat(40, 1)
    grain = rng.integers(-8, 9, (height // 2 + 1, width // 2 + 1, 1)).repeat(2, 0).repeat(2, 1)
    return (blocks[:height, :width] + grain[:height, :width]).astype(np.uint8)


def with_blob(scene, x, y, side=20, contrast=50):
    """A copy of the scene with a lighter square, which stands for a face."""
    picture = scene.copy()
    area = picture[max(y, 0) : max(y + side, 0), max(x, 0) : max(x + side, 0)]
    area[:] = np.clip(area.astype(int) + contrast, 0, 255)
    return picture


def noisy(pictures, sigma, seed=0):
    """The pictures as a sensor would give them."""
    rng, grains = np.random.default_rng(seed), None
    for picture in pictures:
        if grains is None:
            grains = rng.normal(0, sigma, (11, *picture.shape[:2], 1)).round().astype(np.int16)
        yield np.clip(picture + grains[rng.integers(len(grains))], 0, 255).astype(np.uint8)


def write_video(
    path, pictures, codec="libx264", keyframe_every=30, times_s=None, rotation=0, pix_fmt=None, aspect=None, **options
):
    """Encode BGR pictures as a camera would. `rotation` is the tag's: degrees anticlockwise that make them upright."""
    defaults = {
        "libx264": {"preset": "veryfast", "bf": "0", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0:scenecut=0:open-gop=0:pools=none"},
    }.get(codec, {})
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, RATE, defaults | {"g": str(keyframe_every)} | options)
        stream.cctx.pix_fmt = pix_fmt or ("yuvj420p" if codec == "mjpeg" else "yuv420p")
        stream.cctx.thread_count = 1
        if times_s is not None:
            stream.cctx.time_base = Fraction(1, 1000)
        if aspect:
            stream.cctx.sample_aspect_ratio = Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.cctx.height, stream.cctx.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            if times_s is not None:
                frame.pts, frame.time_base = round(times_s[index] * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_pacing(path, seconds=2, size=(320, 240), **options):
    """A video in which something always moves."""
    scene = scenery(*size)
    return write_video(path, (with_blob(scene, 20 + 4 * (i % 45), 60, 40) for i in range(seconds * RATE)), **options)
