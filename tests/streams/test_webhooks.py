import base64
import json
from datetime import UTC, datetime, timedelta

import pytest

from store.database import timestamp
from streams import webhooks
from streams.errors import UserError
from streams.events import Event
from streams.webhooks import Webhook
from tests.helpers.receivers import receiver
from tests.helpers.rtsp import free_port


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_AFTER_S", (0.01,) * len(webhooks.RETRY_AFTER_S))


def event(seq, kind="camera_up", age_s=0):
    return Event(seq=seq, type=kind, camera="Tür", time=timestamp(datetime.now(UTC) - timedelta(seconds=age_s)))


def delivered(answers, events):
    with receiver(answers) as (url, posts):
        Webhook("home", url, ("camera_up",)).follow(events)
    return [json.loads(post.body)["seq"] for post in posts]


def test_only_fresh_events_of_the_chosen_types_are_posted():
    assert delivered([], [event(1, age_s=31), event(2, "camera_down"), event(3, age_s=20)]) == [3]


@pytest.mark.parametrize(("answers", "tries"), [([503, 429], 3), ([500] * 5, 5), ([404], 1), ([302], 1)])
def test_retries_are_bounded_and_keep_the_order(answers, tries):
    assert delivered(answers, [event(1), event(2)]) == [1] * tries + [2]


def test_no_retry_comes_once_the_event_is_stale(monkeypatch):
    monkeypatch.setattr(webhooks, "RETRY_AFTER_S", (1.1,))
    assert delivered([500], [event(1, age_s=29)]) in ([1], [])


def test_credentials_and_headers_are_sent_as_typed():
    with receiver() as (url, posts):
        url = url.replace("//", "//me:p@ss#@") + "/Tür?key=a%20b"
        Webhook("home", url, ("camera_up",), {"X-Key": "secret"}).follow([event(1)])
    assert (posts[0].path, posts[0].headers["X-Key"]) == ("/T%C3%BCr?key=a%20b", "secret")
    assert base64.b64decode(posts[0].headers["Authorization"].removeprefix("Basic ")) == b"me:p@ss#"


def test_a_failure_is_logged_once_and_without_the_url(caplog):
    hook = Webhook("home", f"http://me:hunter2@127.0.0.1:{free_port()}/hunter2", ("camera_up",), {"Key": "hunter2"})
    hook.follow([event(1), event(2)])
    assert caplog.text.count("Webhook home is missing events") == 1
    assert "hunter2" not in caplog.text + repr(hook)


@pytest.mark.parametrize(
    "url", ["hunter2", "file:///hunter2", "http:///hunter2", "http://a:hunter2/", "http://[hunter2"]
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(UserError, match="must look like") as error:
        Webhook("home", url, ())
    assert "hunter2" not in str(error.value)
