"""Each fault is caused for real. How quickly each is mended is measured in tests/benchmarks/recovery.py."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest
import zmq

from store.database import Database
from streams import endpoints
from tests.helpers.commands import assert_grammar, cameras, descendants, is_running, until
from tests.helpers.logs import all_bytes
from tests.helpers.programs import require, unavailable
from tests.helpers.rtsp import RtspServer
from tests.helpers.videos import write_pacing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")


def finish(doorward, daemon, listener):
    """Stop the daemon, and check that the subscriber got exactly what was stored, with every track closed."""
    family = descendants(daemon.process.pid)
    assert daemon.stop() == 0
    until(lambda: not any(map(is_running, family)), 5)
    stored = doorward.lines("events", "--since", 0)
    assert [event.seq for event in listener.drain(0.2)] == [event["seq"] for event in stored]
    assert_grammar(stored)
    assert "Traceback" not in daemon.stderr
    return stored


def test_killed_and_hung_processes_are_replaced_while_the_other_camera_carries_on(enrolled, standing, tmp_path):
    other = write_pacing(tmp_path / "other.mp4")
    enrolled.configure("workers = 2\n" + cameras(door=standing.video, other=other) + "loop = true")
    daemon, listener = enrolled.daemon(), enrolled.listen()
    named = listener.next("identified")
    for part, number, cause in [
        ("cameras", signal.SIGKILL, "its reader was killed by signal 9"),
        ("cameras", signal.SIGSTOP, "its reader hung"),
        ("workers", signal.SIGKILL, "its worker was killed by signal 9"),
        ("workers", signal.SIGSTOP, "its worker hung"),
    ]:
        os.kill(victim := enrolled.status()[part][0]["pid"], number)
        assert listener.next("left", track=named.track).person == named.person
        assert listener.next("camera_down", camera="door").reason == cause
        listener.next("camera_up", camera="door")
        named = listener.next("identified")
        assert not is_running(victim)
    stored = finish(enrolled, daemon, listener)
    assert [event["type"] for event in stored if event["camera"] == "other"] == ["camera_up", "camera_down"]


def test_cameras_that_fail_come_back_and_no_password_shows(enrolled, standing, tmp_path):
    small, large = write_pacing(tmp_path / "small.mp4"), write_pacing(tmp_path / "large.mp4", size=(480, 360))
    with RtspServer(tmp_path, password="hunter2@#") as server:
        server.publish("door", small)
        server.kill()
        enrolled.env["PASSWORD"] = "hunter2@#"
        door = f"rtsp://cam:${{PASSWORD}}@127.0.0.1:{server.port}/door"
        wrong = f"rtsp://cam:hunter2-old@127.0.0.1:{server.port}/door?password=hunter2"
        enrolled.configure(cameras(door=door, wrong=wrong, steady=small) + "loop = true")
        daemon, listener = enrolled.daemon(), enrolled.listen()
        assert "refused" in listener.next("camera_down", camera="door").reason
        server.start()
        assert listener.next("camera_up", camera="door").size == (320, 240)
        server.freeze()
        listener.next("camera_down", camera="door")
        server.thaw()
        listener.next("camera_up", camera="door")
        server.publish("door", large)
        listener.next("camera_up", camera="door", size=(480, 360))
        server.publish("door", standing.video)
        named = listener.next("identified", camera="door")
        server.kill()
        listener.next("left", track=named.track)
        listener.next("camera_down", camera="door")
    shown = [enrolled("status").stdout, enrolled("status", "--json").stdout, enrolled("events").stdout]
    shown += [Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(daemon.process.pid)]
    stored = finish(enrolled, daemon, listener)
    (enrolled.data_folder / "config.toml").unlink()
    assert "hunter2" not in "".join([*shown, daemon.stdout, daemon.stderr])
    assert b"hunter2" not in all_bytes(enrolled.data_folder)
    assert any("password" in event.get("reason", "") for event in stored if event["camera"] == "wrong")
    assert [event["type"] for event in stored if event["camera"] == "steady"] == ["camera_up", "camera_down"]


def test_kill_9_leaves_no_orphan_and_the_next_run_closes_its_tracks(enrolled, standing):
    daemon, listener = enrolled.daemon(standing.video), enrolled.listen()
    named = listener.next("identified")
    family = descendants(daemon.process.pid)
    os.kill(enrolled.status()["workers"][0]["pid"], signal.SIGSTOP)  # so that it cannot notice by itself
    daemon.process.kill()
    until(lambda: not any(map(is_running, family)), 5)
    daemon = enrolled.daemon(standing.video)
    assert listener.next("left", track=named.track).person == named.person
    listener.next("identified")
    assert "already running" in enrolled.refuses("run")
    assert enrolled.status()["pid"] == daemon.process.pid
    assert [event["type"] for event in finish(enrolled, daemon, listener)[-2:]] == ["left", "camera_down"]


@pytest.fixture
def small_disk(enrolled, tmp_path):
    """The data folder on a 2 MB disk, in a mount namespace of its own. Gives the prefix that runs a command there."""
    folder, unshare = enrolled.data_folder, [require("unshare"), "--map-root-user", "--mount"]
    shutil.copy(folder / "doorward.db", tmp_path)
    script = 'mount -t tmpfs -o size=2m,mode=700 disk "$0" && cp "$1" "$0" && echo mounted && exec cat'
    command = [*unshare, "sh", "-c", script, folder, tmp_path / "doorward.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            unavailable("cannot mount a tmpfs in a namespace")
        enter = [require("nsenter"), f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield enter, Path(f"/proc/{holder.pid}/root{folder}")


def test_a_full_disk_is_named_and_holds_events_back_until_there_is_room(enrolled, small_disk, sample, standing):
    prefix, folder = small_disk
    daemon = enrolled.daemon(standing.video, prefix=prefix)
    (link := enrolled.working_folder / "s").symlink_to(folder / "sockets")
    listener = enrolled.listen(f"ipc://{link}/events")
    named = listener.next("identified")
    with pytest.raises(OSError, match="No space"):
        (folder / "filler").write_bytes(bytes(4 << 20))
    assert "is full" in enrolled.refuses("rename", named.person.name, "Zed", prefix=prefix)
    os.kill(json.loads(enrolled("status", "--json", prefix=prefix).stdout)["cameras"][0]["pid"], signal.SIGKILL)
    daemon.wait_for("is full")
    assert "held back" in enrolled("status", prefix=prefix).stdout
    assert listener.subscriber.receive(0.5) is None
    (folder / "filler").unlink()
    assert listener.next("left", track=named.track).person == named.person
    listener.next("identified")
    assert [event.seq for event in listener.events] == list(range(1, len(listener.events) + 1))
    with Database(folder / "doorward.db") as database:
        database.check()


def test_a_jump_of_the_clock_is_named_and_deletes_nothing(enrolled, standing, tmp_path):
    library = subprocess.check_output([require("faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"], text=True)
    (offset := tmp_path / "offset").write_text("+0")
    enrolled("enroll", name := standing.visits[0].name, "--expires", "30d")
    faked = [f"LD_PRELOAD={library.strip()}", f"FAKETIME_TIMESTAMP_FILE={offset}", "FAKETIME_NO_CACHE=1"]
    faked += ["FAKETIME_DONT_FAKE_MONOTONIC=1", "NO_FAKE_STAT=1"]
    daemon, listener = enrolled.daemon(standing.video, prefix=["env", *faked]), enrolled.listen()
    before = listener.next("identified")
    offset.write_text("+400d")
    daemon.wait_for("clock jumped forward")
    assert listener.next("retracted").moment - before.moment > timedelta(days=399)  # their enrolment seems over
    offset.write_text("+0")
    daemon.wait_for("clock jumped back")
    assert listener.next("identified").person.name == name
    assert finish(enrolled, daemon, listener)[0]["seq"] == 1


def test_sighup_reloads_only_what_changed_and_a_bad_file_changes_nothing(enrolled, standing, tmp_path):
    door, other = cameras(door=standing.video), write_pacing(tmp_path / "other.mp4")
    enrolled.configure(door + cameras(old=other) + "loop = true")
    daemon, listener = enrolled.daemon(), enrolled.listen()
    listener.next("identified")
    enrolled.configure("[cameras.door]\nsorce = 0")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for("did you mean `source`")
    enrolled.configure(door + cameras(new=other) + "loop = true")
    daemon.process.send_signal(signal.SIGHUP)
    assert listener.next("camera_down").camera == "old"
    assert listener.next("camera_up").camera == "new"
    assert [camera["id"] for camera in enrolled.status()["cameras"]] == ["door", "new"]
    kinds = [event["type"] for event in finish(enrolled, daemon, listener) if event["camera"] == "door"]
    assert kinds == ["camera_up", "appeared", "identified", "left", "camera_down"]


def test_malformed_messages_on_every_socket_are_dropped_and_counted(enrolled, standing):
    daemon, listener = enrolled.daemon(standing.video), enrolled.listen()
    junk = [
        b"",
        b"\xc1",
        b"\x91\x01",
        b"\x81\xa4type\x90",
        b"\x81\xa4type\xa5batch",
        b"\x82\xa4type\xa5since\xa3seq\xa1x",
    ]
    names = ["hub", "supervisor", "events-history"]
    with zmq.Context() as context:
        for name in names:
            with context.socket(zmq.DEALER) as socket:
                socket.connect(endpoints.private(enrolled.data_folder, name))
                for message in junk:
                    socket.send(message)
        with context.socket(zmq.DEALER) as socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as hang_ups:
            socket.linger = 0
            socket.connect(endpoints.private(enrolled.data_folder, "events-history"))
            socket.send(bytes(200 << 20), copy=False)
            assert hang_ups.poll(20_000)
            socket.disable_monitor()
    until(lambda: enrolled.status()["malformed"] == len(junk) * len(names))
    assert int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) < 150_000
    listener.next("identified")
    finish(enrolled, daemon, listener)


def test_overload_slows_every_camera_alike_and_is_reported(enrolled, tmp_path):
    clip = write_pacing(tmp_path / "busy.mp4")
    enrolled.configure("".join(cameras(**{name: clip}) + "loop = true\n" for name in "abc"))
    daemon, listener = enrolled.daemon(), enrolled.listen()
    for _ in "abc":
        listener.next("camera_up")
    worker = enrolled.status()["workers"][0]["pid"]

    def starve():
        os.kill(worker, signal.SIGSTOP)
        time.sleep(0.9)
        os.kill(worker, signal.SIGCONT)
        time.sleep(0.05)
        status = enrolled.status()
        return all(camera["overloaded"] for camera in status["cameras"]) and status

    rates = [camera["analysed_fps"] for camera in until(starve)["cameras"]]
    assert 0 < max(rates) < 2 * min(rates)
    daemon.wait_for("Overloaded")


def test_a_damaged_model_is_named_and_there_is_no_falling_back(enrolled, weights, tmp_path):
    enrolled.env["DOORWARD_MODELS"] = str(models := shutil.copytree(weights, tmp_path / "models"))
    spoilt = next(models.glob("*sface*"))
    spoilt.write_bytes(spoilt.read_bytes()[:-1])
    assert spoilt.name in enrolled.refuses("run")
    assert "damaged" in [file["state"] for file in enrolled.json("models")]


def test_a_worker_that_cannot_start_says_why(enrolled, tmp_path):
    enrolled.configure(f"trained = '{tmp_path}/nowhere'")
    assert "nowhere" in enrolled.refuses("run")


def test_a_damaged_database_is_named_and_a_backup_mends_it(enrolled):
    enrolled("backup", "saved.zip")
    before, path = enrolled.json("people"), enrolled.data_folder / "doorward.db"
    path.write_bytes(spoilt := path.read_bytes()[:12288].ljust(path.stat().st_size, b"\xff"))
    assert "damaged" in enrolled.refuses("run")
    assert path.read_bytes() == spoilt
    enrolled("restore", "--force", "saved.zip")
    assert enrolled.json("people") == before
