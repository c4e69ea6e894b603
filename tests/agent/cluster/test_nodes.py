"""A hub and nodes as plain commands, on loopback."""

import http.client
from contextlib import ExitStack, closing, suppress

import pytest
import zmq

from agent.cluster.protocol import Report
from agent.daemon.previews import TO_WATCH, Viewer
from agent.daemon.protocol import CUT_OFF, GalleryRequest
from streams.keys import Key
from streams.typed import tagged
from tests.helpers.commands import assert_grammar, cameras, descendants, until
from tests.helpers.rtsp import free_port


def check(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection, suppress(ConnectionError):
        connection.request("GET", path)
        return connection.getresponse().status


def start_hub(doorward):
    address = f"127.0.0.1:{free_port()}"
    hub = doorward.start("hub", "--listen", address)
    hub.wait_for("Ready")
    return hub, address


def test_a_node_follows_the_gallery_shows_its_camera_and_drops_both_when_cut_off(enrolled, standing, tmp_path):
    enrolled.configure("[cluster]\ncut_off_s = 5\n" + cameras(desk=standing.video) + "loop = true\n")
    enrolled("keys", "attic", "--node")
    name, port, file = standing.visits[0].name, free_port(), tmp_path / "hub.txt"
    options = ("--hub-file", file, "--key", "attic.key", "--name", "upstairs", "--health", f"127.0.0.1:{port}")
    prefix = ("env", f"DOORWARD_DATA={tmp_path / 'node-data'}")
    node = enrolled.start("node", "desk", "porch", *options, prefix=prefix)
    until(lambda: check(port, "/live") == 200)
    assert check(port, "/ready") == 503
    _, address = start_hub(enrolled)
    file.write_bytes(f"\ufeff{address}\r\n".encode())
    listener = enrolled.listen()
    first = listener.next("identified", 120)
    assert (first.camera, first.person.name) == ("desk", name)
    assert check(port, "/ready") == 200
    assert "no camera called 'porch'" in node.stderr
    assert ["upstairs", "attic", "up"] in [line.split()[:3] for line in enrolled("status").stdout.splitlines()]

    with Viewer([enrolled.status()["workers"][0]["previews"]], ["desk"], TO_WATCH) as viewer:

        def shown():
            """Whom the node itself takes the face for."""
            previews = until(lambda: viewer.receive(1))
            assert previews[0].jpeg.startswith(b"\xff\xd8")
            return {mark.person_id for mark in previews[0].marks}

        until(lambda: first.person.id in shown())
        enrolled("forget", name, "--yes")
        until(lambda: shown() == {None})
    enrolled("import", standing.gallery)
    second = listener.next("identified")
    assert (second.person.name, second.person.id != first.person.id) == (name, True)

    processes = len(descendants(node.process.pid))
    allowed = (listed := enrolled.data_folder / "keys/nodes/attic.pub").read_text()
    listed.unlink()
    node.wait_for("Dropped the gallery", 60)
    until(lambda: len(descendants(node.process.pid)) == processes - 1)  # its reader
    listed.write_text(allowed)
    until(lambda: listener.next("camera_down").reason == CUT_OFF)
    listener.next("camera_up")
    assert listener.next("identified").person == second.person

    assert node.stop() == 0
    assert listener.next("camera_down").reason == "Doorward is stopping"
    until(lambda: enrolled.status()["nodes"] == [])
    assert enrolled.status()["cameras"][0]["cause"] == "no node serves it"
    assert_grammar([event.to_message() for event in listener.events])
    assert not (tmp_path / "node-data").exists()


def test_only_a_listed_key_gets_anything(enrolled, tmp_path):
    enrolled.configure(cameras(door="rtsp://cam:secret@127.0.0.1:1/door"))
    enrolled("keys", "attic", "--node")
    enrolled("keys", "phone")
    listed = Key.load(tmp_path / "attic.key")
    Key.new(listed.server).save(tmp_path / "unlisted.key")
    hub, address = start_hub(enrolled)
    node = enrolled.start("node", "door", "--hub", address, "--key", "unlisted.key")
    keys = {"listed": listed, "unlisted": Key.new(listed.server), "subscriber": Key.load(tmp_path / "phone.key")}
    with zmq.Context() as context, ExitStack() as stack:
        sockets = {name: stack.enter_context(context.socket(zmq.DEALER)) for name in (*keys, "plain")}
        for name, socket in sockets.items():
            socket.linger = 0
            if name in keys:
                keys[name].secure(socket)
            socket.connect(f"tcp://{address}")
            for question in (Report(name, ("door",), ready=True), GalleryRequest("any", 0)):
                with suppress(zmq.Again):
                    socket.send_multipart([b"", tagged(question)], zmq.NOBLOCK)
        node.wait_for("does not allow this key")
        assert [name for name, socket in sockets.items() if socket.poll(0)] == ["listed"]
        answers = b"".join(sockets["listed"].recv_multipart()[1] for _ in range(2))
        assert b"cam:secret@" in answers
        assert b"\xff\xd8" in answers  # a portrait
        sockets["listed"].send_multipart([b"", b"not msgpack"])
        sockets["listed"].send(tagged(Report("no route", ())))
        until(lambda: enrolled.status()["malformed"] == 2)
    assert [each["id"] for each in enrolled.status()["nodes"]] == ["listed"]
    assert descendants(node.process.pid) == []
    assert "secret" not in hub.stderr + str(enrolled.status())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("node door --key a.key", "either --hub or --hub-file"),
        ("node door --key missing.key --hub 127.0.0.1", "cannot read the key"),
        ("node door --key own.key --hub 127.0.0.1", "the hub's own key"),
        ("node door --key a.key --hub 127.0.0.1:99999", "an address must look like"),
        ("node rtsp://cam:secret@127.0.0.1/ --key a.key --hub 127.0.0.1", "takes cameras' names"),
        ("nomad", "no camera"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(doorward, tmp_path, arguments, cause):
    (own := Key.new()).save(tmp_path / "own.key")
    Key.new(own.public).save(tmp_path / "a.key")
    refusal = doorward.refuses(*arguments.split())
    assert cause in refusal
    assert "secret" not in refusal


@pytest.mark.parametrize("name", ["${attr.kernel.name}", "%{ if true }"])
def test_a_name_that_nomad_would_expand_is_refused(doorward, name):
    doorward.configure(cameras(**{f'"{name}"': "0"}))
    assert name in doorward.refuses("nomad")


def test_a_job_holds_no_address_and_a_new_camera_changes_only_the_last_node(doorward):
    jobs = []
    for names in ("abc", "abcd"):
        doorward.configure(cameras(**dict.fromkeys(names, "rtsp://cam:hunter2@127.0.0.1/?token=${UNSET}")))
        jobs.append(doorward("nomad", "--cameras-per-node", 2).stdout.split("  group "))
    assert [before == after for before, after in zip(*jobs, strict=True)] == [True, True, True, False]
    assert not any(word in "".join(jobs[0]) for word in ("rtsp", "hunter2", "UNSET"))
