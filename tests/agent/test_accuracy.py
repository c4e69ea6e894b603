"""A small doorway benchmark, filmed from the ORL faces. The calibration has seen none of them."""

import pytest

from agent.demo.film import film
from agent.enrolment.enrol import enrol_files
from agent.identity.gallery import Gallery
from agent.recogniser import Recogniser
from streams.clips import gated_frames

ENROLLED, STRANGERS, SEEDS = 6, 7, (0, 1)


def verdicts(engine, recording):
    """For each visit, the name (or None for `unknown`) and the delay of each verdict."""
    people = {each.name: enrol_files(engine, [each]).portraits for each in sorted(recording.gallery.iterdir())}
    recogniser = Recogniser(engine, Gallery.of(engine, {n: engine.template(p) for n, p in people.items() if p}))
    events = [
        event for frame in gated_frames(recording.video, recogniser.request) for event in recogniser.process(frame)
    ]
    told = {visit: [] for visit in recording.visits}
    for event in (event for event in events + recogniser.finish() if event.type in ("identified", "unknown")):
        visit = [v for v in told if v.start_s <= event.media_time and v.lane[0] <= event.box.x < v.lane[1]][-1]
        told[visit].append((event.person_id, event.media_time - visit.start_s))
    return told


@pytest.mark.parametrize(
    ("name", "face_px", "least_named", "least_unknown"),
    [("neural", (40, 80), 12, 10), ("neural", (22, 36), 10, 0), ("classic", (56, 92), 8, 0)],
)
def test_accuracy_does_not_fall(request, tmp_path, name, face_px, least_named, least_unknown):
    told = {}
    for seed in SEEDS:
        shape = {"photos": 3, "face_px": face_px, "visit_s": 2.4, "gap_s": -0.4, "lanes": 3, "size": (480, 240)}
        told |= verdicts(request.getfixturevalue(name), film(tmp_path / str(seed), ENROLLED, STRANGERS, seed, **shape))
    assert [(visit.name, who) for visit in told for who, _ in told[visit] if who not in (None, visit.name)] == []
    delays_s = sorted(said[0][1] for visit, said in told.items() if [who for who, _ in said] == [visit.name])
    unknown = [visit for visit, said in told.items() if None in (who for who, _ in said)]
    assert len(delays_s) >= least_named
    assert delays_s[len(delays_s) // 2] <= 1.2
    assert not any(visit.enrolled for visit in unknown)
    assert len(unknown) >= least_unknown
