"""Where real doors differ from a benchmark: the whole recogniser, on scripted scenes."""

import numpy as np
import pytest

from agent.demo.orl import INTACT
from agent.identity.belief import Weigher
from agent.identity.gallery import Gallery
from agent.identity.look import Look
from agent.vision.faces import BOX_IN_CHIP, CHIP_LANDMARKS, Detection, cut_chip
from agent.vision.quality import measure
from tests.helpers.stage import WIDTH, Actor, Stage, draw, named, portraits, swaying, template

FRONTAL = Detection(BOX_IN_CHIP, CHIP_LANDMARKS, 0.9)
A, B, C, STRANGER = 5, 6, 10, 12
UNKNOWN = ["appeared", "unknown", "left unknown"]
UNSURE = ["appeared", "left unsure"]


@pytest.fixture
def stage(neural):
    return Stage(neural, [A, B, C])


def test_an_enrolled_person_is_named_once_with_evidence(engine):
    stage = Stage(engine, [A, B, C]).play(3, swaying(A)).play(4)
    assert stage.stories() == [named(A)]
    (identified,), (left,) = stage.of("identified"), stage.of("left")
    assert identified.probability > 0.95
    assert identified.closest in range(5)
    assert left.evidence.gsim > 0.3
    assert left.evidence.faces >= 4
    assert abs(identified.box.x + identified.box.width / 2 - WIDTH / 2) < 25


def test_a_stranger_is_unknown(stage):
    assert stage.play(3, swaying(STRANGER)).finish().stories() == [UNKNOWN]


def test_with_nobody_enrolled_everyone_is_unknown(neural):
    assert Stage(neural, []).play(3, swaying(A)).finish().stories() == [UNKNOWN]


def test_one_person_from_one_photo_is_enough(neural):
    stage = Stage(neural, [])
    stage.gallery.put(str(A), template(neural, A, range(1)))
    stage.play(3, swaying(A)).play(4).play(3, swaying(STRANGER)).finish()
    assert stage.stories() in ([named(A), UNKNOWN], [named(A), UNSURE])
    assert all(left.evidence.gsim is not None for left in stage.of("left"))


@pytest.mark.parametrize("photos", [range(1), range(3)])
def test_strangers_from_the_same_camera_are_not_the_only_enrolled_person(engine, photos):
    """ORL's faces share a camera, a light and a backdrop, as a door's do."""
    wrong = []
    for visitor in INTACT:
        sightings = [draw([Actor(visitor, picture=number)]) for number in range(5, 10)]
        chips = [
            cut_chip(each, faces[0].landmarks) for each in sightings if (faces := engine.detector.search(each, 50))
        ]
        looks = [Look(measure(chip, FRONTAL), engine.matcher.describe(chip, 90)) for chip in chips]
        for resident in (person for person in INTACT if person != visitor and portraits(engine, person, photos)):
            weigher = Weigher(engine, Gallery.of(engine, {"resident": template(engine, resident, photos)}))
            for look in looks:
                weigher.take(look)
            margin = engine.calibration.one_portrait_margin * (len(photos) == 1)
            if weigher.belief().odds.enrolled >= engine.calibration.threshold(1e-3, 1) + margin:
                wrong.append((visitor, resident, weigher.belief().odds.enrolled))
    assert wrong == []


def test_a_glimpse_ends_with_a_gsim_score(stage):
    (left,) = stage.play(0.2, swaying(A)).play(4).of("left")
    assert left.evidence.faces == 2
    assert left.evidence.gsim is not None


@pytest.mark.parametrize("looks", [{"light": 0.15}, {"height_px": 34}])
def test_a_dark_or_small_stranger_is_unsure(stage, looks):
    assert stage.play(3, swaying(STRANGER, **looks)).finish().stories() == [UNSURE]


def test_a_turned_stranger_is_unsure(neural, shared):
    import cv2

    from streams.frames import Frame

    stage = Stage(neural, [A, B, C])
    photo = cv2.imread(str(shared / "data/pointing04/01/s1_tilt+0_pan+75.jpg"))
    for step in range(20):
        stage.events += stage.recogniser.process(Frame.whole(step * 0.15, np.roll(photo, step, axis=1)))
    assert stage.finish().stories() == [UNSURE]


def test_people_who_cross_keep_their_tracks(stage):
    stage.play(4, lambda t: [Actor(A, 80 + 80 * t), Actor(B, 400 - 80 * t)]).finish()
    assert sorted(stage.stories()) == [named(A), named(B)]
    ends = {left.person_id: left.box.x for left in stage.of("left")}
    assert ends[str(A)] > 300 > 100 > ends[str(B)]


def test_people_who_meet_and_turn_back_keep_their_tracks(stage):
    stage.play(4, lambda t: [Actor(A, 240 - 80 * abs(t - 2)), Actor(B, 240 + 80 * abs(t - 2))]).finish()
    assert sorted(stage.stories()) == [named(A), named(B)]
    ends = {left.person_id: left.box.x for left in stage.of("left")}
    assert ends[str(B)] > 300 > 100 > ends[str(A)]


