"""The daemon and a real broker."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from agent import settings
from agent.daemon import integrations
from agent.daemon.services import Services
from agent.doctor import examine
from agent.folder import DataFolder
from store.database import timestamp
from tests.helpers.brokers import PASSWORD, Mosquitto
from tests.helpers.commands import cameras, descendants, until
from tests.helpers.hubs import BareHub
from tests.helpers.logs import entry, picture, visit

pytestmark = pytest.mark.mqtt
STATUS = "doorward/status"


@pytest.fixture
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def hub(data_folder):
    with BareHub(data_folder) as running:
        running.status["cameras"] = [{"id": "door", "state": "up"}]
        yield running


@pytest.fixture
def bridge(hub, data_folder):
    """Starts the real MQTT process with these settings, in place of the last."""
    services = Services(data_folder, lambda: hub.hub.published_to)
    yield lambda text: services.want(integrations.services(settings.parse(text.encode(), Path("config.toml"))))
    services.close()


def enrol_and_visit(hub, name):
    person = hub.do(lambda: hub.people.enrol(name, [("photo", b"jpeg")]))
    hub.append(visit(name, person.id, picture(name)))
    return person


def everything(broker):
    return b"".join(topic.encode() + payload for topic, payload in broker.retained().items())


def test_a_visit_reaches_home_assistant_and_a_kill_leaves_the_will(enrolled, standing, broker):
    enrolled.env["MQTT_PASSWORD"] = PASSWORD
    mqtt = broker.settings(password="${MQTT_PASSWORD}", port=broker.tls_port, ca_file=str(broker.certificate))
    enrolled.configure(mqtt + "images = true\n" + cameras(**{'"Tür #1+"': standing.video}))
    ear, daemon = broker.listen(), enrolled.daemon()
    named = enrolled.listen().next("identified")
    until(lambda: any(topic.endswith("/image") for topic in broker.retained()))

    retained = broker.retained()
    devices = {topic: json.loads(config) for topic, config in retained.items() if topic.endswith("/config")}
    assert all(re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", topic) for topic in devices)
    assert all(config["origin"]["name"] and config["device"]["identifiers"] for config in devices.values())
    ids = [part["unique_id"] for config in devices.values() for part in config["components"].values()]
    assert len(set(ids)) == len(ids) == 4 + 2 * 2
    parts = {config["device"]["name"]: config["components"] for config in devices.values()}
    door = parts["Tür #1+"]
    assert [retained[door[part]["state_topic"]] for part in ("face", "connected")] == [b"ON", b"ON"]
    assert retained[door["image"]["image_topic"]].startswith(b"\xff\xd8")
    assert json.loads(retained[parts[named.person.name]["where"]["state_topic"]])["camera"] == "Tür #1+"
    events = [json.loads(payload) for payload in ear.on(door["visit"]["state_topic"])]
    assert [event["event_type"] for event in events] == ["appeared", "identified"]
    assert {"appeared", "identified"} <= set(door["visit"]["event_types"])
    assert events[1]["person"]["name"] == named.person.name
    assert door["visit"]["state_topic"] not in retained
    assert {retained[config["availability_topic"]] for config in devices.values()} == {b"online"}

    arguments = b"".join(Path(f"/proc/{pid}/cmdline").read_bytes() for pid in descendants(daemon.process.pid))
    assert "hunter2" not in daemon.stderr + str(arguments) + str(enrolled.status())
    daemon.process.kill()
    until(lambda: broker.retained()[STATUS] == b"offline")


def test_all_comes_back_after_the_broker_or_home_assistant_restarts(hub, bridge, broker):
    enrol_and_visit(hub, "Zoë")
    bridge(broker.settings())
    until(lambda: STATUS in broker.retained())
    before = broker.retained()
    assert not any("image" in topic for topic in before)
    broker.stop(forget=True)
    broker.start()
    until(lambda: broker.retained() == before)

    ear = broker.listen()
    ear.client.publish("homeassistant/status", "online")
    until(lambda: len(ear.on("homeassistant/device/doorward-camera-door/config")) == 2)
    late = timestamp(datetime.now(UTC) - timedelta(seconds=31))
    hub.append([entry("appeared", "late", time=late), entry("unknown", "late", time=late), *visit("now")])
    until(lambda: len(ear.on("doorward/camera/door/event")) >= 3)
    assert {json.loads(event)["track"] for event in ear.on("doorward/camera/door/event")} == {"now"}
    assert broker.retained()["doorward/camera/door/face"] == b"OFF"


@pytest.mark.parametrize("down", ["nothing", "broker", "bridge"])
def test_forgetting_clears_the_persons_topics_and_no_others(hub, bridge, broker, down):
    others = {"homeassistant/device/doorward-2-person-p1/config": b'{"availability_topic": "doorward-2/status"}'}
    for topic, payload in others.items():
        broker.listen().client.publish(topic, payload, qos=1, retain=True).wait_for_publish(10)
    enrol_and_visit(hub, "Stays")
    person = enrol_and_visit(hub, "Quixley")
    traces = (b"Quixley", person.id.encode(), picture("Quixley"))
    bridge(broker.settings(images=True))
    until(lambda: all(trace in everything(broker) for trace in traces))

    if down == "broker":
        broker.stop()
    if down == "bridge":
        bridge("")
    hub.do(lambda: hub.people.forget(person.id))
    if down == "broker":
        broker.start()
    bridge(broker.settings(images=True))
    until(lambda: not any(trace in everything(broker) for trace in traces))
    assert b"Stays" in everything(broker)
    assert others.items() <= broker.retained().items()


def test_forget_clears_the_broker_itself_while_no_daemon_runs(hub, bridge, broker, doorward):
    doorward.configure(broker.settings())
    enrol_and_visit(hub, "Stays")
    person = enrol_and_visit(hub, "Quixley")
    bridge(broker.settings(images=True))
    until(lambda: picture("Quixley") in everything(broker))
    bridge("")
    doorward("forget", "Quixley", "--yes")
    assert not any(trace in everything(broker) for trace in (b"Quixley", person.id.encode(), picture("Quixley")))
    assert b"Stays" in everything(broker)
    broker.stop()
    assert "next connects" in doorward("forget", "Stays", "--yes").stderr


def test_doctor_says_what_is_wrong_with_the_broker(broker, data_folder, tmp_path):
    def finding(**changes):
        (tmp_path / "config.toml").write_text(broker.settings(**changes))
        found = {each.check: each for each in examine(DataFolder(data_folder), tmp_path / "config.toml")}
        assert "hunter" not in str(found)
        return f"{found['broker'].state}: {found['broker'].detail}"

    assert finding().startswith("ok")
    assert re.match("failed.*`mqtt.password`", finding(password="hunter3"))
    assert re.match("failed.*`mqtt.ca_file`", finding(port=broker.tls_port, tls=True))
    assert re.match("failed.*tls`", finding(port=broker.tls_port))
    broker.stop()
    assert re.match("failed.*that it is running", finding())
