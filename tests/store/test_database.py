import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from store.database import FORMAT, Damaged, Database, StoreError, Unavailable
from store.events import EventLog
from store.people import People
from store.visits import Visits
from tests.helpers.logs import picture, visit


def schema(database):
    return sorted(database.rows("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL"))


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_released_format_opens_whole(tmp_path, database, version):
    """The files in formats/ are dumps of real databases, and never change."""
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parent / "formats" / f"{version}.sql").read_text(encoding="utf-8"))
    with Database(tmp_path / "old.db") as old:
        old.check()
        people, visits = People(old), Visits(old)
        zoe, log = people.named("ZOË"), EventLog(old, people)
        assert (zoe.name, zoe.consent, zoe.expires) == ("Zoë", "signed form", "2999-01-01T00:00:00.000Z")
        assert [(each.source, each.jpeg) for each in people.portraits(zoe.id)] == [("a.jpg", b"one"), ("b.jpg", b"two")]
        assert people.templates(zoe.id) == {"key": b"template"}
        assert [(each["seq"], each["type"]) for each in log.about(zoe.id)] == [
            (1, "appeared"),
            (2, "identified"),
            (3, "left"),
        ]
        assert visits.thumbnail(visits.search(person_id=zoe.id)[0].id) == b"thumbnail"
        log.append("new worker", visit("t9", zoe.id), 0)
        assert [each["seq"] for each in log.after(3)] == [7, 8, 9]  # 4 to 6 were erased
        assert schema(old) == schema(database)


def test_a_newer_format_is_refused_untouched(database):
    database.rows(f"PRAGMA user_version = {FORMAT + 1}")
    before = database.path.read_bytes()
    with pytest.raises(StoreError, match="upgrade"):
        Database(database.path)
    assert database.path.read_bytes() == before


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: picture(0, len(data)),
        lambda data: data[:9000],
        lambda data: data[:9216].ljust(len(data)),
        lambda data: data.replace(b"CREATE TABLE people", b"CREATE \xffABLE people"),
        lambda data: data.replace("Zoë".encode(), b"Zo\xff\xff"),
    ],
    ids=["emptied", "overwritten", "cut short", "tail overwritten", "schema garbled", "name garbled"],
)
def test_damage_is_named_and_the_file_left_alone(database, zoe, spoil):
    database.path.write_bytes(spoilt := spoil(database.path.read_bytes()))
    with pytest.raises(Damaged, match="doorward restore"), Database(database.path) as opened:
        opened.check(), People(opened).everyone()
    assert database.path.read_bytes() == spoilt


def test_a_failed_write_changes_nothing(database, people, zoe):
    database.rows(f"PRAGMA max_page_count = {database.value('PRAGMA page_count') + 10}")
    with pytest.raises(Unavailable, match="full"):
        people.enrol("Ben", [("a", picture(1)), ("b", picture(2, 50_000))])
    assert people.everyone() == [zoe]
    database.check()


def test_a_lock_that_lasts_is_named(database, zoe):
    with Database(database.path) as other, database.transaction():
        other.wait_at_most(0.01)
        with pytest.raises(Unavailable, match="locked"):
            People(other).forget(zoe.id)
