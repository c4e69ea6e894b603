"""Kill -9 at random during enrolment and recognition, and check that nothing confirmed is missing.

python -m tests.benchmarks.kills [KILLS]
"""

import itertools
import os
import random
import signal
import sys
import time
from collections import Counter

from agent.demo.film import film
from store.database import Database
from streams.events import Event
from tests.benchmarks.daemons import family, installation
from tests.helpers.commands import assert_grammar, cameras, is_running, until


class Trial:
    """A daemon is always running, and so is an `enroll` unless one has ended since the last kill.

    Half of the kills wait for a commit to be under way. Each victim is one that is still alive.
    """

    def __init__(self, doorward):
        self.doorward, self.rng = doorward, random.Random(0)
        sample = film(doorward.working_folder, 2, 2, visit_s=1.5, gap_s=-0.5, size=(480, 240), lanes=3)
        self.photos = min(sample.gallery.iterdir())
        doorward("import", sample.gallery)
        doorward.configure(cameras(door=sample.video) + "loop = true")
        self.names = (f"Person {number}" for number in itertools.count())
        self.confirmed, self.tally = set(), Counter()
        self.daemon, self.listener = doorward.daemon(), doorward.listen()
        self.enrol()

    def enrol(self):
        self.name = next(self.names)
        self.enrolment = self.doorward.start("enroll", self.name, self.photos)

    def wait(self, seconds, for_commit):
        deadline, journal = time.monotonic() + seconds, self.doorward.data_folder / "doorward.db-journal"
        while time.monotonic() < deadline and not (for_commit and journal.exists()):
            self.listener.drain(0)
            time.sleep(0.001 if for_commit else 0.05)
        return journal.exists()

    def enrolling(self):
        status = self.enrolment.process.poll()
        assert status in (None, 0, -signal.SIGKILL), self.enrolment.stderr
        self.confirmed |= {self.name} if status == 0 else set()
        return status is None

    def kill(self):
        assert self.daemon.process.poll() is None, self.daemon.stderr
        if self.rng.random() < 0.8:  # the other kills may catch it starting
            self.daemon.wait_for("Ready", 600)
        if not self.enrolling():
            self.enrol()
        for_commit = self.rng.random() < 0.5
        self.tally["during a commit"] += self.wait(8 if for_commit else self.rng.uniform(0, 4), for_commit)
        members = family(self.daemon.process.pid)
        children = members[2:] if "Ready" in self.daemon.stderr else []  # the first child only tracks resources
        victim = self.rng.choice(["daemon", *["child"] * bool(children), *["enroll", "both"] * self.enrolling()])
        if victim == "child":
            os.kill(self.rng.choice(children), signal.SIGKILL)
        if victim in ("enroll", "both"):
            self.enrolment.process.kill()
        if victim in ("daemon", "both"):
            self.daemon.process.kill()
            until(lambda: not any(map(is_running, members)), 10)
            self.daemon = self.doorward.start("run")
        self.tally[victim] += 1

    def check(self):
        self.enrolment.process.wait()
        self.enrolling()
        self.daemon.wait_for("Ready")
        self.daemon.stop()
        with Database(self.doorward.data_folder / "doorward.db") as database:
            database.check()
            assert database.rows("PRAGMA foreign_key_check") == []
        people, stored = self.doorward.json("people"), self.doorward.lines("events", "--since", 0)
        assert self.confirmed, "no enrolment had the time to finish"
        assert self.confirmed <= {person["name"] for person in people}
        assert len({person["portraits"] for person in people}) == 1, "someone is half enrolled"
        assert [event["seq"] for event in stored] == list(range(1, len(stored) + 1))
        heard = self.listener.events
        assert heard == [Event.from_message(event) for event in stored[: len(heard)]]
        assert self.listener.gaps == []
        assert_grammar(stored)
        print(f"{dict(self.tally)}: all {len(self.confirmed)} confirmed enrolments and {len(heard)} events are there")


def main(kills=200):
    with installation() as doorward:
        trial = Trial(doorward)
        for number in range(1, kills + 1):
            trial.kill()
            print(number, end="\r", file=sys.stderr)
        trial.check()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
