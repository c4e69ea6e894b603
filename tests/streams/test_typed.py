import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.daemon import protocol
from streams.events import Event, Evidence, Page, Person, Since
from streams.typed import build, one_of, tagged
from streams.wire import Inbox, pack, unpack

TIME = "2027-01-02T08:15:03.120Z"
quick = settings(max_examples=60, deadline=None, derandomize=True)
whole = st.integers(-(2**61), 2**61)
real = st.floats(allow_nan=False, allow_infinity=False)
events = st.builds(
    Event,
    seq=whole,
    type=st.sampled_from(["appeared", "identified", "unknown", "retracted", "left"]),
    time=st.just(TIME),
    track=st.text(),
    media_time=real,
    box=st.tuples(whole, whole, whole, whole),
    person=st.none() | st.builds(Person),
    evidence=st.builds(Evidence, whole, real, st.none() | real),
    reason=st.none() | st.text(),
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=6,
)
EVENT = Event(
    seq=1,
    type="left",
    camera="door",
    time=TIME,
    track="t",
    media_time=0.0,
    box=(1, 2, 3, 4),
    evidence=Evidence(1, 0.5, None),
)
SAMPLES = [
    Since(3, "log"),
    Page("log", (), (), 3, False),
    protocol.Batch("origin", (protocol.Record(1, EVENT, "p1", 2, b"jpeg"),)),
    protocol.GalleryRequest("key", 0, (protocol.Member("p1", (1, 2), b"template"),)),
    protocol.Pulse("origin", cameras=(protocol.CameraHealth("1", size=(640, 360)),)),
    protocol.Orders((protocol.Assignment("1", "door", 0.001, 20, (((0.0, 0.0), (1.0, 0.0), (1.0, 1.0)),)),)),
]
PARSE = one_of(*map(type, SAMPLES))


@quick
@given(events)
def test_an_event_is_the_same_through_msgpack_and_through_json(event):
    assert Event.from_message(unpack(pack(event.to_message()))) == event
    assert Event.from_message(json.loads(json.dumps(event.to_message()))) == event


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: type(sample).__name__)
@quick
@given(data=st.data())
def test_a_message_with_any_field_spoilt_is_dropped_and_counted_or_else_is_well_typed(sample, data):
    message, inbox = unpack(tagged(sample)), Inbox()
    assert inbox.read(pack(message), PARSE) == sample
    message[data.draw(st.sampled_from(sorted(message)))] = data.draw(anything)
    read = inbox.read(pack(message), PARSE)
    assert inbox.malformed == (read is None)
    assert read is None or tagged(Inbox().read(tagged(read), PARSE)) == tagged(read)


@pytest.mark.parametrize(
    "change",
    [
        {"seq": "1"},
        {"seq": True},
        {"seq": 2**63},
        {"type": "seen"},
        {"box": [1, 2, 3]},
        {"person": "Zoë"},
        {"time": "noon"},
        {"box": None},
    ],
)
def test_a_wrong_type_is_refused(change):
    with pytest.raises((TypeError, ValueError)):
        build(Event, EVENT.to_message() | change)


def test_a_field_from_a_later_release_is_ignored():
    assert Event.from_message(EVENT.to_message() | {"added_later": 1}) == EVENT
