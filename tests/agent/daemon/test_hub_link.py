"""A worker's link to a real hub, over a socket on which the test can lose messages."""

import pytest
import zmq

from agent.daemon.hub import Hub
from agent.daemon.hub_link import HubLink
from agent.daemon.outbox import MAX_HELD_EVENTS, Outbox, camera_down
from agent.daemon.protocol import Batch, GalleryRequest, Record
from store.database import Database
from store.people import People
from streams.sockets import sockets_in, waiting
from streams.typed import one_of
from streams.wire import Inbox
from tests.helpers.stage import portraits


class Line:
    def __init__(self, context, engine):
        self.socket = context.socket(zmq.ROUTER)
        self.socket.bind("inproc://hub")
        self.link = HubLink(context, "inproc://hub", "worker", engine, lambda _: None)
        self.published = []

    def serve_from(self, database):
        self.hub = Hub(database, database, self.published.append)

    def sent(self):
        self.link.flush()
        self.socket.poll(20)
        return list(waiting(self.socket, Inbox(1 << 24), one_of(Batch, GalleryRequest)))

    def settle(self):
        self.link.tick()
        while messages := self.sent():
            self.hub.answer(self.socket, messages)
            self.link.socket.poll(1000)
            self.link.receive()


@pytest.fixture
def line(neural, tmp_path):
    with sockets_in(tmp_path) as context:
        yield Line(context, neural)


def enrol(database, engine, person):
    return People(database).enrol(str(person), [("photo", portraits(engine, person)[0])]).id


def test_events_are_sent_again_when_they_were_lost_and_not_when_the_hub_is_only_slow(line):
    with Database(None) as database:
        line.serve_from(database)
        line.settle()
        line.link.outbox.add(camera_down("door", "a test"))
        assert [len(batch.records) for _, batch in line.sent()] == [1]
        line.link.tick()
        assert [len(batch.records) for _, batch in line.sent()] == [0]
        line.settle()
        assert ([event["reason"] for event in line.published], len(line.link.outbox)) == (["a test"], 0)


def test_a_question_that_was_lost_is_asked_again(line, neural):
    assert [type(message) for _, message in line.sent()] == [GalleryRequest]
    with Database(None) as database:
        person_id = enrol(database, neural, 1)
        line.serve_from(database)
        line.settle()
        assert line.link.gallery.ids == [person_id]


def test_a_replaced_database_is_followed_even_at_the_same_revision(line, neural):
    for person in (1, 2):
        with Database(None) as database:
            person_id = enrol(database, neural, person)
            line.serve_from(database)
            line.settle()
            assert line.link.gallery.ids == [person_id]


def test_dropping_the_gallery_leaves_no_face_and_loses_no_event(line, neural):
    with Database(None) as database:
        person_id = enrol(database, neural, 1)
        line.serve_from(database)
        line.settle()
        line.link.outbox.add(Record(0, camera_down("door", "a test").event, thumbnail=b"a face"))
        assert (line.link.unconfirmed_for(0), line.link.unconfirmed_for(60)) == (True, False)
        line.link.drop_gallery()
        assert (len(line.link.gallery), [each.thumbnail for each in line.link.outbox.batch().records]) == (0, [None])
        line.settle()
        assert (line.link.gallery.ids, len(line.published)) == ([person_id], 1)


def test_past_its_bound_an_outbox_loses_the_oldest_and_counts_them():
    outbox, record = Outbox("worker"), camera_down("door", "a test")
    for _ in range(MAX_HELD_EVENTS + 2):
        outbox.add(record)
    assert (len(outbox), outbox.lost, outbox.batch().records[0].number) == (MAX_HELD_EVENTS, 2, 3)
