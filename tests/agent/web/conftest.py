import shutil

import pytest

from agent import settings
from tests.helpers.commands import Doorward
from tests.helpers.sites import Client


@pytest.fixture(scope="module")
def running(tmp_path_factory, weights):
    """One daemon for a whole module. It starts as a new user's does: in a clone, with no settings of their own."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(settings.example(), folder)
    with Doorward(folder / "data", weights, folder) as doorward:
        daemon = doorward.daemon()
        with Client(doorward) as client:
            client.daemon = daemon
            yield client
        assert "Traceback" not in daemon.stderr, daemon.stderr


@pytest.fixture
def site(running):
    """The module's daemon, with no cameras and no people."""
    yield running
    running.clear()
