import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from streams import wire
from streams.feed import Feed
from streams.frames import Box, Frame, Patch, Request
from streams.messages import (
    CameraDown,
    CameraUp,
    Credit,
    Delivery,
    Ended,
    Picture,
    PictureWish,
    Stats,
    identity,
    pack_credit,
    pack_report,
    parse_credit,
    parse_report,
)

quickly = settings(derandomize=True, deadline=None)
INTEGERS = st.integers(-(2**61), 2**61)
TIMES = st.floats(0, 1e9)
BOXES = st.builds(Box, INTEGERS, INTEGERS, st.integers(1, 6), st.integers(1, 6))
VALUES = st.recursive(
    st.none() | st.booleans() | INTEGERS | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=12,
)
CREDITS = st.builds(
    Credit,
    INTEGERS,
    st.builds(Request, st.lists(BOXES).map(tuple), TIMES),
    st.booleans(),
    st.none() | st.builds(PictureWish, TIMES, st.none() | st.integers(1, 9999)),
)
PIXELS = np.arange(108, dtype=np.uint8).reshape(6, 6, 3)
PATCHES = BOXES.map(lambda box: Patch(box, PIXELS[: box.height, : box.width].copy()))
FRAMES = st.builds(Frame, TIMES, INTEGERS, INTEGERS, st.lists(PATCHES).map(tuple), st.lists(BOXES).map(tuple))
DOOR = st.just("door")
REPORTS = st.one_of(
    st.builds(Delivery, DOOR, FRAMES, TIMES),
    st.builds(Picture, DOOR, TIMES, st.just(PIXELS), TIMES),
    st.builds(CameraUp, DOOR, INTEGERS, INTEGERS),
    st.builds(CameraDown, DOOR, st.text()),
    st.builds(Ended, DOOR, st.none() | st.text()),
    st.builds(Stats, DOOR, *[INTEGERS] * 6, TIMES, st.none() | INTEGERS, st.booleans()),
)


def test_numpy_values_are_sent_as_plain_ones():
    assert wire.unpack(wire.pack({"a": np.float32(0.5), "b": np.arange(2)})) == {"a": 0.5, "b": [0, 1]}


@pytest.mark.parametrize("data", [b"", b"\xc1", b"\x91" * 5000, b"\xdd\xff\xff\xff\xff", b"\x81\x90\x01", b"\x80\x80"])
def test_broken_bytes_are_dropped_and_counted(data):
    inbox = wire.Inbox()
    assert (inbox.read(data, dict), inbox.malformed) == (None, 1)


def test_a_message_over_the_limit_is_dropped():
    assert wire.Inbox(max_bytes=20).read(wire.pack({"a": "x" * 20}), dict) is None


@quickly
@given(st.binary() | VALUES.map(msgpack.packb))
def test_any_bytes_give_a_map_or_are_counted(data):
    inbox = wire.Inbox()
    assert isinstance(inbox.read(data, dict), dict) != (inbox.malformed == 1)


@quickly
@given(CREDITS)
def test_a_credit_arrives_as_it_was_sent(credit):
    assert parse_credit(wire.unpack(pack_credit(credit))) == credit


@quickly
@given(REPORTS)
def test_a_report_arrives_as_it_was_sent(report):
    header, *parts = map(bytes, pack_report(report))
    assert repr(parse_report("door", wire.unpack(header), parts)) == repr(report)


@quickly
@given(REPORTS, CREDITS, VALUES, st.data())
def test_one_wrong_value_is_counted_or_harmless(report, credit, value, data):
    header, *parts = map(bytes, pack_report(report))
    message = wire.unpack(header)
    message["values"][data.draw(st.integers(0, len(message["values"]) - 1))] = value
    inbox = wire.Inbox()
    read = inbox.read(wire.pack(message), lambda message: parse_report("door", message, parts))
    assert isinstance(read, type(report)) != (inbox.malformed == 1)

    message = wire.unpack(pack_credit(credit))
    message[data.draw(st.sampled_from(sorted(message)))] = value
    inbox = wire.Inbox()
    assert isinstance(inbox.read(wire.pack(message), parse_credit), Credit) != (inbox.malformed == 1)


@pytest.fixture
def feed():
    context = zmq.Context()
    yield Feed(context, "tcp://127.0.0.1:*")
    context.destroy(linger=0)


def stand_in(feed, camera):
    """A reader's socket, and the first credit that it gets."""
    socket = feed.socket.context.socket(zmq.DEALER)
    socket.identity, socket.probe_router, socket.rcvtimeo = identity(camera), True, 10_000
    socket.connect(feed.endpoint)
    assert feed.socket.poll(10_000)
    assert feed.receive(0) is None
    feed.ask(camera, Request())
    return socket, parse_credit(wire.unpack(socket.recv()))


def test_the_feed_drops_what_is_malformed_and_renews_the_credit_that_it_cost(feed):
    socket, credit = stand_in(feed, "door")
    header, pixels = pack_report(Delivery("door", Frame.whole(0.0, PIXELS), 0.0))
    socket.send(b"noise")
    socket.send_multipart([header, bytes(pixels)[:-1]])
    socket.send_multipart(pack_report(Stats("door", 0, 0, 1, 0, 0, 0, 0.0, credit.ticket, holds_credit=False)))
    assert isinstance(feed.receive(10), Stats)
    assert feed.malformed == 2
    renewed = parse_credit(wire.unpack(socket.recv()))
    assert renewed.fresh
    assert renewed.ticket != credit.ticket


def test_the_feed_sends_a_lost_credit_again(feed):
    socket, credit = stand_in(feed, "door")
    socket.send_multipart(pack_report(Stats("door", 0, 0, 0, 0, 0, 0, 0.0)))
    feed.receive(10)
    assert parse_credit(wire.unpack(socket.recv())) == credit