def test_a_visit_outlasts_two_seconds_of_looking_away(stage):
    assert stage.play(2, swaying(A)).play(2).play(2, swaying(A)).finish().stories() == [named(A)]


def test_a_return_after_a_while_is_a_new_visit(stage):
    assert stage.play(2, swaying(A)).play(5).play(2, swaying(A)).finish().stories() == [named(A), named(A)]


@pytest.mark.parametrize("gap_s", [0, 1.5])
@pytest.mark.parametrize(("second", "story"), [(B, named(B)), (STRANGER, UNKNOWN)])
def test_a_track_that_slips_to_someone_else_is_split(stage, second, story, gap_s):
    stage.play(2.1, swaying(A)).play(gap_s).play(4, swaying(second)).finish()
    assert stage.stories() == [named(A), story]


def test_a_stranger_who_is_replaced_by_a_resident_is_not_renamed(stage):
    assert stage.play(2.1, swaying(STRANGER)).play(4, swaying(A)).finish().stories() == [UNKNOWN, named(A)]


def test_one_person_is_not_named_on_two_faces(stage):
    stage.play(3, lambda t: swaying(A, 120)(t) + swaying(A, 360)(t)).finish()
    assert sorted(stage.stories()) == [named(A), UNSURE]


def test_enrolled_look_alikes_are_unsure_and_warned_of(neural):
    stage, twin = Stage(neural, [A, B, C]), template(neural, A, range(1, 4))
    assert stage.gallery.look_alikes(twin) == [str(A)]
    assert stage.gallery.look_alikes(template(neural, STRANGER)) == []
    stage.gallery.put("twin", twin)
    assert stage.play(3, swaying(A)).finish().stories() == [UNSURE]


def test_ten_minutes_at_the_door_are_one_visit_and_no_name_for_a_stranger(stage):
    """Frames are played a second apart after the start, to keep the test short."""
    script = lambda t: swaying(A, 120)(t / 5) + swaying(STRANGER, 360)(t / 5)  # noqa: E731
    stage.play(3, script)
    for second in range(3, 600, 2):
        stage.time_s = float(second)
        stage.play(0.01, lambda _, second=second: script(second))
    assert sorted(stage.finish().stories()) == [named(A), UNKNOWN]
    assert all(left.evidence.faces <= 12 for left in stage.of("left"))


def test_a_portrait_on_the_wall_is_announced_once(stage):
    portrait = lambda _: [Actor(A, 100, 80, height_px=70)]  # noqa: E731
    for _ in range(3):  # the light goes off, or someone stands in front of it
        stage.play(10, portrait).play(4)
    stage.play(3, lambda t: portrait(t) + swaying(A, 340)(t)).finish()
    assert stage.stories() == [named(A), named(A)]
    assert stage.of("identified")[1].box.x > 240


def test_someone_who_always_stops_in_the_same_place_is_always_announced(stage):
    for _ in range(8):
        stage.play(1.5, lambda _: [Actor(A)]).play(3.5)
    assert stage.stories() == [named(A)] * 8


def test_someone_who_once_stood_like_a_portrait_is_not_silenced_for_good(stage):
    shuffling = lambda t: [Actor(A, WIDTH / 2 + min(20, 20 * t))]  # noqa: E731
    stage.play(10, lambda _: [Actor(A)]).play(4).play(4, shuffling).play(4).play(4, shuffling).finish()
    assert stage.stories() == [named(A), named(A)]
    assert stage.of("identified")[1].media_time > 22


def test_a_portrait_that_has_been_gone_for_a_day_is_forgotten(stage):
    stage.play(10, lambda _: [Actor(A)]).play(4).time_s += 86400
    assert stage.play(2, lambda _: [Actor(A)]).finish().stories() == [named(A), named(A)]


def test_someone_who_takes_a_portraits_place_is_announced(stage):
    stage.play(10, lambda _: [Actor(A)]).play(4).play(3, lambda _: [Actor(B)]).finish()
    assert stage.stories() == [named(A), named(B)]


def test_erasing_a_person_retracts_their_name_without_repeating_it(stage):
    stage.play(2, swaying(A))
    stage.gallery.remove(str(A))
    stage.play(2, swaying(A)).finish()
    assert stage.stories() == [["appeared", f"identified {A}", "retracted", "unknown", "left unknown"]]
    assert stage.of("retracted")[0].reason == "erased"


def test_enrolling_someone_in_view_names_them(stage, neural):
    stage.play(2, swaying(STRANGER))
    stage.gallery.put("new", template(neural, STRANGER))
    stage.play(1, swaying(STRANGER)).finish()
    assert stage.stories() == [["appeared", "unknown", "retracted", "identified new", "left identified"]]


@pytest.mark.parametrize("zone", ["ignore", "watch"])
def test_zones(neural, zone):
    left_half = ((0, 0), (0.5, 0), (0.5, 1), (0, 1))
    stage = Stage(neural, [A, B], **{zone: (left_half,)})
    stage.play(2, lambda t: swaying(A, 120)(t) + swaying(B, 360)(t)).finish()
    assert stage.stories() == [named(B if zone == "ignore" else A)]
