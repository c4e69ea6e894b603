"""How long the Visits page takes in Chromium over a million events, until its first rows are painted.

It is timed as a whole load in a blank tab, and as a move from another page of the dashboard.

python -m tests.benchmarks.visits_page [EVENTS]
"""

import json
import random
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta

import cv2

from agent.demo.orl import orl_pictures
from agent.folder import DataFolder
from store.database import timestamp
from store.people import People
from tests.benchmarks.daemons import installation
from tests.helpers.logs import entry
from tests.helpers.sites import Client, chromium

REPEATS = 7
DAYS = 29
CAMERAS = ["door"] * 12 + ["hall", "yard", "garage"]
PEOPLE = 20
WITH_THUMBNAILS = 2000
PAINTED = """
window.paint = () => new Promise((resolve) => new MutationObserver((_, observer) => {
    if (!document.querySelector("main .filters")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true }));
window.painted = window.paint();
"""


def fill(folder, events):
    """Three events a visit. Returns the busiest person, who is only ever at the door, where nobody is unknown."""
    rng, start, count = random.Random(0), datetime.now(UTC) - timedelta(days=DAYS), -(-events // 3)
    details = json.dumps(entry("left", probability=0.9995).message)
    jpeg = cv2.imencode(".jpg", orl_pictures(1)[0])[1].tobytes()
    with folder.open() as database, database.transaction():
        people = [People(database).enrol(f"Person {number}", [("photo", jpeg)]).id for number in range(PEOPLE)]
        for number in range(1, count + 1):
            camera, moment = rng.choice(CAMERAS), timestamp(start + timedelta(days=DAYS * number / count))
            person = rng.choice([None, people[0] if camera == "door" else people[1], rng.choice(people[1:])])
            outcome = "identified" if person else "unsure" if camera == "door" else "unknown"
            database.rows(
                "INSERT INTO visits (id, origin, camera, track, started, ended, age_s, outcome, person_id, details)"
                " VALUES (?1, '', ?2, ?1, ?3, ?3, 0, ?4, ?5, ?6)",
                *(number, camera, moment, outcome, person, details),
            )
            database.rows(
                "INSERT INTO events (age_s, time, type, camera, visit_id, person_id, details)"
                " SELECT 0, ?, column1, ?, ?, ?, ? FROM (VALUES ('appeared'), ('identified'), ('left'))",
                *(moment, camera, number, person, details),
            )
            if person and number > count - WITH_THUMBNAILS:
                database.rows("INSERT INTO thumbnails (visit_id, age_s, jpeg) VALUES (?, 0, ?)", number, jpeg)
    return people[0]


def load_ms(page, address):
    page.goto("about:blank")
    page.wait_for_timeout(100)
    page.goto(address)
    taken_ms = page.evaluate("window.painted")
    page.wait_for_timeout(300)  # for the thumbnails, which would slow the next load
    return taken_ms


def move_ms(page, address):
    page.goto("#/cameras")
    page.wait_for_selector(".system")
    page.wait_for_timeout(100)
    move = "async (to) => { const from = performance.now(); location.hash = to; return await paint() - from; }"
    return page.evaluate(move, address)


def answer_ms(client, address):
    began_s = time.perf_counter()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - began_s)


def median(measure, *arguments):
    return statistics.median(measure(*arguments) for _ in range(REPEATS))


def main(events=1_000_000):
    with installation() as doorward, chromium() as browser:
        busiest = fill(DataFolder(doorward.data_folder), events)
        doorward.daemon()
        client = doorward.enter_context(Client(doorward))
        print(f"{client.doorward.status()['seq']:,} events")
        print(f"The first request, which starts the web process: {answer_ms(client, 'healthz'):.0f} ms")
        page = browser.new_page(base_url=client.url)
        page.request.post("login", data={"token": client.token})
        page.add_init_script(PAINTED)
        print(f"The first load, in a new browser: {load_ms(page, '#/visits'):.0f} ms")
        day = (datetime.now() - timedelta(days=DAYS - 2)).date()
        searches = {
            "everything": "",
            "one person": f"person={busiest}",
            "a camera and an outcome": "camera=yard&outcome=identified",
            "a day four weeks ago": f"from={day}&to={day}",
            "a camera and an outcome that never meet": "camera=door&outcome=unknown",
            "a person and a camera that never meet": f"person={busiest}&camera=yard",
        }
        print(f"{f'Median of {REPEATS}, in ms':<42}{'rows':>5}{'load':>7}{'move':>7}{'API alone':>11}")
        for name, query in searches.items():
            load, move = (median(each, page, f"#/visits?{query}") for each in (load_ms, move_ms))
            asked = page.get_by_role("link", name="Export CSV").get_attribute("href").replace(".csv", "")
            alone = median(answer_ms, client, asked)
            print(f"{name:<42}{page.locator('.visit').count():>5}{load:>7.0f}{move:>7.0f}{alone:>11.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
