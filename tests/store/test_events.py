from store.people import Terms
from store.retention import Lifetimes, sweep
from tests.helpers.logs import entry, visit


def story(log):
    return [(each["type"], each["person"] and each["person"]["name"], each.get("outcome")) for each in log.after(0)]


def test_events_sent_twice_are_stored_once_and_numbered_in_order(log, zoe):
    entries = visit("t1", zoe.id)
    log.append("worker", entries[:2], 0)
    log.append("worker", entries, 0)
    log.append("another", entries, 0)
    assert [event["seq"] for event in log.after(0)] == [1, 2, 3, 4, 5, 6]
    assert story(log) == 2 * [("appeared", None, None), ("identified", "Zoë", None), ("left", "Zoë", "identified")]


def test_a_rename_reaches_past_events(log, people, zoe):
    log.append("worker", visit("t1", zoe.id), 0)
    people.rename(zoe.id, "Zed")
    assert log.after(2)[0]["person"] == {"id": zoe.id, "name": "Zed"}


def test_a_visit_records_its_closest_portrait_and_thumbnail(log, visits, zoe):
    log.append("worker", visit("t1", zoe.id, b"crop", portrait_id=2) + visit("t2"), 0)
    (found,) = visits.search(person_id=zoe.id)
    assert (found.outcome, found.portrait_id, visits.thumbnail(found.id)) == ("identified", 2, b"crop")
    assert [each.track for each in visits.search(outcome="unknown")] == ["t2"]


def test_a_retraction_deletes_the_thumbnail(log, visits, zoe):
    log.append("worker", visit("t1", zoe.id, b"crop")[:2], 0)
    log.append("worker", [entry("retracted", person_id=zoe.id, reason="G-SIM disagreed")], 0)
    assert (visits.thumbnail(1), visits.get(1).person_id) == (None, None)
    assert story(log)[-1] == ("retracted", "Zoë", None)


def test_a_correction_takes_away_the_name_and_the_thumbnail(log, visits, zoe):
    log.append("worker", visit("t1", zoe.id, b"crop"), 0)
    visits.correct(1)
    assert story(log) == [("appeared", None, None), ("left", None, "unsure")]
    assert (visits.thumbnail(1), visits.get(1).outcome, visits.get(1).withdrawn) == (None, "unsure", "corrected")


def test_forgetting_removes_the_persons_visits_and_only_theirs(log, people, zoe):
    ben = people.enrol("Ben", [("a", b"1")])
    mistaken = [*visit("t2", zoe.id)[:2], entry("retracted", "t2", zoe.id), *visit("t2", ben.id)[1:]]
    log.append("worker", mistaken + visit("t3", zoe.id), 0)
    people.forget(zoe.id)
    assert story(log) == [("appeared", None, None), ("identified", "Ben", None), ("left", "Ben", "identified")]
    assert log.bounds().head == 8


def test_someone_forgotten_in_mid_visit_is_retracted_before_they_leave(log, people, visits, zoe):
    log.append("worker", visit("t1", zoe.id, b"crop")[:2], 0)
    people.forget(zoe.id)
    log.append("worker", [entry("left", person_id=zoe.id, thumbnail=b"crop", outcome="identified")], 0)
    assert story(log) == [("retracted", None, None), ("left", None, "unsure")]
    assert (log.after(0)[0]["reason"], visits.thumbnail(1)) == ("erased", None)


def test_a_name_that_comes_just_after_its_erasure_is_never_stored(log, people, visits, zoe):
    people.forget(zoe.id)
    named = visit("t1", zoe.id, b"crop")[:2]
    log.append("worker", [*named, entry("left", person_id=zoe.id, thumbnail=b"crop", outcome="identified")], 0)
    assert story(log) == [("appeared", None, None), ("left", None, "unsure")]
    assert visits.thumbnail(1) is None


def test_the_tracks_of_a_dead_origin_get_one_left_with_their_standing_verdict(log, zoe):
    log.append("dead", visit("t1", zoe.id)[:2], 0)
    log.append("alive", visit("t2")[:1], 0)
    log.close_abandoned({"alive"}, 0)
    log.append("dead", [entry("left", outcome="identified", person_id=zoe.id)], 0)
    assert story(log)[3:] == [("left", "Zoë", "identified")]


def test_search_gives_the_last_matches_oldest_first(log, zoe):
    for number in range(700):
        log.append("worker", visit(f"t{number}", zoe.id if number % 2 else None, camera=f"c{number % 3}"), 0)
    assert [event["seq"] for event in log.search()] == list(range(1, 2101))
    assert [event["track"] for event in log.search(person_id=zoe.id, camera="c0", type="left", last=2)] == [
        "t693",
        "t699",
    ]


def test_thumbnails_and_events_expire_each_in_their_own_time(database, log, visits, zoe):
    lifetimes = Lifetimes(events_s=100, thumbnails_s=10)
    log.append("worker", visit("old", zoe.id, b"crop"), age_s=0)
    log.append("worker", visit("new", zoe.id, b"crop"), age_s=50)
    sweep(database, lifetimes, age_s=55)
    assert (visits.thumbnail(1), visits.thumbnail(2), len(log.after(0))) == (None, b"crop", 6)
    sweep(database, lifetimes, age_s=101)
    assert [event["seq"] for event in log.after(0)] == [4, 5, 6]
    assert ([each.track for each in visits.search()], log.bounds().expired_to) == (["new"], 3)


def test_an_expired_enrolment_is_not_recognised_and_is_erased_only_later(database, people, zoe):
    lifetimes = Lifetimes(events_s=100, thumbnails_s=100)
    people.set_terms(zoe.id, Terms(expires="2000-01-01T00:00:00.000Z"))
    revision = people.revision()
    sweep(database, lifetimes, age_s=1000)
    sweep(database, lifetimes, age_s=1099)
    assert (people.current_ids(), people.changed_since(0, 10), len(people)) == ([], [], 1)
    assert people.revision() == revision + 1
    sweep(database, lifetimes, age_s=1101)
    assert len(people) == 0


def test_a_renewed_enrolment_is_not_erased(database, people, zoe):
    people.set_terms(zoe.id, Terms(expires="2000-01-01T00:00:00.000Z"))
    sweep(database, Lifetimes(100, 100), age_s=0)
    people.set_terms(zoe.id, Terms(expires=""))
    sweep(database, Lifetimes(100, 100), age_s=1000)
    assert people.current_ids() == [zoe.id]
