"""The HTTP API of a real daemon."""

import csv
import io
import itertools
import os
import re
import signal
import tomllib
import zipfile
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from agent.demo.film import film
from agent.web.enrolling import MAX_FILES
from store.events import EventLog
from store.people import People
from tests.helpers.commands import until
from tests.helpers.logs import all_bytes, entry, picture, visit
from tests.helpers.rtsp import free_port
from tests.helpers.sites import photos_of

MARKUP = "<img src=x onerror=alert(1)>"


def add_person(site, name):
    """Expired, so that no worker looks at the made-up portrait."""
    with site.folder.open() as database, database.transaction():
        person = People(database).enrol(name, [("photo", picture(name))])
        database.rows("UPDATE people SET expires = '2000' WHERE id = ?", person.id)
    return person.id


def record(site, *visits):
    with site.folder.open() as database:
        EventLog(database, People(database)).append("test", itertools.chain(*visits), 0.0)


def tracks(site, **filters):
    return [each["track"] for each in site.read("api/visits", **filters)["visits"]]


def viewers(site):
    """The connections to the worker's previews."""
    path = site.doorward.status()["workers"][0]["previews"].removeprefix("ipc://")
    return Path("/proc/net/unix").read_text().count(path) - 1


def test_visits_are_filtered_and_paged_the_newest_first(site):
    ann, bo = add_person(site, "Ann"), add_person(site, "Bo")
    record(
        site,
        visit("a", ann, camera="hall", time="2020-03-01T08:00:00.000Z"),
        visit("b", bo, camera="hall", time="2020-03-01T23:30:00.000Z"),
        visit("c", ann, camera="yard", time="2020-03-01T23:30:00.000Z"),
        visit("d", camera="hall", time="2020-03-02T09:00:00.000Z"),
        [entry(kind, "e", camera="hall", time="2020-03-03T09:00:00.000Z") for kind in ("appeared", "left")],
    )
    assert tracks(site, person=ann) == ["c", "a"]
    assert tracks(site, person=ann, camera="hall") == ["a"]
    assert tracks(site, person=ann, outcome="unknown") == []
    assert [tracks(site, camera="hall", outcome=each) for each in ("identified", "unknown", "unsure")] == [
        ["b", "a"],
        ["d"],
        ["e"],
    ]
    assert tracks(site, since="2020-03-02T00:00+01:00", before="2020-03-03T00:00+01:00") == ["d", "c", "b"]
    seen, page = [], {}
    while page is not None:
        answer = site.read("api/visits", before="2021-01-01", limit=1, **page)
        seen += [each["track"] for each in answer["visits"]]
        page = answer["next"] and {"page": answer["next"]}
    assert seen == ["e", "d", "c", "b", "a"]


def test_the_csv_holds_every_visit_and_no_formula(site):
    names = ["=1+1", MARKUP, 'Zoë, "Z"']
    people = [add_person(site, name) for name in names]
    record(site, *(visit(str(number), people[number % 3], camera="@gate") for number in range(1002)))
    rows = list(csv.DictReader(io.StringIO(site.get("api/visits.csv?camera=@gate").content.decode("utf-8-sig"))))
    assert len({row["id"] for row in rows}) == len(rows) == 1002
    assert {(row["camera"], row["name"]) for row in rows} == {("'@gate", name) for name in ("'=1+1", *names[1:])}


def test_a_correction_takes_the_name_and_the_picture_out_of_that_visit_alone(site):
    ann = add_person(site, "Ann")
    portrait = site.read(f"api/people/{ann}/portraits")[0]["id"]
    record(site, visit("right", ann), visit("wrong", ann, picture("wrong"), portrait_id=portrait))
    address = f"api/visits/{site.read('api/visits', person=ann)['visits'][0]['id']}"
    assert site.read(address)["closest_portrait"] == portrait
    assert site.get(f"{address}/thumbnail").content == picture("wrong")

    site.ask("POST", f"{address}/correction")
    after = site.read(address)
    assert [after["visit"][key] for key in ("outcome", "person", "withdrawn")] == ["unsure", None, "corrected"]
    assert ann not in str(after)
    assert site.get(f"{address}/thumbnail").status_code == 404
    assert tracks(site, person=ann) == ["right"]
    assert "names nobody" in site.post(f"{address}/correction").json()["detail"]


