"""A running daemon as its HTTP clients meet it, and a real browser."""

import json
from contextlib import contextmanager
from urllib.parse import quote

import httpx

from agent.folder import DataFolder
from agent.web import access
from tests.helpers.commands import until
from tests.helpers.programs import require


class Client(httpx.Client):
    """Holds the token of a `Doorward` whose daemon is running."""

    def __init__(self, doorward):
        self.doorward, self.folder = doorward, DataFolder(doorward.data_folder)
        self.token, self.url = access.token(self.folder), doorward.status()["dashboard"]["url"]
        headers = {"authorization": f"Bearer {self.token}"}
        super().__init__(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def ask(self, method, path, **options):
        """The JSON of an answer that must be a success."""
        answer = self.request(method, path, **options)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def read(self, path, **params):
        return self.ask("GET", path, params=params)

    def enrol(self, name, photos, **terms):
        files = [("files", (photo.name, photo.read_bytes())) for photo in photos]
        return self.ask("POST", "api/enrolments", data={"name": name, **terms}, files=files)

    def add_camera(self, name, source):
        """Returns once it gives pictures."""
        self.ask("POST", "api/cameras", json={"id": name, "source": str(source), "loop": True})
        until(lambda: (self.camera(name) or {}).get("state") == "up", 60)

    def camera(self, name):
        return next((camera for camera in self.read("api/cameras") if camera["id"] == name), None)

    def clear(self):
        """Back to no cameras and no people."""
        for camera in self.read("api/cameras"):
            self.ask("DELETE", f"api/cameras/{quote(camera['id'])}")
        for person in self.read("api/people"):
            self.ask("DELETE", f"api/people/{person['id']}")
        until(lambda: not self.read("api/cameras") and all(each["ended"] for each in self.read("api/visits")["visits"]))

    @contextmanager
    def follow(self, path, method="GET", **options):
        """Gives an iterator of Server-Sent Events, each a dict of its fields."""
        with self.stream(method, path, **options) as answer:
            assert answer.headers["content-type"].startswith("text/event-stream")
            yield _messages(answer.iter_lines())


def _messages(lines):
    message = {}
    for line in lines:
        field, _, value = line.partition(": ")
        if field:
            message[field] = json.loads(value) if field == "data" else value
        elif not line and message:
            yield message
            message = {}


def photos_of(film):
    """Those of its first enrolled person."""
    return sorted(min(film.gallery.iterdir()).iterdir())


@contextmanager
def chromium():
    program = require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser
