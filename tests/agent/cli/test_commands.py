"""The commands as a user meets them, mistakes included."""

import csv
import json
import shutil
import subprocess
import sys
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from agent.cli import enrol
from agent.cli.app import execute
from agent.cli.common import print_table
from agent.enrolment.verdicts import DOUBT, Verdict
from agent.expiry import parse_expiry
from agent.folder import DataFolder
from agent.registrar import Registration
from store.events import EventLog
from store.people import People, Person
from streams.errors import UserError
from tests.helpers.commands import cameras
from tests.helpers.logs import all_bytes, visit

URL = "rtsp://cam:hunter2@127.0.0.1/door"


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs a command that needs no engine, in this process. Gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (execute(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def history(data_folder):
    """Two people, each with one visit."""
    with DataFolder(data_folder).open() as database:
        people = People(database)
        for name in ("Zoë", "=1+1 [red]"):
            person = people.enrol(name, [("a.jpg", b"face")])
            EventLog(database, people).append("worker", visit(person.id, person.id, camera="-d\x1b[2J"), 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pople"], "people"),
        (["enroll"], "Missing argument"),
        (["enroll", "Ann"], "give photos"),
        (["enroll", "Ann", "missing.jpg"], "missing.jpg"),
        (["enroll", "Ann", URL], "No such file"),
        (["enroll", "Ann", URL.removeprefix("rtsp://")], "No such file"),
        (["replay", "~nobody-at-all/a.mp4"], "does not exist"),
        (["enroll", "", "."], "empty"),
        (["enroll", "Ann", "--camera", "door"], "no camera called door"),
        (["enroll", "Ann", "--camera", URL], "no camera called"),
        (["enroll", "Ann", ".", "--expires", "01/02/2030"], "2027-06-30"),
        (["enroll", "Ann", "--consent", "yes"], "nobody called"),
        (["import", "missing"], "missing"),
        (["import", "."], "sub-folder"),
        (["rename", "Zoe", "Ann"], 'did you mean "Zoë"'),
        (["rename", "Zoë", "=1+1 [RED]"], "already enrolled"),
        (["forget", "Zoë"], "--yes"),
        (["export", "Zoë", "missing/zoe.zip"], "missing/zoe.zip"),
        (["replay", "missing.mp4"], "does not exist"),
        (["replay", "."], "folder"),
        (["replay", URL], "doorward run"),
        (["replay", __file__, "--annotate", "out.txt"], ".mp4"),
        (["run", "rtsp://cam:${NOT_SET_ANYWHERE}@127.0.0.1/"], "NOT_SET_ANYWHERE"),
        (["run", URL.replace("://", ":/")], "does not exist"),
        (["run", "--config", "missing.toml"], "missing.toml"),
        (["--config", "missing.toml", "run"], "missing.toml"),
        (["people", URL], "extra argument"),
        (["events", "--type", "seen"], "identified"),
        (["events", "--camera", "T\udcfcr"], "not text"),
        (["init", "ftp://cam:hunter2@127.0.0.1/"], "rtsp://"),
        (["init", "cam:hunter2/@127.0.0.1/door"], "starts with rtsp://"),
        (["run", "rtsp:/127.0.0.1/door?password=hunter2"], "does not exist"),
        (["watch", "--endpoint", "8711"], "tcp://"),
        (["watch", "--key", __file__], "not a key"),
        (["keys", "../x"], "letters"),
        (["keys", "laptop", "--revoke"], "no key called"),
        (["restore", __file__], "not a backup"),
    ],
)
def test_a_mistake_gets_one_line_without_any_password_and_changes_nothing(
    command, history, data_folder, arguments, cause
):
    before = all_bytes(data_folder)
    status, out, err = command(*arguments)
    assert (status > 0, out, len(err.splitlines())) == (True, "", 1)
    assert cause in err
    assert "hunter2" not in err
    assert all_bytes(data_folder) == before


def test_looking_creates_nothing(command, data_folder):
    assert command("people", "--json")[:2] == (0, "[]\n")
    assert command("--json", "events")[:2] == (0, "")
    assert "on a sample recording." in " ".join(command("-h")[1].split())
    status, out, _ = command("status", "--json")
    assert (status, json.loads(out)["running"]) == (3, False)
    assert not data_folder.exists()


def test_quick_commands_load_nothing_heavy(history):
    code = """
import sys
from agent.cli import enrol
from agent.cli.app import execute
for command in ("--help", "people", "events", "status"):
    execute([command])
sys.exit(" ".join({"numpy", "av", "cv2", "numba", "onnxruntime", "agent.settings", "PIL"} & set(sys.modules)) or None)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_text_stays_text_in_the_terminal_and_in_a_spreadsheet(command, history):
    assert "=1+1 [red]" in command("people")[1]
    assert "\x1b" not in command("events")[1]
    rows = list(csv.DictReader(command("events", "--csv", "--type", "left")[1].splitlines()))
    assert [(row["name"], row["camera"]) for row in rows] == [("Zoë", "'-d\\x1b[2J"), ("'=1+1 [red]", "'-d\\x1b[2J")]


def test_a_table_lines_up_wide_characters(capsys):
    print_table(("Name", "N"), [("李雷雷", 1), ("Bo", None)])
    assert capsys.readouterr().out.splitlines() == ["Name    N", "------  -", "李雷雷  1", "Bo"]


def test_events_can_be_narrowed(command, history):
    def numbers(*options):
        return [json.loads(line)["seq"] for line in command("events", "--json", *options)[1].splitlines()]

    assert (numbers("--person", "ZOË"), numbers("--since", 4), numbers("-n", 1)) == ([2, 3], [5, 6], [6])


def test_init_writes_a_private_file_once(command, data_folder):
    from agent import settings

    source = 'rtsp://cam:a"b\\c@127.0.0.1/door'
    assert command("init", source)[0] == 0
    assert settings.load(data_folder / "config.toml").cameras["door"].source == source
    assert (data_folder / "config.toml").stat().st_mode & 0o777 == 0o600
    assert "already exists" in command("init")[2]


def test_a_backup_moves_the_whole_installation(command, history, data_folder, tmp_path, monkeypatch):
    command("init")
    command("keys", "laptop")
    views = [("people", "--json"), ("events", "--json"), ("keys", "--json")]
    before = [command(*view) for view in views]
    assert command("backup", "all.zip")[0] == 0
    assert "exists" in command("backup", "all.zip")[2]
    assert "--force" in command("restore", "all.zip")[2]
    monkeypatch.setenv("DOORWARD_DATA", str(moved := tmp_path / "moved"))
    assert command("restore", "all.zip")[0] == 0
    assert [command(*view) for view in views] == before
    for file in ("config.toml", "keys/daemon.key"):
        assert (moved / file).read_bytes() == (data_folder / file).read_bytes()
    assert {
        path.stat().st_mode & 0o077 for path in (tmp_path / "all.zip", tmp_path / "laptop.key", *moved.rglob("*"))
    } == {0}


def test_a_damaged_backup_replaces_nothing(command, history, data_folder, tmp_path):
    before = all_bytes(data_folder)
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("doorward.db", before[:20_000])
    assert "damaged" in command("restore", "--force", "bad.zip")[2]
    assert all_bytes(data_folder) == before


def test_a_backup_with_a_password_is_refused_and_one_in_a_latin_1_folder_works(command, history, tmp_path):
    (folder := tmp_path / "T\udcfcr").mkdir()
    assert command("backup", folder / "all.zip", "--json")[0] == 0
    data = bytearray((folder / "all.zip").read_bytes())
    data[data.rindex(b"PK\1\2") + 8] |= 1  # the flag for encryption
    (tmp_path / "locked.zip").write_bytes(data)
    assert "has a password" in command("restore", "--force", "locked.zip")[2]
    assert command("restore", "--force", folder / "all.zip")[0] == 0


def test_expiry_is_the_end_of_a_day_or_a_span():
    assert datetime.fromisoformat(parse_expiry("2999-06-30")).astimezone().strftime("%F %T") == "2999-06-30 23:59:59"
    span = datetime.fromisoformat(parse_expiry("90d")) - datetime.now(UTC)
    assert timedelta(days=89.9) < span <= timedelta(days=90)
    with pytest.raises(UserError, match="passed"):
        parse_expiry("2001-01-01")


def test_import_reports_bad_files_goes_on_and_adds_nothing_the_second_time(doorward, sample, tmp_path):
    gallery = shutil.copytree(sample.gallery, tmp_path / "gallery")
    first, second = sorted(gallery.iterdir())
    (first / "Thumbs.db").write_bytes(b"\0")
    (first / "broken.JPG").write_text("no photo")
    (gallery / "Nobody").mkdir()
    shutil.copytree(second, gallery / "Twin")
    shutil.copytree(second, gallery / "bad\x1bname")
    report = {each["name"]: each for each in doorward.json("import", gallery)}
    assert {name for name, each in report.items() if each["person"]} == {first.name, second.name, "Twin"}
    refused = [each["source"] for each in report[first.name]["verdicts"] if each["outcome"] == "refused"]
    assert (refused, report["Twin"]["look_alikes"]) == ([str(first / "broken.JPG")], [second.name])
    assert {each["added"] for each in doorward.json("import", gallery, "--consent", "form 7")} == {0}
    assert {(each["portraits"], each["consent"]) for each in doorward.json("people")} == {(5, "form 7")}


def test_import_shows_a_photo_that_it_enrolled_in_doubt(command, monkeypatch):
    verdicts = Verdict("sure.jpg", "enrolled", "one face"), Verdict("odd.jpg", "enrolled", f"one face; {DOUBT}")
    ann = Person("p1", "Ann", "", None, None, 2, 1)
    monkeypatch.setattr(enrol, "import_folder", lambda *_: [("Ann", Registration(ann, verdicts, 2))])
    assert command("import", ".")[1].splitlines()[1:] == [f"  enrolled odd.jpg: one face; {DOUBT}"]


def test_enrolling_from_a_camera_or_from_no_face(doorward, standing, tmp_path):
    doorward.configure(cameras(door=standing.video))
    assert doorward.json("enroll", "Ann", "--camera", "door", "--seconds", 3)["added"] > 0
    (tmp_path / "empty.jpg").touch()
    assert "nothing was enrolled" in doorward.refuses("enroll", "Ben", "empty.jpg")
    assert [person["name"] for person in doorward.json("people")] == ["Ann"]
