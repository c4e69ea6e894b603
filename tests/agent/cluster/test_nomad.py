"""A site on a real Nomad, through the faults that it is there for. It is slow to start, so one site meets them all."""

import itertools
import os
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest

from streams.events import Event
from tests.helpers.commands import assert_grammar, until
from tests.helpers.nomad_site import ODD, PASSWORD, NomadSite

pytestmark = pytest.mark.cluster

PARTITION_S = 30
DOORS = ("front", "back")
DESKS = ("desk", 'Zoë\'s "100%" {{$}} \\desk')


def names(events, camera):
    return {event["person"]["name"] for event in events if (event["type"], event["camera"]) == ("identified", camera)}


def moment_s(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def assert_each_visit_once(events, camera, film, until_s):
    """The film repeats, so each of its visits must be stored once a round.

    Only a visit that is under way when a node first gets a picture can be seen by two.
    """
    ours = [event for event in events if event["camera"] == camera and moment_s(event) < until_s]
    ups_s = [moment_s(event) for event in ours if event["type"] == "camera_up"]
    for visit in film.visits:
        starts = [event for event in ours if event["type"] == "appeared" and event["box"][0] in range(*visit.lane)]
        starts_s = sorted(map(moment_s, starts))
        assert starts_s[-1] > until_s - 1.5 * film.duration_s
        for before_s, after_s in itertools.pairwise(starts_s):
            shared = any(0 <= after_s - up_s < visit.end_s - visit.start_s for up_s in ups_s)
            assert round((after_s - before_s) / film.duration_s) in ((0, 1) if shared else (1,)), (camera, starts_s)


@pytest.mark.timeout(600)
def test_a_site_loses_and_doubles_nothing_through_a_partition_a_dead_hub_and_a_dead_machine(enrolled, sample, standing):
    clips = dict(zip((DOORS[0], DESKS[0], DOORS[1], DESKS[1]), itertools.cycle((sample.video, standing.video))))
    alone = names(enrolled.lines("replay", sample.video), "door")
    expected = {camera: alone if camera in DOORS else {standing.visits[0].name} for camera in clips}
    assert len(alone) == 2
    listener = enrolled.listen()

    def heard():
        return [event.to_message() for event in listener.drain(0.05)]

    def await_names(cameras, since_s, timeout_s):
        def all_named():
            events = [event for event in heard() if moment_s(event) > since_s]
            return all(names(events, camera) >= expected[camera] for camera in cameras)

        until(all_named, timeout_s)

    with NomadSite(enrolled, clips) as site:
        machines, nomad = site.machines, site.nomad
        await_names(clips, 0, 180)
        assert PASSWORD not in site.job + nomad("job", "inspect", "doorward")
        assert f"ODD={ODD}" in Path(f"/proc/{enrolled.status()['pid']}/environ").read_text().split("\0")
        assert site.places() == {"hub": ["main"], "cameras-1": ["annex"], "cameras-2": ["annex"]}
        until(lambda: [each["Status"] for each in nomad.get("/v1/deployments")] == ["successful"])

        # Both nodes are cut off and go on seeing, Nomad replaces them, and meanwhile the hub is killed.
        machines.cut()
        cut_s = time.time()
        await_names(clips, cut_s + 1, 90)
        hub = enrolled.status()["pid"]
        os.kill(hub, signal.SIGKILL)
        until(lambda: (enrolled.status() or {"pid": hub})["pid"] != hub, 60)
        time.sleep(max(0, cut_s + PARTITION_S - time.time()))
        machines.mend()
        mended_s = time.time()
        until(lambda: nomad.clients()["annex"] == "ready" and len(machines.processes("annex")) == 1, 90)

        # One node goes back to the annex, which then dies with all its tasks, and is started again.
        site.move("cameras-1")
        await_names([DOORS[0]], time.time(), 90)
        machines.kill("annex")
        killed_s = time.time()
        await_names([DOORS[0], DESKS[0]], killed_s + 1, 60)
        nomad.start_client("annex")
        until(lambda: nomad.clients()["annex"] == "ready", 60)
        until(lambda: site.places() == {"hub": ["main"], "cameras-1": ["main"], "cameras-2": ["main"]})
        status = enrolled.status()
        assert sorted(each["id"] for each in status["nodes"] if each["state"] == "up") == ["cameras-1", "cameras-2"]
        assert {each["id"]: each["state"] for each in status["cameras"]} == dict.fromkeys(clips, "up")
        published = heard()

    stored = enrolled.lines("events", "--since", 0)
    assert [event["seq"] for event in stored] == list(range(1, len(stored) + 1))
    assert published == [Event.from_message(event).to_message() for event in stored[: len(published)]]
    assert {camera: names(stored, camera) for camera in clips} == expected
    ended = {event["track"] for event in stored if event["type"] == "left"}
    assert_grammar([event for event in stored if event.get("track") in ended])
    assert {event.get("track") for event in stored if moment_s(event) < cut_s + 3} - {None} <= ended
    for camera in DOORS:
        assert_each_visit_once(stored, camera, sample, until_s=mended_s)
