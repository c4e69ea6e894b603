import numpy as np

from agent.demo.film import RATE, film
from streams.clips import pictures


def test_a_film_shows_each_visitor_in_their_lane_and_enrols_only_some(tmp_path):
    made = film(tmp_path, enrolled=2, strangers=1, photos=3, visit_s=0.6, gap_s=0.2)
    assert sorted(visit.enrolled for visit in made.visits) == [False, True, True]
    assert {folder.name: len(list(folder.iterdir())) for folder in made.gallery.iterdir()} == {
        visit.name: 3 for visit in made.visits if visit.enrolled
    }
    shots = [pixels.astype(int) for _, pixels in pictures(made.video)]
    assert len(shots) == round(made.duration_s * RATE)
    for visit in made.visits:
        middle = shots[round((visit.start_s + visit.end_s) / 2 * RATE)]
        columns = np.flatnonzero((np.abs(middle - shots[0]) > 60).any(axis=(0, 2)))
        assert visit.lane[0] <= columns.min() < columns.max() < visit.lane[1]


def test_the_seed_fixes_the_film(tmp_path):
    first, again, other = (film(tmp_path / str(n), 1, 0, seed, visit_s=0.3) for n, seed in enumerate([3, 3, 4]))
    assert first.video.read_bytes() == again.video.read_bytes() != other.video.read_bytes()
