"""Webhooks, systemd, `doctor`, completion, and the examples in the docs."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agent.cli.app import execute
from tests.helpers.commands import Background, cameras, until
from tests.helpers.hubs import BareHub
from tests.helpers.logs import visit
from tests.helpers.programs import require
from tests.helpers.receivers import receiver
from tests.helpers.rtsp import free_port

ROOT = Path(__file__).parents[3]
EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/events.md").read_text(encoding="utf-8"))


def test_a_webhook_hears_of_a_live_visit_but_not_of_a_replay_and_outlasts_a_kill(enrolled, sample, standing):
    with receiver() as (url, posts), socket.create_server(("127.0.0.1", 0)) as deaf:
        hooks = f'[webhooks.deaf]\nurl = "http://127.0.0.1:{deaf.getsockname()[1]}"\n[webhooks.home]\nurl = "{url}"\n'
        enrolled.configure(hooks)
        daemon = enrolled.daemon()
        assert any(event["type"] == "identified" for event in enrolled.lines("replay", sample.video))
        os.kill(enrolled.status()["services"][0]["pid"], signal.SIGKILL)
        daemon.wait_for("Starting the webhooks process again")
        enrolled.configure(hooks + cameras(porch=standing.video))
        daemon.process.send_signal(signal.SIGHUP)
        named = enrolled.listen().next("identified")
        until(lambda: posts)
        assert [json.loads(post.body) for post in posts] == [json.loads(json.dumps(named.to_message()))]


def test_systemd_is_told_of_readiness_life_and_the_stop(doorward, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}"[:100])
        systemd.settimeout(120)
        doorward.env["NOTIFY_SOCKET"] = f"@{tmp_path}"[:100]
        daemon = doorward.start("run")
        while systemd.recv(100) != b"READY=1":
            pass
        status = doorward.status()
        assert (status["ready"], status["services"]) == (True, [])
        assert [systemd.recv(100), systemd.recv(100)] == [b"WATCHDOG=1"] * 2
        daemon.process.terminate()
        while systemd.recv(100) != b"STOPPING=1":
            pass


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy/doorward.service").read_text().replace("/opt/doorward/bin", str(Path(sys.executable).parent))
    (tmp_path / "doorward.service").write_text(unit)
    result = subprocess.run([require("systemd-analyze"), "verify", tmp_path / "doorward.service"], capture_output=True)
    assert (result.returncode, b"doorward" in result.stderr) == (0, False), result.stderr


def test_doctor_names_each_fault_with_its_cure_and_sets_nothing_off(data_folder, standing, tmp_path, capsys):
    dead = f"127.0.0.1:{free_port()}"
    with receiver() as (url, posts):
        (tmp_path / "config.toml").write_text(
            f'engine = "neural"\n[webhooks.home]\nurl = "{url}"\n[webhooks.dead]\nurl = "http://{dead}/hunter2"\n'
            + cameras(good=standing.video, dead=f"rtsp://a:hunter2@{dead}/x", unset="${NOT_SET_ANYWHERE}")
        )
        assert execute(["doctor", "--json", "--config", str(tmp_path / "config.toml")]) == 1
    out = capsys.readouterr().out
    found = {each["check"]: f"{each['state']}: {each['detail']}" for each in json.loads(out)}
    expected = {
        "database": "warning.*doorward enroll",
        "settings": "ok",
        "weights": "failed.*doorward models fetch",
        "camera good": "ok: 320×240",
        "camera dead": "failed.*check its `source`",
        "camera unset": "failed.*NOT_SET_ANYWHERE is not set",
        "webhook home": "ok",
        "webhook dead": "failed.*`url`",
        "daemon": "ok: not running",
    }
    assert found.keys() == expected.keys()
    assert all(re.match(pattern, found[check]) for check, pattern in expected.items()), found
    assert ("hunter2" in out, posts, data_folder.exists()) == (False, [], False)


def test_the_shell_completes_commands(doorward):
    doorward.env |= {"_DOORWARD_COMPLETE": "complete_bash", "COMP_WORDS": "doorward doc", "COMP_CWORD": "1"}
    assert doorward().stdout.split() == ["doctor"]


@pytest.mark.parametrize("code", EXAMPLES, ids=["client", "bare"])
def test_the_subscriber_examples_run(code, data_folder, tmp_path):
    with BareHub(data_folder) as hub:
        person = hub.do(lambda: hub.people.enrol("Quixley", [("photo", b"jpeg")]))
        example = Background([sys.executable, "-u", "-c", code, hub.endpoint], tmp_path)
        try:
            until(lambda: hub.append(visit("t", person.id)) or "Quixley" in example.stdout or example.stderr)
            assert example.stderr == ""
        finally:
            example.stop()
