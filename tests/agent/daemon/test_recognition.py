"""From video to events, through the real processes."""

import shutil

import av
import cv2
import numpy as np
import pytest

from streams.clips import pictures
from tests.helpers.commands import assert_grammar, cameras, json_lines, until
from tests.helpers.rtsp import RtspServer
from tests.helpers.videos import write_video


def names(events, camera=None):
    return {e["person"]["name"] for e in events if e["type"] == "identified" and camera in (None, e["camera"])}


def decisions(events, camera):
    ours = (event for event in events if event["camera"] == camera)
    return [{key: value for key, value in event.items() if key not in ("seq", "time")} for event in ours]


def cast(film):
    return {visit.name for visit in film.visits if visit.enrolled}


def test_a_replay_names_the_enrolled_decides_the_same_beside_bad_files_and_stores_nothing(enrolled, sample, tmp_path):
    first = enrolled.lines("replay", sample.video)
    assert_grammar(first)
    assert names(first) == cast(sample)
    assert sorted(event["outcome"] == "identified" for event in first if event["type"] == "left") == [False, True, True]
    (tmp_path / "notes.mp4").write_text("not a video")
    others = "notes.mp4", shutil.copy(sample.video, tmp_path / "b.mp4")
    again = enrolled("replay", *others, sample.video, "--annotate", "x.mp4", "--json", check=False)
    assert (again.returncode, len(again.stderr.splitlines()), "notes" in again.stderr) == (1, 1, True)
    assert decisions(json_lines(again.stdout), "door") == decisions(first, "door")
    assert enrolled.lines("events") == []
    with av.open(tmp_path / "x-door.mp4") as drawn, av.open(sample.video) as source:
        pairs = list(zip(drawn.decode(video=0), source.decode(video=0), strict=True))
    boxed = [
        (abs(a.to_ndarray(format="rgb24").astype(int) - b.to_ndarray(format="rgb24")) > 80).sum() for a, b in pairs
    ]
    assert boxed[0] == 0
    assert max(boxed) > 300


def test_a_squeezed_camera_on_its_side_is_put_right_by_its_settings_live_and_in_replay(enrolled, sample, tmp_path):
    true = [pixels for _, pixels in pictures(sample.video)]
    stored = (cv2.resize(np.rot90(each), None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA) for each in true)
    video = write_video(tmp_path / "porch.mp4", stored)
    enrolled.configure(f'[cameras.porch]\nsource = "{video}"\nloop = true\nrotate = 90\npixel_aspect = 2\n')
    assert names(enrolled.lines("replay", video)) == cast(sample)
    height, width = true[0].shape[:2]
    assert f"{width}×{height}" in enrolled("doctor").stdout
    watcher = enrolled.start("watch", "--json", "--since", 0)
    enrolled.daemon()
    until(lambda: names(json_lines(watcher.stdout.rpartition("\n")[0])) == cast(sample), 90)


def test_templates_for_another_engine_are_made_from_the_stored_portraits(enrolled, sample):
    enrolled.configure('engine = "classic"')
    named = names(enrolled.lines("replay", sample.video))
    assert named
    assert named <= cast(sample)


def test_the_demo_works_without_weights_says_so_and_leaves_nothing(doorward):
    del doorward.env["DOORWARD_MODELS"]
    result = doorward("demo", "--once", "--json")
    events = json_lines(result.stdout)
    assert_grammar(events)
    assert "classic" in result.stderr
    assert names(events)
    assert all(name in result.stderr for name in names(events))
    assert not (doorward.data_folder / "doorward.db").exists()


def watch_two_cameras(doorward, folder, clips, expected):
    """Each camera's names reach `doorward watch`, and nobody else's."""
    with RtspServer(folder) as server:
        doorward.configure(cameras(**{name: server.publish(name, clip) for name, clip in clips.items()}))
        watcher = doorward.start("watch", "--json", "--since", 0)
        doorward.daemon()

        def heard():
            events = json_lines(watcher.stdout.rpartition("\n")[0])
            return {camera: names(events, camera) for camera in clips}

        until(lambda: all(heard()[camera] >= expected[camera] for camera in clips), 90)
        assert heard() == expected


def test_two_rtsp_cameras_reach_a_subscriber_in_another_process(enrolled, sample, standing, tmp_path):
    clips, expected = {"a": sample.video, "b": standing.video}, {"a": cast(sample), "b": cast(standing)}
    watch_two_cameras(enrolled, tmp_path, clips, expected)


@pytest.fixture
def signers(shared):
    """Each person's clips. A, B and C are enrolled from their first."""
    return {folder.name: sorted(folder.glob("*.mkv")) for folder in sorted((shared / "data/video/signers").iterdir())}


def enrol_signers(doorward, signers):
    for name in "ABC":
        (folder := doorward.working_folder / "gallery" / name).mkdir(parents=True)
        shutil.copy(signers[name][0], folder)
    doorward("import", "gallery")


@pytest.mark.parametrize(("engine", "at_least"), [("neural", 12), ("classic", 8)])
def test_real_people_are_named_rightly_and_strangers_never(doorward, signers, engine, at_least):
    doorward.configure(f'engine = "{engine}"')
    enrol_signers(doorward, signers)
    probes = {clip: name for name, clips in signers.items() for clip in clips[name in "ABC" :]}
    events = doorward.lines("replay", *probes)
    assert_grammar(events)
    right = 0
    for clip, name in probes.items():
        assert names(events, clip.stem) <= {name}, clip
        ends = [event for event in events if event["camera"] == clip.stem and event["type"] == "left"]
        signer = max(ends, key=lambda event: event["box"][3])  # a bystander is far behind
        assert signer["evidence"]["gsim"] is not None, clip
        right += signer["outcome"] == "identified"
    assert right >= at_least


def test_real_people_over_rtsp(doorward, signers, tmp_path):
    enrol_signers(doorward, signers)
    watch_two_cameras(doorward, tmp_path, {"a": signers["A"][1], "b": signers["B"][1]}, {"a": {"A"}, "b": {"B"}})


def test_videos_without_faces_give_no_verdict(enrolled, shared):
    events = enrolled.lines("replay", *sorted((shared / "data/video").glob("*.mp4")))
    assert sum(event["type"] == "camera_up" for event in events) == 2
    assert not {event["type"] for event in events} & {"identified", "unknown"}
