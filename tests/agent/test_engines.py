"""Choosing an engine, and fetching its weights from a hub on loopback."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from agent.engines import EngineSpec, choose_engine, load_engine
from agent.vision.weights import NETWORKS, SFACE, fetch, status
from streams.errors import UserError


@pytest.fixture
def hub(weights, tmp_path, monkeypatch):
    """The folder that the hub serves."""
    root = tmp_path / "hub"
    for network in NETWORKS:
        (folder := root / "opencv" / network.project / "resolve/main").mkdir(parents=True)
        shutil.copy(weights / network.name, folder)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield root
        server.shutdown()


def test_auto_downloads_the_weights(hub, tmp_path):
    assert choose_engine("auto", tmp_path / "new", has_run_neural=False)[0] == "neural"
    assert [file.state for file in status(tmp_path / "new")] == ["ok", "ok"]


def test_a_damaged_file_is_refused_and_then_replaced(hub, weights, tmp_path):
    folder = shutil.copytree(weights, tmp_path / "own")
    (folder / SFACE.name).write_bytes(bytes(SFACE.size_bytes))
    with pytest.raises(UserError, match=f"{SFACE.name} is damaged"):
        load_engine(EngineSpec("neural", folder))
    blocks = []
    fetch(folder, blocks.append)
    assert sum(blocks) == SFACE.size_bytes
    assert [file.state for file in status(folder)] == ["ok", "ok"]


def test_a_download_with_the_wrong_hash_is_not_kept(hub, tmp_path):
    next(hub.rglob(SFACE.name)).write_bytes(b"something else")
    with pytest.raises(UserError, match="SHA-256"):
        fetch(tmp_path / "new")
    assert not list((tmp_path / "new").glob("*sface*"))


def test_auto_falls_back_and_says_how_to_get_neural(tmp_path):
    name, note = choose_engine("auto", tmp_path, has_run_neural=False)
    assert name == "classic"
    assert SFACE.name in note
    assert str(tmp_path) in note


@pytest.mark.parametrize(("wanted", "has_run_neural"), [("neural", False), ("auto", True)])
def test_neural_never_falls_back_once_named_or_run(tmp_path, wanted, has_run_neural):
    with pytest.raises(UserError, match="neural engine cannot start"):
        choose_engine(wanted, tmp_path, has_run_neural)