def test_a_person_is_enrolled_changed_exported_and_forgotten(site, standing, tmp_path):
    (notes := tmp_path / "notes.jpg").write_text("not a photo")
    photos = photos_of(standing)
    result = site.enrol("Quixley", [*photos[:2], photos[0], notes], consent="in writing", expires="90d")
    assert [(each["source"], each["outcome"]) for each in result["verdicts"]] == [
        ("1.png", "enrolled"),
        ("2.png", "enrolled"),
        ("1.png", "skipped"),
        ("notes.jpg", "refused"),
    ]
    assert str(site.folder.path) not in str(result)
    assert not any((site.folder.path / "uploads").iterdir())
    assert site.enrol("Twin", photos[2:])["look_alikes"] == ["Quixley"]

    address = f"api/people/{result['person']['id']}"
    first, second = (each["id"] for each in site.read(f"{address}/portraits"))
    review = site.read(f"{address}/review")
    assert (review["poses"].keys(), review["look_alikes"]) == ({str(first), str(second)}, ["Twin"])
    assert "already enrolled" in site.patch(address, json={"name": "twin", "consent": "lost"}).json()["detail"]
    changed = site.ask("PATCH", address, json={"name": "Quixley Ü", "expires": "never"})
    assert [changed[key] for key in ("name", "consent", "expires")] == ["Quixley Ü", "in writing", None]

    kept = site.get(f"api/portraits/{second}").content
    site.ask("DELETE", f"api/portraits/{first}")
    assert "only portrait" in site.delete(f"api/portraits/{second}").json()["detail"]
    with zipfile.ZipFile(io.BytesIO(site.get(f"{address}/export").content)) as export:
        assert kept in map(export.read, export.namelist())
    site.ask("DELETE", address)
    assert [site.get(path).status_code for path in (address, f"api/portraits/{second}")] == [404, 404]
    assert b"Quixley" not in all_bytes(site.folder.path)


def test_a_clip_enrols_and_a_files_name_stays_in_its_folder(site, tmp_path):
    clip = film(tmp_path, 1, 0, visit_s=1, size=(320, 240), lanes=1).video
    files = [("files", ("../../../doorward.db/..\\clip.MP4", clip.read_bytes()))]
    result = site.ask("POST", "api/enrolments", data={"name": "Ann"}, files=files)
    assert result["added"] > 1
    assert result["verdicts"][0]["source"] == "_clip.MP4"


def test_a_camera_is_watched_only_while_someone_looks_and_a_correction_shows_there(site, standing):
    name = "Tür #1 + 50%?"
    site.enrol(MARKUP, photos_of(standing))
    site.add_camera(name, standing.video)
    assert viewers(site) == 0
    with site.follow("api/live") as messages:
        marks = (mark for message in messages for mark in message.get("data", {}).get("tracks", ()))
        mark = next(mark for mark in marks if mark["name"] and mark["gsim"] is not None)
        assert (mark["name"], mark["state"], viewers(site)) == (MARKUP, "identified", 1)
        x, y, width, height = mark["box"]
        assert (x + width / 2, y + height / 2) == pytest.approx((0.5, 0.35), abs=0.1)
        named = until(lambda: site.read("api/visits", camera=name, outcome="identified")["visits"])[0]
        site.ask("POST", f"api/visits/{named['id']}/correction")
        after = next(each for each in marks if not each["name"])
        assert (after["track"], after["state"], after["person_id"]) == (mark["track"], "unsure", None)
    until(lambda: viewers(site) == 0)

    families = text_string_to_metric_families(site.get("metrics").text)
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert samples["doorward_camera_up", name] == samples["doorward_people",] == 1
    assert samples["doorward_events_total",] >= 3


def test_hanging_up_on_an_enrolment_at_a_camera_keeps_nothing(site, standing):
    site.add_camera("door", standing.video)
    with site.follow("api/cameras/door/enrolments", "POST", json={"name": "Ann"}) as messages:
        next(message for message in messages if "Turn" in message["data"]["hint"])
    until(lambda: viewers(site) == 0)
    site.enrol("Bo", photos_of(standing)[:1])  # it would have had to wait its turn
    assert [person["name"] for person in site.read("api/people")] == ["Bo"]


def test_events_resume_after_the_last_id_and_tell_of_what_was_erased(site, standing):
    ann, start = add_person(site, "Ann"), site.read("api/status")["seq"]
    with site.follow("api/events") as messages:
        assert int(next(messages)["id"]) >= start
        record(site, visit("a", ann, camera="gate"), visit("b", camera="gate"))
        site.add_camera("door", standing.video)  # the hub publishes what is in the log along with its own next event
        heard = list(itertools.islice((each for each in messages if each.get("data", {}).get("camera") == "gate"), 6))
    assert [int(each["id"]) for each in heard] == [each["data"]["seq"] for each in heard]
    assert [each["data"]["type"] for each in heard[:3]] == ["appeared", "identified", "left"]

    with site.follow("api/events?since=0", headers={"last-event-id": heard[1]["id"]}) as messages:
        assert list(itertools.islice(messages, 1, 5)) == heard[2:]
    site.ask("DELETE", f"api/people/{ann}")
    with site.follow("api/events", params={"since": int(heard[0]["id"]) - 1}) as messages:
        _, gap, following = itertools.islice(messages, 3)
    assert gap == {
        "event": "gap",
        "data": {"first": int(heard[0]["id"]), "last": int(heard[2]["id"]), "reason": "erased"},
    }
    assert following == heard[3]


