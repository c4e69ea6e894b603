"""The gate and the dozing lookout, on encoded video: they must never lose a visit."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from streams.clips import gated_frames, pictures, sights
from streams.decoding import Decoder
from streams.frames import Box, Request
from streams.gate import Gate
from streams.lookout import Lookout
from streams.regions import islands, merge
from streams.source import Source
from tests.helpers.videos import RATE, noisy, scenery, with_blob, write_video

SCENE = scenery()
IDLE = Request(interval_s=0.2)
CBR = {"b": "400k", "maxrate": "400k", "bufsize": "400k", "nal-hrd": "cbr"}
ENCODINGS = {
    "variable bit rate": (2, {}),
    "constant bit rate": (5, CBR),
    "long keyframe interval": (2, {"keyframe_every": 150}),
    "reordered": (2, {"bf": "3"}),
    "refreshed bit by bit": (2, {"x264-params": "intra-refresh=1"}),
    "H.265": (2, {"codec": "libx265"}),
    "motion JPEG": (2, {"codec": "mjpeg", "qmax": "4"}),
}


def watch(path, request=IDLE):
    """The frames, and the share of the packets that were decoded."""
    with Source(str(path)) as source:
        gate, decoder = Gate(), Decoder(source.codec)
        offers = [gate.offer(sight.still, request) for sight in sights(source, Lookout(decoder, gate))]
        return [frame for frame in offers if frame], decoder.decoded / source.received


def holds(box, inner):
    return all(box[i] <= inner[i] and inner[i] + inner[i + 2] <= box[i] + box[i + 2] for i in (0, 1))


def film_visit(path, places, seconds, backdrop=lambda index: SCENE, sigma=2, contrast=30, **options):
    """A 20 px face at `places[index]`."""
    shots = (
        with_blob(backdrop(i), *places[i], contrast=contrast) if i in places else backdrop(i)
        for i in range(seconds * RATE)
    )
    return write_video(path, noisy(shots, sigma), **options)


def sightings(frames, places):
    """The indices of the frames that hold the whole face, as changed."""
    indexed = ((round(frame.time_s * RATE), frame) for frame in frames)
    return [i for i, f in indexed if i in places and any(holds(box, (*places[i], 20, 20)) for box in f.changed)]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_brief_visit_between_keyframes_is_seen_from_its_start(tmp_path, encoding):
    sigma, options = ENCODINGS[encoding]
    places = {i: (60 + 4 * (i - 98), 101) for i in range(98, 113)}
    frames, _ = watch(film_visit(tmp_path / "a.mkv", places, 10, sigma=sigma, **options))
    seen = sightings(frames, places)
    assert seen[0] <= 100
    assert len(seen) >= 4
    assert sum(bool(frame.changed) for frame in frames) <= len(seen) + 4  # and little else


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_faint_slow_walker_from_the_edge_is_seen_all_the_way(tmp_path, encoding):
    sigma, options = ENCODINGS[encoding]
    places = {i: (-20 + (i - 65) // 2, 101) for i in range(65, 180)}
    frames, _ = watch(film_visit(tmp_path / "a.mkv", places, 12, sigma=sigma, contrast=18, **options))
    assert np.diff([105, *sightings(frames, places), 180]).max() <= 1.5 * RATE


@pytest.mark.parametrize("rotation", [0, 90])
def test_movement_alone_wakes_the_lookout_at_once(tmp_path, rotation):
    ripples = np.broadcast_to(120 + 20 * np.sin(np.arange(320) * np.pi / 20)[:, None], (240, 320, 3)).astype(np.uint8)
    film = [ripples.copy() for _ in range(8 * RATE)]
    for index in range(93, len(film)):  # a part slides, so that the packets hold vectors and nothing new
        film[index][96:144, 96:160] = np.roll(ripples, 4 * (index - 92), axis=1)[96:144, 96:160]
    with Source(str(write_video(tmp_path / "a.mp4", film, rotation=rotation))) as source:
        gate, late_s = Gate(), []
        lookout = Lookout(Decoder(source.codec), gate)
        for chunk in source.chunks():
            for sight in lookout.feed(chunk):
                gate.offer(sight.still, IDLE)
                late_s += [chunk.time_s] * sight.late
    assert 93 / RATE <= late_s[0] <= 93 / RATE + 0.8


def test_someone_there_from_the_start_is_sent_and_followed(tmp_path):
    places = dict.fromkeys(range(8 * RATE), (100, 100))
    frames, decoded = watch(film_visit(tmp_path / "a.mp4", places, 8), Request((Box(90, 90, 40, 40),), 0.13))
    assert sightings(frames, places) == [0]
    assert [frame.patches[0].box for frame in frames[1:]] == [(90, 90, 40, 40)] * 59
    assert decoded == 1


@pytest.mark.parametrize("encoding", ["variable bit rate", "H.265", "motion JPEG"])
def test_a_calm_scene_is_hardly_decoded_and_gives_only_heartbeats(tmp_path, encoding):
    frames, decoded = watch(film_visit(tmp_path / "a.mkv", {}, 20, **ENCODINGS[encoding][1]))
    assert not any(frame.patches for frame in frames[1:])
    assert 0.99 < min(gaps_s := np.diff([frame.time_s for frame in frames])) <= max(gaps_s) < 3.01
    assert decoded < 0.45


def test_a_light_that_comes_on_shows_who_stood_in_the_dark(tmp_path):
    lit = with_blob(SCENE, 100, 100)
    frames, _ = watch(write_video(tmp_path / "a.mp4", noisy([lit // 16] * 70 + [lit] * 50, 2)))
    assert sightings(frames, dict.fromkeys(range(1, 120), (100, 100)))[0] in (70, 71, 72)
    assert not any(frame.patches for frame in frames if frame.time_s > 5.5)


def test_a_visit_in_front_of_swaying_trees_is_seen(tmp_path):
    leaves = np.random.default_rng(1).integers(40, 140, (30, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)

    def windy(index):
        return np.hstack([np.roll(leaves, round(5 * np.sin(index / 3)), axis=1), SCENE[:, 160:]])

    places = {i: (20 + 4 * (i - 305), 101) for i in range(305, 320)}
    frames, _ = watch(film_visit(tmp_path / "a.mp4", places, 22, windy))
    assert len(sightings(frames, places)) >= 4
    assert max(box.x + box.width for frame in frames[1:] for box in frame.changed) <= 200


def test_a_printed_clock_does_not_keep_the_decoder_awake(tmp_path):
    scene = scenery(640, 480)

    def clocked(index):
        return with_blob(scene, 600 + 8 * (index // RATE % 3), 8, side=8, contrast=100)

    places = {i: (60 + 4 * (i - 848), 201) for i in range(848, 863)}
    frames, decoded = watch(film_visit(tmp_path / "a.mp4", places, 60, clocked, sigma=0, preset="ultrafast"))
    assert len(sightings(frames, places)) >= 4
    assert decoded < 0.7


@pytest.mark.parametrize("name", ["car-detection.mp4", "bottle-detection.mp4"])
def test_dozing_misses_no_movement_in_real_video(shared, name):
    path = shared / "data/video" / name
    dozing_s = np.array([frame.time_s for frame in gated_frames(path, lambda: IDLE) if frame.changed])
    shots = [(time_s, pixels[..., 1].astype(int)) for time_s, pixels in pictures(path, 0.2, 160)]
    moved_s = [t for (_, a), (t, b) in itertools.pairwise(shots) if (np.abs(a - b) > 30).sum() >= 16]
    assert len(moved_s) > 20
    assert max(np.abs(dozing_s - time_s).min() for time_s in moved_s) <= 0.25


def test_cells_are_sums_of_their_own_pixels(tmp_path):
    with Source(str(write_video(tmp_path / "a.mp4", [scenery(330, 250)]))) as source:
        (still,) = Decoder(source.codec).decode(next(source.chunks()))
    luma = still._frame.to_ndarray()[:248, :328].reshape(31, 8, 41, 8).astype(int)
    assert (still.cells == luma[:, 1, :, 0::2].sum(-1) + luma[:, 5, :, 1::2].sum(-1)).all()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.builds(Box, st.integers(-9, 60), st.integers(-9, 60), st.integers(1, 25), st.integers(1, 25))))
def test_merged_boxes_hold_every_box_and_do_not_overlap(boxes):
    merged = merge(boxes)
    assert all(any(holds(outer, box) for outer in merged) for box in boxes)
    cover = np.zeros((100, 100), int)
    for x, y, width, height in merged:
        cover[y + 9 : y + 9 + height, x + 9 : x + 9 + width] += 1
    assert cover.max() <= 1


@settings(derandomize=True, deadline=None)
@given(arrays(bool, (14, 17), fill=st.just(False)), st.integers(1, 4))
def test_islands_cover_each_mark_once_and_tightly(mask, gap):
    windows = [mask[y : y + height, x : x + width] for x, y, width, height in islands(mask, gap)]
    assert sum(window.sum() for window in windows) == mask.sum()
    assert all(w[0].any() and w[-1].any() and w[:, 0].any() and w[:, -1].any() for w in windows)
