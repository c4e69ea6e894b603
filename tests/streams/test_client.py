import shutil
import subprocess
import sys
import time

import pytest

from store.retention import Lifetimes, sweep
from streams import endpoints
from streams.client import Subscriber
from streams.events import Gap
from tests.helpers.commands import Listener
from tests.helpers.hubs import BareHub
from tests.helpers.logs import visit


def visits(count):
    return [entry for number in range(count) for entry in visit(f"t{number}")]


def numbers(listener, count):
    while len(listener.events) < count:
        listener.next("left", timeout_s=20)
    return [event.seq for event in listener.drain(0.1)]


@pytest.fixture
def listen(data_folder):
    listeners = []

    def start(since=0):
        listeners.append(Listener(endpoints.local_events(data_folder), since))
        return listeners[-1]

    yield start
    for listener in listeners:
        listener.subscriber.close()


def test_importing_the_client_loads_only_pyzmq_and_msgpack():
    code = """
import sys, importlib.metadata as metadata
owners, before = metadata.packages_distributions(), set(sys.modules)
import streams.client
loaded = {name.split(".")[0] for name in set(sys.modules) - before}
print(*sorted({owner for name in loaded - {"streams"} for owner in owners.get(name, ())} | loaded & {"agent", "store"}))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["msgpack", "pyzmq"]


def test_a_slow_subscriber_holds_nobody_up_and_then_gets_each_event_once(data_folder, listen):
    with BareHub(data_folder) as hub:
        slow = listen()
        hub.append(visits(1))
        slow.next("left")
        hub.append(visits(2000))  # several times what ZeroMQ queues
        assert numbers(slow, 6003) == list(range(1, 6004))
        assert slow.gaps == []


def test_a_subscriber_outlasts_a_restart_and_misses_nothing(data_folder, listen):
    early = listen(since=None)
    assert early.subscriber.receive(0.1) is None
    assert not early.subscriber.connected
    for run in (1, 2):
        with BareHub(data_folder) as hub:
            hub.append(visits(2))
            assert numbers(early, 6 * run) == list(range(1, 6 * run + 1))


def test_without_since_it_gets_what_came_after_it_was_made(data_folder):
    with BareHub(data_folder) as hub:
        hub.append(visits(1))
        time.sleep(0.2)
        with Subscriber() as subscriber:
            time.sleep(0.2)
            hub.append(visits(1))
            event = next(iter(subscriber))
    assert (event.seq, event.type, event.box, event.evidence.faces) == (4, "appeared", (1, 2, 3, 4), 3)


def test_it_is_told_what_expired_and_what_was_erased(data_folder, listen):
    with BareHub(data_folder) as hub:
        zoe = hub.do(lambda: hub.people.enrol("Zoë", [("a", b"1")]))
        hub.do(lambda: hub.log.append("old", visits(1), age_s=-100))
        hub.append(visit("a") + visit("b", zoe.id) + visit("c") + visit("d", zoe.id))
        hub.do(lambda: (hub.people.forget(zoe.id), sweep(hub.database, Lifetimes(50, 50), 0)))
        late = listen(since=1)
        assert numbers(late, 6) == [4, 5, 6, 10, 11, 12]
    assert late.gaps == [Gap(2, 3, "expired"), Gap(7, 9, "erased"), Gap(13, 15, "erased")]


def test_it_is_told_when_an_older_backup_has_replaced_the_log(data_folder, tmp_path, listen):
    listener = listen()
    with BareHub(data_folder) as hub:
        hub.append(visits(1))
        hub.do(lambda: hub.database.copy_to(tmp_path / "backup.db"))
        hub.append(visits(1))
        numbers(listener, 6)
    shutil.copy(tmp_path / "backup.db", data_folder / "doorward.db")
    with BareHub(data_folder) as hub:
        hub.do(hub.log.fork)
        hub.append(visits(2))
        assert numbers(listener, 12) == [1, 2, 3, 4, 5, 6, 4, 5, 6, 7, 8, 9]
    assert listener.gaps == [Gap(4, 6, "replaced")]


def test_a_data_folder_too_deep_for_a_socket_still_works(tmp_path, monkeypatch):
    folder = tmp_path / ("deep" * 40)
    monkeypatch.setenv("DOORWARD_DATA", str(folder))
    with BareHub(folder) as hub, Subscriber(since=0) as subscriber:
        hub.append(visits(1))
        assert subscriber.receive(10).seq == 1
        assert endpoints.socket_folder(folder).stat().st_mode & 0o777 == 0o700
