import numpy as np
import pytest

from agent.demo.orl import INTACT, orl_pictures
from agent.evaluation import sequences
from agent.evaluation.sequences import by_person, find_sources, load
from agent.vision.viola import ViolaJones
from streams.clips import ClipWriter
from streams.errors import UserError
from tests.helpers.orl_sequences import framed, write_people


def numbered(count):
    return [np.full((20, 20, 3), 5 * number, np.uint8) for number in range(count)]


def write_clip(path, pictures):
    with ClipWriter(path) as clip:
        for number, picture in enumerate(pictures):
            clip.write(number / 5, picture)


def test_pictures_come_in_natural_order_and_litter_is_ignored(tmp_path):
    write_people(
        tmp_path, {"Zoe\u0308": numbered(12), "b/day": numbered(2), "b/night": numbered(3), ".cache": numbered(1)}
    )
    for litter in "notes.txt", "b/Thumbs.db", "b/day/._1.png":
        (tmp_path / litter).write_text("litter")
    found = [load(source, None) for source in find_sources(tmp_path)]
    assert [(own.person, len(own)) for own in found] == [("b", 2), ("b", 3), ("Zoë", 12)]
    assert found[2].greys[:, 0, 0].tolist() == list(range(0, 60, 5))


def test_each_clip_is_a_sequence_of_the_frames_that_show_a_face(tmp_path):
    pictures = [framed(picture) for picture in orl_pictures(INTACT[0])[:4]]
    (tmp_path / "a").mkdir()
    write_clip(tmp_path / "a" / "1.mp4", [*pictures, np.zeros_like(pictures[0])])
    write_clip(tmp_path / "a" / "2.MP4", pictures[:2])
    assert [len(load(source, ViolaJones())) for source in find_sources(tmp_path)] == [4, 2]


def test_long_sequences_are_thinned_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(sequences, "MOST_FACES", 10)
    write_clip(write_people(tmp_path, {"a": numbered(39)}) / "a" / "clip.mp4", numbered(39))
    for source in find_sources(tmp_path):
        np.testing.assert_allclose(load(source, None).greys[:, 0, 0], range(0, 195, 20), atol=3)


@pytest.mark.parametrize("name", ["2.jpg", "2.mp4"])
def test_a_damaged_file_is_named(tmp_path, name):
    (write_people(tmp_path, {"a": numbered(1)}) / "a" / name).write_text("damaged")
    with pytest.raises(UserError, match=name):
        [load(source, None) for source in find_sources(tmp_path)]


def test_nobody_is_enrolled_without_a_face(tmp_path):
    (source,) = find_sources(write_people(tmp_path, {"a": numbered(2)}))
    with pytest.raises(UserError, match="--cropped"):
        by_person([load(source, ViolaJones())])
