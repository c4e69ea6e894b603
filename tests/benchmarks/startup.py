"""How soon commands answer with warm caches, on a large history and a large gallery.

python -m tests.benchmarks.startup [EVENTS] [PEOPLE]
"""

import resource
import sys
import time

from agent.demo.film import film
from store.database import Database
from store.events import EventLog
from store.people import People
from tests.benchmarks.daemons import cpu_s, installation, memory_mb
from tests.helpers.commands import until
from tests.helpers.logs import visit


def grow(database, people, events):
    """Copy the enrolled people until there are enough, and give them visits."""
    gallery = People(database)
    originals = [(gallery.portraits(each.id), gallery.templates(each.id)) for each in gallery.everyone()[:10]]
    with database.transaction():
        for number in range(len(gallery), people):
            portraits, templates = originals[number % len(originals)]
            person = gallery.enrol(f"Person {number}", [(each.source, each.jpeg) for each in portraits])
            for key, template in templates.items():
                gallery.cache_template(person.id, gallery.portrait_ids(person.id), key, template)
        log, ids = EventLog(database, gallery), [None, *gallery.current_ids()]
        for number in range(events // 3):
            log.append("worker", visit(f"t{number}", ids[number % len(ids)], camera=f"camera{number % 8}"), 0)


def time_command(doorward, *arguments, runs=5):
    def once():
        began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        doorward(*arguments)
        return time.monotonic() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    wall_s, spent_s = sorted(once() for _ in range(runs))[runs // 2]
    print(f"{wall_s:5.2f} s ({spent_s:.2f} s of CPU)  {' '.join(arguments)}", flush=True)


def time_all(doorward, video):
    doorward.daemon().stop()
    began = time.monotonic()
    daemon = doorward.daemon(video)
    print(f"{time.monotonic() - began:5.2f} s ({cpu_s(daemon.process.pid):.2f} s of CPU)  run, until it is ready")
    doorward.listen(since=None).next("camera_down")
    until(lambda: doorward.status()["cameras"][0]["pid"] is None)  # its reader is about to go
    print(f"{memory_mb(daemon.process.pid):5.0f} MB PSS after its visits")
    for command in (["--help"], ["people"], ["events"], ["events", "--person", "Person 50"], ["status"]):
        time_command(doorward, *command)
    daemon.stop()


def main(events=1_000_000, people=10_000):
    with installation() as doorward:
        sample = film(doorward.working_folder, 10, 0, photos=3, visit_s=1.5, gap_s=-0.5, lanes=3)
        doorward("import", sample.gallery)
        for size, more_events in sorted({people: 0, 100: events}.items()):
            with Database(doorward.data_folder / "doorward.db") as database:
                grow(database, size, more_events)
            print(f"{size} people, {events} events, {database.path.stat().st_size / 1e6:.0f} MB")
            time_all(doorward, sample.video)
            time_command(doorward, "forget", f"Person {size - 1}", "--yes", runs=1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
