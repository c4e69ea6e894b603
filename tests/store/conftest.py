import pytest

from store.database import Database
from store.events import EventLog
from store.people import People
from store.visits import Visits


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path / "doorward.db") as opened:
        opened.rows("PRAGMA synchronous = OFF")
        yield opened


@pytest.fixture
def people(database):
    return People(database)


@pytest.fixture
def log(database, people):
    return EventLog(database, people)


@pytest.fixture
def visits(database):
    return Visits(database)


@pytest.fixture
def zoe(people):
    return people.enrol("Zoë", [("a.jpg", b"first"), ("b.jpg", b"second")])
