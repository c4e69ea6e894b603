"""`doorward evaluate` and `doorward train`, as a user runs them."""

import re

import numpy as np
import pytest

from agent.demo.orl import INTACT, orl_pictures
from tests.helpers.orl_sequences import framed, orl_faces, shadowed, write_people

NAMES = ["<script>$x^$ 李", "b", "c", "d", "stranger"]


def folders(tmp_path, people, enrolled=4):
    pairs = list(zip(NAMES, people, strict=False))
    gallery = write_people(tmp_path / "gallery", {name: own[::2] for name, own in pairs[:enrolled]})
    return "--gallery", gallery, "--probes", write_people(tmp_path / "probes", {name: own[1::2] for name, own in pairs})


def test_cropped_faces_give_the_figures_and_a_self_contained_report(doorward, tmp_path):
    report = tmp_path / "report.html"
    figures = doorward.json("evaluate", *folders(tmp_path, orl_faces()), "--cropped", "--report", report)
    assert (figures["method"], figures["rank1"], figures["people"], figures["strangers"]) == ("gsim", 1, 4, 1)
    assert figures["roc"]["auc"] > 0.99
    assert figures["open_set"]["true_rate_at"]["0"] == 1
    page = report.read_text("utf-8")
    assert re.findall(r'src="(.*?);', page) == ["data:image/svg+xml"] * 4 + ["data:image/png"] * 3
    assert "&lt;script&gt;$x^$ 李" in page
    assert "<script" not in page


@pytest.mark.parametrize("engine", ["neural", "classic"])
def test_a_whole_engine_is_measured_and_a_faceless_probe_is_a_miss(doorward, tmp_path, engine):
    arguments = folders(tmp_path, [[framed(picture) for picture in orl_pictures(person)] for person in INTACT[:4]])
    write_people(tmp_path / "probes", {"b/blank": [np.zeros((99, 99), np.uint8)]})
    table = doorward("evaluate", *arguments, "--method", engine).stdout
    assert re.search(r"Rank 1 +80.0%", table)
    assert re.search(r"no face \(misses\) +1", table)
    assert "half the gallery enrolled" in table


def test_trained_models_are_plain_arrays_and_can_be_used(doorward, tmp_path):
    footage = {f"{n}/{light}": shadowed(faces, light) for n, faces in enumerate(orl_faces()[6:]) for light in (0, 1)}
    command = "train", write_people(tmp_path / "footage", footage), "--cropped", "--out", tmp_path / "own"
    assert doorward.json(*command)["people"] == 7
    for name in "gsim.npz", "views.npz":
        with np.load(tmp_path / "own" / name, allow_pickle=False) as arrays:
            assert all(array.dtype.kind in "fi" for array in arrays.values())
    assert "not empty" in doorward.refuses(*command)
    doorward.configure(f"trained = '{tmp_path / 'own'}'")
    evaluate = "evaluate", *folders(tmp_path, orl_faces()), "--cropped", "--method", "classic"
    assert doorward.json(*evaluate)["rank1"] == 1
    (tmp_path / "own" / "views.npz").write_text("damaged")
    assert "views.npz" in doorward.refuses(*evaluate)


def test_mistakes_get_one_line_and_change_nothing(doorward, tmp_path):
    arguments = folders(tmp_path, orl_faces())
    assert "choose gsim" in doorward.refuses("evaluate", *arguments, "--method", "gsmi")
    assert "nobody in" in doorward.refuses("evaluate", *arguments[:3], tmp_path)
    assert "nowhere" in doorward.refuses("train", tmp_path / "nowhere")
    assert "add people" in doorward.refuses("train", tmp_path / "gallery", "--cropped", "--out", tmp_path / "own")
    assert not (tmp_path / "own").exists()
