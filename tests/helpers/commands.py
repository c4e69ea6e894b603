"""Running the `doorward` command as a user does."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from streams import endpoints
from streams.client import Subscriber, ask_status

COMMAND = str(Path(sys.executable).with_name("doorward"))


def until(condition, timeout_s=30):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {timeout_s} s"
        time.sleep(0.05)
    return value


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Background:
    """A command that is still running. What it prints goes to files, so that it never blocks."""

    def __init__(self, command, folder, **options):
        files = Path(tempfile.mkdtemp(dir=folder, prefix="output-"))
        self._out, self._err = files / "out", files / "err"
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options)

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def wait_for(self, text, timeout_s=120):
        until(lambda: text in self.stderr or self.process.poll() is not None, timeout_s)
        assert text in self.stderr, self.stderr

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(10)
        finally:
            self.process.kill()


class Listener:
    """A subscriber that keeps all that it has heard."""

    def __init__(self, endpoint, since=0, key=None):
        self.events, self.gaps = [], []
        self.subscriber = Subscriber(endpoint, since=since, key=key, on_gap=self.gaps.append)

    def next(self, kind, timeout_s=60, **fields):
        """The next event of this type, with these fields."""
        deadline = time.monotonic() + timeout_s
        while event := self.subscriber.receive(deadline - time.monotonic()):
            self.events.append(event)
            if event.type == kind and all(getattr(event, name) == value for name, value in fields.items()):
                return event
        raise AssertionError(f"no {kind} {fields} in {timeout_s} s, after {self.events[-5:]}")

    def drain(self, quiet_s=0.5):
        while event := self.subscriber.receive(quiet_s):
            self.events.append(event)
        return self.events


class Doorward(ExitStack):
    """Call it to run a command to its end. `prefix` is a program to run the command under."""

    def __init__(self, data_folder, weights, working_folder):
        super().__init__()
        self.data_folder, self.working_folder = data_folder, working_folder
        self.env = {"DOORWARD_DATA": str(data_folder), "DOORWARD_MODELS": str(weights)}

    def __call__(self, *arguments, check=True, prefix=(), input="", **options):
        command = [*prefix, COMMAND, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, input=input, **self._options(), **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert not (check and result.returncode), result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def lines(self, *arguments):
        return json_lines(self(*arguments, "--json").stdout)

    def refuses(self, *arguments, **options):
        """The one line with which a mistake is refused."""
        result = self(*arguments, check=False, **options)
        assert result.returncode > 0, result.stdout
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr

    def configure(self, text):
        self.data_folder.mkdir(0o700, exist_ok=True)
        (self.data_folder / "config.toml").write_text(text)

    def start(self, *arguments, prefix=()):
        running = Background([*prefix, COMMAND, *map(str, arguments)], self.working_folder, **self._options())
        self.callback(running.stop)
        return running

    def daemon(self, *arguments, prefix=()):
        """`doorward run`, once it is ready."""
        running = self.start("run", *arguments, prefix=prefix)
        running.wait_for("Ready")
        return running

    def listen(self, endpoint=None, **options):
        listener = Listener(endpoint or endpoints.local_events(self.data_folder), **options)
        self.enter_context(listener.subscriber)
        return listener

    def status(self):
        return ask_status(endpoints.local_events(self.data_folder))

    def _options(self):
        return {"env": os.environ | self.env, "cwd": self.working_folder}


def cameras(**sources):
    """Settings for these cameras."""
    return "".join(f"[cameras.{name}]\nsource = {json.dumps(str(source))}\n" for name, source in sources.items())


def descendants(pid):
    children = [
        int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
    ]
    return children + [further for child in children for further in descendants(child)]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def assert_grammar(events):
    """Each track gives one `appeared`, at most one standing verdict at a time, and a `left` that agrees with it."""
    standing = {}
    for event in (event for event in events if event.get("track")):
        key, kind = (event["camera"], event["track"]), event["type"]
        assert (key not in standing) == (kind == "appeared"), event
        if kind == "left":
            assert event["outcome"] == standing.pop(key), event
        else:
            assert (standing.get(key, "unsure") != "unsure") == (kind == "retracted"), event
            standing[key] = kind if kind in ("identified", "unknown") else "unsure"
    assert not standing, "tracks without a `left`"
