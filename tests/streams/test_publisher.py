import socket

import pytest
import zmq

from streams import endpoints
from streams.client import ask_status
from streams.errors import UserError
from streams.keys import Key, Keyring
from streams.publisher import Publisher
from tests.helpers.commands import Listener
from tests.helpers.hubs import BareHub
from tests.helpers.logs import visit


def free_endpoint():
    """On loopback, with the next port free too."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.socket() as second:
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except (OSError, OverflowError):
                continue
            return f"tcp://127.0.0.1:{port}"


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "192.0.2.1", "eth0", "[::]", "127.0.0.1.example"])
def test_an_endpoint_beyond_loopback_is_refused_without_keys_before_it_is_bound(tmp_path, host):
    with zmq.Context() as context:
        publisher = Publisher(context)
        with pytest.raises(UserError, match="doorward keys"):
            publisher.listen(f"tcp://{host}:8711", Keyring(tmp_path))
        assert publisher.questions.last_endpoint == b""
        publisher.close()


def test_only_a_listed_key_gets_anything(data_folder, tmp_path, monkeypatch):
    remote = free_endpoint()
    monkeypatch.setattr(endpoints, "is_local", lambda endpoint: endpoint != remote)  # so that no real port is opened
    data_folder.mkdir()
    keyring = Keyring(data_folder)
    for name in ("listed", "revoked"):
        keyring.issue(name, tmp_path / name)
    keyring.revoke("revoked")
    Key.new(server=keyring.own().public).save(tmp_path / "unlisted")
    with BareHub(data_folder, also=remote) as hub:
        welcome = [Listener(remote, key=tmp_path / "listed"), Listener(hub.endpoint)]
        shut_out = [Listener(remote, key=key) for key in (None, tmp_path / "revoked", tmp_path / "unlisted")]
        for round_ in ("caught up", "live"):
            hub.append(visit(round_))
            assert [listener.next("left").track for listener in welcome] == [round_, round_]
        assert [listener.drain(0.3) for listener in shut_out] == [[], [], []]
        assert ask_status(remote, tmp_path / "listed") == {"running": True}
        assert ask_status(remote, tmp_path / "unlisted", timeout_s=0.3) is None
    for listener in welcome + shut_out:
        listener.subscriber.close()


def test_a_bare_subscriber_can_filter_by_type_and_camera(data_folder):
    with BareHub(data_folder) as hub, zmq.Context() as context, context.socket(zmq.SUB) as bare:
        bare.subscribe("left/Tür/")
        bare.connect(hub.endpoint)
        while not bare.poll(50):
            hub.append(visit("a", camera="Tür 2") + visit("b", camera="Tür"))
        topic, _ = bare.recv_multipart()
    assert topic.decode() == "left/Tür/"
