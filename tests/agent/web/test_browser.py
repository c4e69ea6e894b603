"""The pages in a real Chromium, on a real daemon."""

import csv
import re
import tomllib
from contextlib import contextmanager
from itertools import chain

import pytest
from playwright.sync_api import expect

from agent.web import access, files
from tests.helpers.commands import cameras, until
from tests.helpers.logs import all_bytes
from tests.helpers.rtsp import RtspServer, free_port
from tests.helpers.sites import Client, chromium, photos_of

pytestmark = pytest.mark.browser
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, site):
    with signed_in(browser, site) as opened:
        yield opened


@contextmanager
def signed_in(browser, site):
    """A page, by the link. No test may see a script fail, markup run, or anything fetched from elsewhere."""
    faults = []
    with browser.new_context(base_url=site.url, locale="en-GB", timezone_id="Pacific/Kiritimati") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda each: re.match(f"data:|{site.url}(?!x$)", each.url) or faults.append(each.url))
        page.goto(access.sign_in_link(site.url, site.token))
        expect(page.get_by_role("heading", name="Live")).to_be_visible()
        yield page
    assert faults == []


def press(page, name):
    """The button in the top dialog, if one is open."""
    dialogs = page.get_by_role("dialog")
    (dialogs.last if dialogs.count() else page).get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def named_visit(site, standing, name):
    """Someone who is enrolled under this name, and whose one visit is over."""
    person = site.enrol(name, photos_of(standing))["person"]
    site.add_camera("door", standing.video)
    until(lambda: site.read("api/visits", person=person["id"])["visits"], 60)
    site.ask("DELETE", "api/cameras/door")
    until(lambda: site.read("api/visits", person=person["id"])["visits"][0]["ended"])
    return person


def saved_zones(site):
    camera = tomllib.loads(site.folder.settings.read_text())["cameras"]["door"]
    return {kind: [list(chain(*zone)) for zone in camera.get(kind, ())] for kind in ("watch", "ignore")}


def test_a_new_user_follows_the_empty_pages_to_a_name_on_an_rtsp_camera(page, standing, tmp_path):
    with RtspServer(tmp_path, password="p@ss") as server:
        address = server.publish("door", standing.video)
        page.get_by_role("link", name="Add a camera").click()
        page.get_by_label("Name").fill("door")
        page.get_by_label("Address").fill(address.replace("p%40ss", "wrong"))
        press(page, "Test")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("password")
        page.get_by_label("Address").fill(address)
        press(page, "Test")
        expect(page.get_by_text("It works: 320 × 240")).to_be_visible()
        press(page, "Add")
        expect(page.locator(".camera")).to_contain_text("320 × 240")
        assert "p%40ss" not in page.content()

        go(page, "Live")
        page.get_by_role("link", name="Add a person").click()
        page.get_by_label("Name").fill(MARKUP)
        junk = "() => { const held = new DataTransfer(); held.items.add(new File(['?'], 'a.jpg')); return held; }"
        page.locator(".drop").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(junk)})
        press(page, "Enrol")
        expect(page.get_by_role("dialog", name="No photo was added")).to_contain_text("a.jpgRefused: not a photo")
        press(page, "Try again")
        page.locator(".drop").set_input_files(photos_of(standing))
        press(page, "Enrol")
        expect(page.locator(".verdicts li")).to_contain_text(["Enrolled"] * 5)
        press(page, "Done")
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        expect(page.locator(".poses")).to_contain_text("Front: covered")

        go(page, "Live")
        expect(page.locator(".box")).to_have_text(MARKUP)
        expect(page.locator(".trace").first).to_contain_text(MARKUP)
        expect(page.locator(".recent")).to_contain_text(MARKUP)
        assert page.get_by_alt_text("The picture from door").evaluate("picture => picture.naturalWidth") == 320
        with page.expect_event("requestfailed", lambda request: "api/live" in request.url):
            go(page, "People")  # which hangs up, so that no more previews are made
        go(page, "Live")
    expect(page.locator(".tile")).to_contain_text("Check this camera")
    expect(page.locator(".box")).to_have_count(0)