def test_a_camera_is_kept_in_the_private_settings_and_its_password_is_in_no_answer(site):
    source, zone = f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/one", [[0, 0], [1, 0], [1, 0.5]]
    site.ask("POST", "api/cameras", json={"id": 'a "b".c', "source": source, "second_stream": source})
    site.ask("PATCH", 'api/cameras/a "b".c', json={"ignore": [zone]})
    assert "hunter2" not in (site.doorward.working_folder / "config.toml").read_text()
    saved = tomllib.loads(site.folder.settings.read_text())["cameras"]
    assert saved == {'a "b".c': {"source": source, "second_stream": source, "ignore": [zone]}}
    assert site.folder.settings.stat().st_mode & 0o077 == 0
    until(lambda: "refused" in ((site.camera('a "b".c') or {}).get("cause") or ""))
    refusals = [
        site.post("api/camera-tests", json={"source": source}),
        site.post("api/camera-tests", json={"camera": 'a "b".c'}),
        site.get('api/cameras/a "b".c/picture'),
        site.post("api/cameras", json={"id": 'a "b".c', "source": source}),
        site.post("api/cameras", json={"id": "other", "source": source, "watch": source}),
    ]
    assert [answer.status_code for answer in refusals] == [400, 400, 409, 409, 422]
    texts = [answer.text for answer in (*refusals, *map(site.get, ("api/cameras", "api/status", "metrics")))]
    assert "hunter2" not in "".join(texts) + site.daemon.stderr


@pytest.mark.parametrize(("height_px", "advised"), [(24, True), (60, False)])
def test_small_faces_get_advice(site, height_px, advised):
    name = f"far {height_px}"
    record(site, *(visit(str(more), camera=name, box=[0, 0, 9, height_px + more]) for more in (-2, 0, 100)))
    site.ask("POST", "api/cameras", json={"id": name, "source": "missing.mp4"})
    camera = until(lambda: site.camera(name))
    assert (camera["face_px"], "zoom in" in (camera["advice"] or "")) == (height_px, advised)


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "cause"),
    [
        ("GET", "api/visits?since=yesterday", {}, 422, "since"),
        ("GET", "api/visits?before=0001-01-01T00:00%2B01:00", {}, 400, "out of range"),
        ("GET", "api/visits?page=1", {}, 422, "page"),
        ("GET", f"api/visits/{10**30}", {}, 422, "visit_id"),
        ("GET", "api/visits/999999", {}, 404, "no visit"),
        ("GET", "api/events", {"headers": {"last-event-id": "x"}}, 422, "last-event-id"),
        ("POST", "api/cameras", {"json": {"id": "a/b", "source": "0"}}, 400, "no /"),
        ("POST", "api/cameras", {"json": {"id": "..", "source": "0"}}, 400, "dots"),
        ("POST", "api/cameras", {"json": {"id": "a", "source": "${NOT_SET}"}}, 400, "NOT_SET is not set"),
        ("POST", "api/cameras", {"json": {"id": "a", "source": "  "}}, 422, "source"),
        ("POST", "api/cameras", {"json": {"id": "a", "source": "0", "sauce": ""}}, 422, "sauce"),
        ("POST", "api/cameras", {"json": {"id": "a", "source": "0", "watch": [[[0, 0], [1, 1]]]}}, 422, "watch"),
        ("POST", "api/cameras/none/enrolments", {"json": {"name": "Ann"}}, 404, "no such camera"),
        ("POST", "api/enrolments", {"data": {"name": " "}, "files": {"files": b"x"}}, 400, "cannot be empty"),
        ("POST", "api/enrolments", {"data": {"name": "A", "expires": "1/2/30"}, "files": {"files": b"x"}}, 400, "90d"),
        ("POST", "api/enrolments", {"data": {"name": "A"}, "files": [("files", b"x")] * (MAX_FILES + 1)}, 422, "200"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(running, method, path, options, status, cause):
    answer = running.request(method, path, **options)
    assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    assert running.read("api/cameras") == running.read("api/people") == []


def test_the_docs_list_every_route(running):
    docs = (Path(__file__).parents[3] / "docs/http.md").read_text(encoding="utf-8")
    listed = {
        (method, path)
        for methods, path in re.findall(r"(?m)^\| ([A-Z, ]+) \| `(\S+)`", docs)
        for method in methods.split(", ")
    }
    paths = running.read("openapi.json")["paths"]
    assert listed == {(method.upper(), path) for path, methods in paths.items() for method in methods}


def test_a_killed_web_process_is_replaced(running):
    before = running.read("api/status")
    os.kill(before["dashboard"]["pid"], signal.SIGKILL)
    running.daemon.wait_for("The next request starts another")
    after = running.read("api/status")
    assert after["dashboard"]["pid"] != before["dashboard"]["pid"]
    assert after["workers"][0]["pid"] == before["workers"][0]["pid"]
