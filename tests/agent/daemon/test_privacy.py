import json
import os
import re
import signal
import stat
import zipfile

import pytest

from store.database import Database
from streams import endpoints
from tests.helpers.commands import assert_grammar, cameras, descendants, until
from tests.helpers.logs import all_bytes, traces
from tests.helpers.programs import require

JPEG_TABLES = 700  # bytes at the start that all JPEGs of one quality share


def test_enrolling_renaming_and_forgetting_reach_a_running_daemon_and_leave_no_byte(doorward, standing, tmp_path):
    daemon, listener = doorward.daemon(standing.video), doorward.listen()
    listener.next("appeared")
    doorward("enroll", "Zoë Quixley", standing.gallery, "--consent", "agreed by Quixley")
    named = listener.next("identified")
    assert named.person.name == "Zoë Quixley"

    doorward("rename", "ZOË QUIXLEY", "Zed Quixley")
    doorward("export", "zed quixley", "zed.zip")
    with zipfile.ZipFile(tmp_path / "zed.zip") as export:
        held = {name: export.read(name) for name in export.namelist()}
    assert {name.split("/")[0] for name in held} >= {"portraits", "templates", "thumbnails"}
    assert json.loads(held["events.json"])[-1]["person"]["name"] == "Zed Quixley"
    assert json.loads(held["person.json"])["consent"] == "agreed by Quixley"
    assert f"portraits/{json.loads(held['visits.json'])[0]['portrait_id']}.jpg" in held
    faces = [data[JPEG_TABLES:] for name, data in held.items() if name.endswith(".jpg")]
    assert all(traces(face, all_bytes(doorward.data_folder)) for face in faces)

    doorward("forget", "Zed Quixley", "--yes")
    retracted = listener.next("retracted", track=named.track)
    assert (retracted.person, retracted.reason) == (None, "erased")
    left = all_bytes(doorward.data_folder)
    assert b"quixley" not in left.lower()
    assert not any(traces(face, left) for face in faces)
    assert daemon.stop() == 0
    assert_grammar([event.to_message() for event in listener.drain()])
    assert "Quixley" not in daemon.stdout + daemon.stderr + doorward("events").stdout


@pytest.mark.parametrize(("setting", "kept"), [("", [1, 1]), ('thumbnails = "all"', [0, 1, 1])])
def test_a_strangers_face_is_kept_only_if_the_operator_asks(enrolled, sample, setting, kept):
    enrolled.configure(f"[retention]\n{setting}\n" + cameras(door=sample.video))
    before = all_bytes(enrolled.data_folder).count(b"JFIF")
    daemon, listener = enrolled.daemon(), enrolled.listen()
    listener.next("camera_down")
    assert sum(event.type == "left" for event in listener.events) == 3
    modes = [path.stat().st_mode for path in (enrolled.data_folder, enrolled.data_folder / "doorward.db")]
    assert [stat.S_IMODE(mode) for mode in modes] == [0o700, 0o600]
    daemon.stop()
    assert {path.name for path in enrolled.data_folder.iterdir()} == {
        "config.toml",
        "daemon.lock",
        "doorward.db",
        "web",
    }
    assert all_bytes(enrolled.data_folder).count(b"JFIF") <= before + len(kept)
    with Database(enrolled.data_folder / "doorward.db") as database:
        rows = database.rows("SELECT outcome = 'identified' FROM thumbnails JOIN visits ON id = visit_id")
        assert sorted(named for (named,) in rows) == kept
        assert database.value("SELECT max(length(details)) FROM events") < 300


def test_the_daemon_deletes_old_events_and_a_late_subscriber_is_told(enrolled, standing):
    enrolled.configure(f"[retention]\nevents_days = {1 / 86400}")
    enrolled.daemon(standing.video)
    last = enrolled.listen().next("identified").seq
    until(lambda: enrolled.lines("events") == [])
    enrolled.start("watch", "--since", 0).wait_for(f"events 1 to {last} were older than the retention period")


def test_a_run_on_local_sources_connects_to_nothing_but_its_own_sockets(enrolled, sample, tmp_path):
    calls = "trace=socket,connect,bind,sendto,sendmsg"
    strace = [require("strace"), "-f", "--seccomp-bpf", "-qq", "-s", "200", "-e", calls, "-o", tmp_path / "trace"]
    traced = enrolled.start("run", sample.video, prefix=strace)
    try:
        enrolled.listen().next("identified")
    finally:
        os.kill(descendants(traced.process.pid)[0], signal.SIGTERM)
    assert traced.process.wait(10) == 0
    trace = (tmp_path / "trace").read_text()
    (listening,) = [line for line in trace.splitlines() if "sa_family=AF_INET" in line]
    assert re.search(r'bind\(.*"127\.0\.0\.1"', listening)  # the dashboard
    places = set(re.findall(r'sun_path="([^"]+)"', trace))
    assert {place.rpartition("/")[0] for place in places} == {str(endpoints.socket_folder(enrolled.data_folder))}
