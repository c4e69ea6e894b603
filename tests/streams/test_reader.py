"""Reader processes on files: the credit protocol, in lockstep and live."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import zmq

from streams.clips import gated_frames
from streams.feed import Feed
from streams.messages import CameraDown, CameraUp, Delivery, Ended, Picture, Stats
from tests.helpers.readers import Rig
from tests.helpers.videos import RATE, scenery, with_blob, write_pacing, write_video


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Ten seconds, calm but for one visit, so that the reader dozes and wakes."""
    scene = scenery()
    pictures = (with_blob(scene, 3 * i - 250, 80, 40) if 100 <= i < 125 else scene for i in range(10 * RATE))
    return write_video(tmp_path_factory.mktemp("video") / "visit.mp4", pictures)


@pytest.fixture(scope="module")
def pacing(tmp_path_factory):
    return write_pacing(tmp_path_factory.mktemp("video") / "pacing.mp4")


def summary(frames):
    return [(f.time_s, f.changed, [(p.box, p.pixels.tobytes()) for p in f.patches]) for f in frames]


def test_replay_gives_the_frames_of_the_plain_gate_with_or_without_pictures(rig, visit):
    rig.feed.want_pictures("shown", 0.0, longest_px=160)
    for camera in ("plain", "shown"):
        rig.start(visit, camera, replay=True)
    assert [rig.until(Ended).error, rig.until(Ended).error] == [None, None]

    expected = summary(gated_frames(visit, lambda: rig.request))
    assert len(expected) > 12
    for camera in ("plain", "shown"):
        assert rig.seen(CameraUp, camera) == [CameraUp(camera, 320, 240)]
        assert summary(delivery.frame for delivery in rig.seen(Delivery, camera)) == expected
    pictures = rig.seen(Picture)
    assert [picture.time_s for picture in pictures] == pytest.approx(np.arange(10 * RATE) / RATE, abs=1e-4)
    assert {(picture.camera, picture.pixels.shape, picture.scale) for picture in pictures} == {
        ("shown", (120, 160, 3), 0.5)
    }


@pytest.mark.parametrize("replay", [True, False])
def test_a_missing_file_ends_with_its_cause(rig, tmp_path, replay):
    rig.start(tmp_path / "gone.mp4", replay=replay)
    assert "No such file" in rig.until(Ended).error


def test_a_change_of_size_is_an_outage(rig, tmp_path):
    parts = [write_pacing(tmp_path / f"{size[0]}.ts", 1, size).read_bytes() for size in [(320, 240), (480, 272)]]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    rig.start(tmp_path / "both.ts", replay=True)
    rig.until(Ended)
    assert rig.seen(CameraUp | CameraDown) == [
        CameraUp("door", 320, 240),
        CameraDown("door", "the picture changed from 320×240 to 480×272"),
        CameraUp("door", 480, 272),
    ]


def test_a_live_file_plays_at_its_own_pace_and_ends(rig, pacing):
    rig.start(pacing)
    assert rig.until(Ended).error is None
    first, *_, last = rig.seen(Delivery)
    assert last.frame.time_s > 1.5
    assert last.arrived_s - first.arrived_s == pytest.approx(last.frame.time_s - first.frame.time_s, abs=0.4)


def test_a_slow_worker_gets_the_newest_frame_and_drops_are_counted(rig, pacing):
    rig.start(pacing, loop=True)
    first = rig.until(Delivery)
    time.sleep(2.5)
    rig.until(Delivery)  # it answered the credit that was out
    asked_s = time.monotonic()
    newest = rig.until(Delivery)
    assert newest.frame.time_s - first.frame.time_s > 2.2  # past the end of the file, too
    assert newest.arrived_s > asked_s - 0.5
    assert rig.until(Stats).dropped >= 10


def test_a_new_worker_gets_the_state_and_a_whole_frame(rig, pacing):
    rig.start(pacing, loop=True)
    rig.until(Delivery, lambda delivery: delivery.frame.time_s > 0.3)
    rig.context.destroy(linger=0)
    rig.context = zmq.Context()
    rig.feed = Feed(rig.context, rig.feed.endpoint)
    rig.feed.ask("door", rig.request)
    assert rig.until(CameraUp) == CameraUp("door", 320, 240)
    assert rig.until(Delivery).frame.changed == ((0, 0, 320, 240),)


def test_a_new_reader_takes_over_the_credit_of_a_frozen_one(rig, pacing):
    frozen = rig.start(pacing, loop=True)
    rig.until(Delivery)
    os.kill(frozen.pid, signal.SIGSTOP)
    rig.start(pacing, loop=True)
    rig.until(CameraUp)
    assert rig.until(Delivery).frame.changed == ((0, 0, 320, 240),)


def test_a_reader_does_not_outlive_its_parent(pacing):
    script = f"""
import os
from streams.messages import Delivery
from tests.helpers.readers import Rig
rig = Rig()
rig.start({str(pacing)!r}, loop=True)
rig.until(Delivery)
print("reading", flush=True)
os.kill(os.getpid(), 9)
"""
    # The reader inherits the pipe, which therefore closes only when the reader has gone too.
    assert subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, timeout=30).stdout == b"reading\n"


def test_a_reader_loads_nothing_heavy():
    script = "import sys, streams.reader; print({'cv2', 'numba', 'scipy', 'PIL', 'agent'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_reader_that_was_held_up_does_not_work_through_its_backlog(rig, tmp_path):
    reader = rig.start(write_pacing(tmp_path / "a.mp4", keyframe_every=10), loop=True)
    before = rig.until(Delivery)
    os.kill(reader.pid, signal.SIGSTOP)
    time.sleep(3)
    os.kill(reader.pid, signal.SIGCONT)
    rig.until(Delivery, lambda delivery: delivery.frame.time_s > before.frame.time_s + 3)
    assert len(rig.seen(Delivery)) < 10  # of the 22 that were due
    assert rig.until(Stats, lambda stats: stats.dropped).dropped > 0