def test_someone_enrols_by_standing_at_a_camera_and_is_then_named(page, site, standing):
    site.add_camera("door", standing.video)
    go(page, "People")
    press(page, "Add a person")
    page.get_by_label("Name").fill("Zoë")
    page.get_by_label("Consent").fill("said yes")
    page.get_by_label("Recognise until").fill("2099-06-30")
    page.get_by_label("Stand at a camera").check()
    expect(page.get_by_label("Camera", exact=True)).to_have_value("door")
    # The recording obeys no prompt, and the coach would wait for each in turn.
    page.route("**/enrolments", lambda route: route.continue_(post_data=route.request.post_data_json | {"seconds": 8}))
    press(page, "Enrol")
    expect(page.locator(".prompt")).to_contain_text("Turn a little to the")
    press(page, "Done")
    expect(page.get_by_text("Until 30 Jun 2099")).to_be_visible()
    [person] = site.read("api/people")
    assert (person["name"], person["consent"], person["expires"]) == ("Zoë", "said yes", "2099-06-30T09:59:59.999Z")
    go(page, "Live")
    expect(page.locator(".box")).to_have_text("Zoë")


def test_zones_are_drawn_by_pointer_and_keyboard_and_a_face_in_one_is_ignored(page, site, standing):
    site.add_camera("door", standing.video)
    expect(page.locator(".box")).to_be_visible()
    go(page, "Cameras")
    press(page, "Zones")
    frame = page.locator(".sketch").bounding_box()

    def at(x, y):
        return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]

    page.mouse.move(*at(0.1, 0.02))
    page.mouse.down()
    page.mouse.move(*at(0.9, 0.8), steps=3)
    page.mouse.up()
    for corner in ((0.5, 0.1), (0.95, 0.95), (0.05, 0.95), (0.5, 0.1)):
        page.mouse.click(*at(*corner))
    page.get_by_label("Zone 2", exact=True).select_option("Watch only")
    page.get_by_role("button", name="Add a rectangle").press("Enter")
    page.keyboard.press("Shift+ArrowLeft")
    page.keyboard.press("ArrowDown")
    before = site.doorward.status()["cameras"][0]["pid"]
    press(page, "Save")
    expect(page.locator(".camera")).to_contain_text("1 watched, 2 ignored")
    dragged = pytest.approx([0.1, 0.02, 0.9, 0.02, 0.9, 0.8, 0.1, 0.8], abs=0.005)
    clicked = pytest.approx([0.5, 0.1, 0.95, 0.95, 0.05, 0.95], abs=0.005)
    assert saved_zones(site) == {"watch": [clicked], "ignore": [dragged, [0.3, 0.31, 0.65, 0.3, 0.65, 0.7, 0.35, 0.7]]}

    def restarted_and_past_the_arrival():
        camera = site.doorward.status()["cameras"][0]
        return camera["pid"] != before and camera["media_time"] > 2.5 and camera

    assert until(restarted_and_past_the_arrival)["tracks"] == 0
    press(page, "Zones")
    for _ in range(2):
        press(page, "Remove zone 1")
    press(page, "Save")
    until(lambda: [len(zones) for zones in saved_zones(site).values()] == [1, 0])


def test_a_visit_is_explained_corrected_and_its_closest_photo_removed(page, site, standing):
    person = named_visit(site, standing, MARKUP)
    address = f"api/visits/{site.read('api/visits', person=person['id'])['visits'][0]['id']}"
    closest = site.read(address)["closest_portrait"]
    go(page, "Visits")
    page.get_by_role("button", name=MARKUP).press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(f"Named {MARKUP}")
    expect(page.locator("figure", has_text="Closest").locator("img")).to_have_attribute(
        "src", f"api/portraits/{closest}"
    )
    press(page, "That was not them")
    press(page, "Correct the visit")
    press(page, "Remove this photo")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".visit").first).to_contain_text(re.compile("Unsure.*Corrected"))
    assert site.read(address)["visit"]["person"] is None
    left = [portrait["id"] for portrait in site.read(f"api/people/{person['id']}/portraits")]
    assert (len(left), closest in left) == (4, False)


