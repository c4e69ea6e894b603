"""How soon a real hub stores and publishes the events of many simulated cameras.

    python -m tests.benchmarks.hub [--cameras 1000] [--times 10] [--seconds 60] [--history 0] [--keep-s 10]

A busy door has a visit every 30 s, of three events and two thumbnails. One process plays every node, each with its
own CURVE connection, and sends what a node and its worker do. The delay runs from when an event was due to be made to
its arrival at a subscriber in a third process, so any lateness of the simulation counts against the hub.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import secrets
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import zmq

from agent.cluster.protocol import OWN_ROUTE, Report, WorkerHealth
from agent.daemon.outbox import Outbox, camera_up, new_origin
from agent.daemon.protocol import MAX_MESSAGE_BYTES, CameraHealth, GalleryPage, GalleryRequest, Receipt, Record
from agent.folder import DataFolder
from store.database import timestamp
from store.events import EventLog
from store.people import People
from store.retention import DAY_S
from streams import endpoints
from streams.client import Subscriber
from streams.events import Event, Evidence
from streams.keys import NODES, Key, Keyring
from streams.sockets import send
from streams.typed import build, tagged
from streams.wire import unpack
from tests.benchmarks.daemons import cpu_s
from tests.helpers import logs
from tests.helpers.commands import Doorward, cameras
from tests.helpers.rtsp import free_port

BUSY_DOOR_S = 30.0
THUMBNAIL_BYTES = 3200
PEOPLE = 1000
TEMPLATE_BYTES = 16_000  # of five photos, on the neural engine
WARM_UP_S = 5.0
STORY = ((0.0, "appeared"), (0.6, "identified"), (4.0, "left"))
_WORKER = b"worker"


class SimulatedNode:
    def __init__(self, context, address, key, names):
        self.socket = context.socket(zmq.DEALER)
        self.socket.linger, self.socket.identity = 0, b"n" + secrets.token_bytes(8)
        key.secure(self.socket)
        self.socket.connect(f"tcp://{address}")
        self.outbox, self._supervisors = Outbox(new_origin()), Outbox(new_origin())
        self._health = tuple(CameraHealth(name, "up", size=(1920, 1080), fps=15.0, delay_ms=20.0) for name in names)
        for name in names:
            self.outbox.add(camera_up(name, (1920, 1080)))

    def tick(self):
        names = tuple(health.key for health in self._health)
        worker = WorkerHealth(self.outbox.origin, True, len(self.outbox), self.outbox.lost, 0)
        send(self.socket, OWN_ROUTE, tagged(Report(names[0], names, True, (worker,), self._health, time.time())))
        send(self.socket, OWN_ROUTE, tagged(self._supervisors.heartbeat()))
        send(self.socket, _WORKER, tagged(self.outbox.heartbeat()))

    def receive(self):
        while self.socket.poll(0):
            route, data = self.socket.recv_multipart()
            if route == _WORKER:
                self.outbox.take(build(Receipt, unpack(data)))
        if batch := self.outbox.news():
            send(self.socket, _WORKER, tagged(batch))


def schedule(nodes, names, people, visit_s, seconds):
    """(when, node, what) in order: each node's ticks, and visits that come at random."""
    chance, tracks, due = random.Random(0), itertools.count(), []
    for node in range(nodes):
        phase = chance.random()
        due += [(second + phase, node, None) for second in range(int(seconds + STORY[-1][0]) + 3)]
    for index, camera in enumerate(names):
        start_s = 2.0
        while (start_s := start_s + chance.expovariate(1 / visit_s)) < seconds:
            track, person = f"t{next(tracks)}", chance.choice(people)
            due += [(start_s + s, index * nodes // len(names), (camera, track, kind, person)) for s, kind in STORY]
    return sorted(due, key=lambda item: item[0])


def record(moment_s, camera, track, kind, person):
    named = kind != "appeared"
    event = Event(
        seq=0,
        type=kind,
        camera=camera,
        time=timestamp(datetime.fromtimestamp(moment_s, UTC)),
        track=track,
        media_time=12.4,
        box=(412, 96, 58, 74),
        probability=0.9994 if named else None,
        evidence=Evidence(7, 0.998, 3.1),
        outcome="identified" if kind == "left" else None,
    )
    return Record(0, event, *((person, 1, os.urandom(THUMBNAIL_BYTES)) if named else ()))


def fetch_galleries(fleet):
    """As when a whole site starts at once. Returns the seconds that it takes."""
    began_s, asking = time.monotonic(), [node.socket for node in fleet]
    for socket in asking:
        send(socket, _WORKER, tagged(GalleryRequest("made up", -1)))
    while asking:
        for socket in zmq.select(asking, [], [])[0]:
            page = build(GalleryPage, unpack(socket.recv_multipart()[1], MAX_MESSAGE_BYTES))
            if page.everyone is None:
                send(socket, _WORKER, tagged(GalleryRequest("made up", page.revision)))
            else:
                asking.remove(socket)
    return time.monotonic() - began_s


def simulate(address, key, names, nodes, due):
    with zmq.Context() as context:
        shares = [[name for index, name in enumerate(names) if index * nodes // len(names) == n] for n in range(nodes)]
        fleet = [SimulatedNode(context, address, Key.load(key), share) for share in shares]
        gallery_s = fetch_galleries(fleet)
        by_socket, poller = {node.socket: node for node in fleet}, zmq.Poller()
        for socket in by_socket:
            poller.register(socket, zmq.POLLIN)
        began_s = time.time() + 1
        for at_s, index, what in due:
            while True:
                wait_s = began_s + at_s - time.time()
                for socket, _ in poller.poll(np.ceil(1000 * wait_s)) if wait_s > 0 else ():
                    by_socket[socket].receive()
                if wait_s <= 0:
                    break
            if what is None:
                fleet[index].receive()
                fleet[index].tick()
            else:
                fleet[index].outbox.add(record(began_s + at_s, *what))
                fleet[index].receive()
        while any(node.outbox for node in fleet):
            for socket, _ in poller.poll(1000):
                by_socket[socket].receive()
        for socket in by_socket:
            socket.close()
    return gallery_s


def fill(folder, names, history):
    """Enrol the people, and store `history` earlier visits. Returns the people's ids and the last `seq`."""
    with DataFolder(folder).open() as database, database.transaction():
        people = People(database)
        ids = [people.enrol(f"Person {number}", [("made up", b"no picture")]).id for number in range(PEOPLE)]
        for person in ids:
            people.cache_template(person, people.portrait_ids(person), "made up", os.urandom(TEMPLATE_BYTES))
        log = EventLog(database, people)
        for number in range(history):
            story = logs.visit(f"old{number}", random.choice(ids), b"small", camera=random.choice(names))
            log.append("earlier", story, 0.0)
        return ids, log.bounds().head


def measure(options, folder):
    names = [f"camera{number}" for number in range(options.cameras)]
    nodes, address = -(-options.cameras // options.cameras_per_node), f"127.0.0.1:{free_port()}"
    with Doorward(folder / "data", folder, folder) as doorward:
        retention = f"[retention]\nevents_days = {options.keep_s / DAY_S}\n"
        doorward.configure('engine = "classic"\n' + retention + cameras(**dict.fromkeys(names, "0")))
        people, seq = fill(doorward.data_folder, names, options.history)
        Keyring(doorward.data_folder, NODES).issue("simulated", key := folder / "simulated.key")
        hub = doorward.start("hub", "--listen", address)
        hub.wait_for("Ready")
        database = doorward.data_folder / "doorward.db"
        due = schedule(nodes, names, people, BUSY_DOOR_S / options.times, WARM_UP_S + options.seconds)
        expected, size_before = sum(what is not None for _, _, what in due), database.stat().st_size
        pool = doorward.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        simulation = pool.submit(simulate, address, key, names, nodes, due)
        arrivals, seen = [], set()
        with Subscriber(endpoints.local_events(doorward.data_folder), since=seq) as subscriber:
            subscriber.receive(600)  # a `camera_up`, once the galleries are fetched
            cpu_before_s = cpu_s(hub.process.pid)
            while len(arrivals) < expected and (event := subscriber.receive(30)):
                if event.track:
                    arrivals.append((event.moment.timestamp(), time.time()))
                    seen.add((event.track, event.type))
        used_s = cpu_s(hub.process.pid) - cpu_before_s
        memory_kb = Path(f"/proc/{hub.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
        made_s, arrived_s = np.array(arrivals).T
        steady = (made_s >= made_s.min() + WARM_UP_S) & (made_s < made_s.max() - STORY[-1][0])
        delays_ms = 1000 * (arrived_s - made_s)[steady]
        return {
            "cameras": options.cameras,
            "nodes": nodes,
            "events_a_second": round(steady.sum() / np.ptp(made_s[steady])),
            "events": expected,
            "lost": expected - len(seen),
            "doubled": len(arrivals) - len(seen),
            "delay_ms": {f"p{share}": round(np.percentile(delays_ms, share), 1) for share in (50, 95, 99, 100)},
            "galleries_s": round(simulation.result(), 1),
            "hub_cores": round(used_s / np.ptp(arrived_s), 2),
            "hub_mb": round(int(memory_kb) / 1024),
            "bytes_a_visit": round((database.stat().st_size - size_before) * len(STORY) / expected),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cameras", type=int, default=1000)
    parser.add_argument("--cameras-per-node", type=int, default=8)
    parser.add_argument("--times", type=float, default=10, help="each camera's rate, in busy doors")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--history", type=int, default=0, help="visits that the database holds beforehand")
    parser.add_argument(
        "--keep-s", type=float, default=30 * DAY_S, help="if short, the hub deletes as fast as it stores"
    )
    with tempfile.TemporaryDirectory(prefix="doorward-hub-") as scratch:
        print(json.dumps(measure(parser.parse_args(), Path(scratch))))
