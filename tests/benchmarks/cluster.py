"""How soon a cluster follows a change.

    python -m tests.benchmarks.cluster gallery     an erasure and an enrolment, until the node's own pictures show it
    python -m tests.benchmarks.cluster failover    a machine's death, until its cameras name people again; needs root
    python -m tests.benchmarks.cluster failover --prompt     with the heartbeats that docs/cluster.md suggests

DOORWARD_MODELS must name the folder of the weights.
"""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path

from agent.daemon.previews import TO_WATCH, Viewer
from agent.demo.film import film
from agent.folder import DataFolder
from store.people import People
from tests.helpers.commands import Doorward, cameras, until
from tests.helpers.nomad import PROMPT
from tests.helpers.nomad_site import NomadSite
from tests.helpers.rtsp import free_port

ROUNDS = 10


def gallery(doorward, standing):
    """An enrolment's time includes making its template, and recognising the face."""
    doorward.configure(cameras(desk=standing.video) + "loop = true\n")
    doorward("keys", "here", "--node")
    address = f"127.0.0.1:{free_port()}"
    doorward.start("hub", "--listen", address).wait_for("Ready")
    doorward.start("node", "desk", "--hub", address, "--key", "here.key").wait_for("Ready")
    times_s = {"erasure_s": [], "enrolment_s": []}
    with (
        DataFolder(doorward.data_folder).open() as database,
        Viewer([until(lambda: doorward.status()["workers"])[0]["previews"]], ["desk"], TO_WATCH) as viewer,
    ):
        people = People(database)
        [person] = people.everyone()
        portraits = [(each.source, each.jpeg) for each in people.portraits(person.id)]

        def until_shown(person_id):
            began_s = time.monotonic()
            while not any([mark.person_id for mark in each.marks] == [person_id] for each in viewer.receive(1)):
                assert time.monotonic() - began_s < 60
            took_s = time.monotonic() - began_s
            time.sleep(random.random())  # or every round would begin just after a tick
            return round(took_s, 2)

        until_shown(person.id)
        for _ in range(ROUNDS):
            people.forget(person.id)
            times_s["erasure_s"].append(until_shown(None))
            person = people.enrol(person.name, portraits)
            times_s["enrolment_s"].append(until_shown(person.id))
    return {key: sorted(values) for key, values in times_s.items()}


def failover(doorward, standing, server):
    clips, listener = dict.fromkeys("abcd", standing.video), doorward.listen()

    def until_named():
        waiting = set(clips)
        while waiting:
            waiting.discard(listener.next("identified", 300).camera)

    with NomadSite(doorward, clips, server) as site:
        until_named()
        until(lambda: [each["Status"] for each in site.nomad.get("/v1/deployments")] == ["successful"], 60)
        listener.drain()
        site.machines.kill("annex")
        killed_s = time.monotonic()
        until_named()
        return {"failover_s": round(time.monotonic() - killed_s, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("gallery", "failover"))
    parser.add_argument("--prompt", action="store_true")
    options = parser.parse_args()
    os.environ["DOORWARD_WEB_PORT"] = "0"
    with tempfile.TemporaryDirectory(prefix="doorward-") as scratch:
        folder = Path(scratch)
        clip = film(folder, 1, 0, visit_s=120, size=(320, 240), face_px=(80, 90), lanes=1)
        with Doorward(folder / "data", os.environ["DOORWARD_MODELS"], folder) as runner:
            runner("import", clip.gallery)
            heartbeats = PROMPT if options.prompt else {}
            print(
                json.dumps(gallery(runner, clip) if options.what == "gallery" else failover(runner, clip, heartbeats))
            )