def test_a_person_is_renamed_found_exported_and_forgotten(page, site, standing):
    named_visit(site, standing, MARKUP)
    go(page, "People")
    page.get_by_role("link", name=MARKUP).click()
    press(page, "Edit")
    page.get_by_label("Name").fill("=1+1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("=1+1")
    page.get_by_role("link", name="See visits").click()
    expect(page.locator(".visit strong")).to_have_text(["=1+1"])
    today = page.evaluate(
        "time => new Date(time).toLocaleDateString('sv')", page.locator("time").get_attribute("datetime")
    )
    for end in ("From", "To"):
        page.get_by_label(end, exact=True).fill(today)
    export = page.get_by_role("link", name="Export CSV")
    expect(export).to_have_attribute("href", re.compile("since=.*T10.*before=.*T10"))
    with page.expect_download() as download:
        export.click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["'=1+1"]
    page.get_by_label("Outcome").select_option("Unknown")
    expect(page.get_by_text("No visit matches")).to_be_visible()

    page.go_back()
    press(page, "Forget")
    page.keyboard.press("Escape")
    assert len(site.read("api/people")) == 1
    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert b"=1+1" not in all_bytes(site.folder.path)


def test_no_page_is_wider_than_a_small_phone(page, site, standing):
    person = named_visit(site, standing, "W" * 200)
    site.add_camera("M" * 100, standing.video)
    page.set_viewport_size({"width": 320, "height": 640})
    ready = {
        "live": ".trace",
        "visits": ".filters",
        "people": ".people",
        f"people/{person['id']}": ".photos",
        "cameras": ".camera",
    }
    for address, part in ready.items():
        page.goto(f"#/{address}")
        expect(page.locator(part)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 320, address
    press(page, "Edit")
    assert page.get_by_role("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")


def test_a_hubs_dashboard_lists_its_nodes_and_shows_their_cameras(browser, doorward, standing):
    hub = f"127.0.0.1:{free_port()}"
    doorward.configure(cameras(door=standing.video, yard=standing.video))
    doorward("keys", "attic", "--node")
    doorward.start("hub", "--listen", hub).wait_for("Ready")
    doorward.start("node", "door", "--hub", hub, "--key", "attic.key", "--name", "north")
    with Client(doorward) as site, signed_in(browser, site) as page:
        expect(page.locator(".tile", has_text="door").locator(".box")).to_be_visible()
        go(page, "Cameras")
        expect(page.locator(".machines li")).to_have_text(["north on atticRuns doorUp"])
        expect(page.locator(".camera")).to_contain_text(["on north", "Start one that names this camera"])
        assert 'doorward_node_up{node="north"} 1.0' in site.get("metrics").text


def test_a_trace_follows_the_posterior_and_marks_when_gsim_weighed_in(page):
    points, marks = page.evaluate(
        """async (address) => {
        const trace = new (await import(`./${address}/js/live/trace.js`)).Trace(true);
        const steps = [["unsure", 0.5, null], ["identified", 1, 1.2], ["identified", 1, 1.2], ["unknown", 1, -0.4]];
        steps.forEach(([state, probability, gsim], at) => trace.add(at, { state, probability, gsim, faces: 4 }));
        const marks = [...trace.node.querySelectorAll(".gsim")].map((mark) => parseInt(mark.style.left));
        return [[...trace.node.querySelector("polyline").points].map((point) => point.y), marks];
    }""",
        files.ADDRESS,
    )
    assert (points, marks) == ([50, 0, 0, 100], [33, 100])


def test_the_page_says_when_the_daemon_is_away_and_signs_out_and_in(page, site):
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("Check that it is running")
    page.get_by_role("link", name="Visits", exact=True).click()
    expect(page.get_by_text("This page could not be loaded")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_role("heading", name="Visits", exact=True)).to_be_visible()

    press(page, "Sign out")
    for text in ("not the token", site.token):
        page.get_by_label("Link or token").fill(text)
        page.keyboard.press("Enter")
        expect(
            page.get_by_text("Export CSV" if text == site.token else "not this installation's token")
        ).to_be_visible()
