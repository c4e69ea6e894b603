from dataclasses import replace

from store.database import Database, timestamp
from store.events import EventLog
from store.people import People
from store.watches import Watches
from tests.helpers.logs import entry, visit


def state(kind):
    return [replace(entry(kind), message={"type": kind, "camera": "door", "time": timestamp()})]


def test_of_what_a_replaced_node_held_only_what_no_other_node_saw_is_stored():
    with Database(None) as database:
        log = EventLog(database, People(database))

        def hand_in(node, age_s, entries):
            before = log.bounds().head
            log.append(node, [replace(each, node=node, age_s=age_s) for each in entries], 100.0)
            return len(log.after(before))

        assert hand_in("old", 1, state("camera_up")) == 1
        assert hand_in("old", 2, state("camera_up")) == 0  # the hub said it first
        assert hand_in("old", 10, state("camera_down")) == 1
        assert hand_in("new", 30, state("camera_up")) == 1
        assert hand_in("new", 35, visit("seen by both")) == 3
        assert hand_in("new", 40, state("camera_down")) == 1
        assert hand_in("new", 50, state("camera_up")) == 1

        assert hand_in("old", 20, visit("before the other came")) == 3
        assert hand_in("old", 29, [entry("appeared", "across")]) == 1
        assert hand_in("old", 31, [entry("left", "across", outcome="unsure")]) == 1
        assert hand_in("old", 35, visit("the same again")) == 0
        assert hand_in("old", 36, visit("elsewhere", camera="gate")) == 3
        assert hand_in("old", 45, visit("while the other was blind")) == 3
        assert hand_in("old", 55, visit("while the other watches still")) == 0
        assert hand_in("old", 60, state("camera_down")) == 0
        assert Watches(database).open() == {"door": "new"}
