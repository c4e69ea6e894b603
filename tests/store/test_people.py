import random
import unicodedata

import pytest

from store.database import PAGE_BYTES, StoreError
from store.people import MAX_PORTRAITS, Terms
from tests.helpers.logs import all_bytes, picture, traces, visit


@pytest.mark.parametrize(
    ("typed", "again"),
    [
        ("Zoë", unicodedata.normalize("NFD", "ZOË")),
        ("Strauß", "STRAUSS"),
        ("Mary Ann", " mary\N{NO-BREAK SPACE} ann "),
        ("Ken", "\N{FULLWIDTH LATIN CAPITAL LETTER K}en"),
        ("Ann", "\N{ZERO WIDTH NO-BREAK SPACE}Ann"),
        ("Οδυσσέας", "ΟΔΥΣΣΈΑΣ"),
    ],
)
def test_two_spellings_of_a_name_are_one_person_who_keeps_the_first(people, typed, again):
    first, second = people.enrol(typed, [("a", b"1")]), people.enrol(again, [("b", b"2")])
    assert (second.id, second.name, second.portraits) == (first.id, typed, 2)


@pytest.mark.parametrize(
    "name", ["Zoe", "李雷", "'; DROP TABLE people; --", "../x", "100%_", "=1+1", "J. R.-K.", "007"]
)
def test_any_text_is_a_name_of_its_own(people, zoe, name):
    people.enrol(name, [("a", b"1")])
    assert people.named(name).name == name
    assert len(people) == 2


@pytest.mark.parametrize(
    "name", ["", "  ", "\N{ZERO WIDTH SPACE}", "a\x1b[2J", "a\nb", "a\udcff", "a\u202eb", "x" * 201]
)
def test_what_is_not_a_name_is_refused(people, name):
    with pytest.raises(StoreError, match="name"):
        people.enrol(name, [("a", b"1")])
    assert len(people) == 0


def test_a_misspelt_name_gets_a_suggestion(people, zoe):
    with pytest.raises(StoreError, match='did you mean "Zoë"'):
        people.named("zoe")


def test_a_rename_cannot_take_another_persons_name_but_can_change_case(people, zoe):
    people.enrol("Ben", [("a", b"1")])
    with pytest.raises(StoreError, match="already enrolled"):
        people.rename(zoe.id, "BEN")
    people.rename(zoe.id, "ZOË")
    assert [person.name for person in people.everyone()] == ["Ben", "ZOË"]


def test_too_many_portraits_change_nothing(people, zoe):
    with pytest.raises(StoreError, match=str(MAX_PORTRAITS)):
        people.enrol("Zoë", [("a", b"1")] * (MAX_PORTRAITS - 1))
    assert people.get(zoe.id) == zoe


def test_terms_are_kept_until_they_are_changed_or_cleared(people, zoe):
    people.set_terms(zoe.id, Terms("signed", "2999-01-01T00:00:00.000Z"))
    assert people.set_terms(zoe.id, Terms(expires="")).consent == "signed"
    assert people.get(zoe.id).expires is None


def test_a_template_is_cached_only_for_the_portraits_that_made_it(people, zoe):
    ids = people.portrait_ids(zoe.id)
    people.cache_template(zoe.id, ids, "neural", b"template")
    assert people.templates(zoe.id) == {"neural": b"template"}
    people.remove_portrait(ids[0])
    people.cache_template(zoe.id, ids, "neural", b"stale")
    assert people.templates(zoe.id) == {}
    assert people.changed_since(zoe.revision, 10) == [(zoe.id, people.revision())]


def test_old_and_damaged_templates_are_dropped(database, people, zoe):
    for key in "abc":
        people.cache_template(zoe.id, people.portrait_ids(zoe.id), key, b"template")
    database.rows("UPDATE templates SET data = ? WHERE key = 'b'", b"temp1ate")
    assert list(people.templates(zoe.id)) == ["c"]


def test_the_only_portrait_stays(people):
    person = people.enrol("Ben", [("a", b"1")])
    with pytest.raises(StoreError, match="only portrait"):
        people.remove_portrait(people.portrait_ids(person.id)[0])
    assert people.get(person.id) == person


def test_forgetting_leaves_no_byte_however_the_pages_were_shuffled(tmp_path, database, people, log):
    rng, held = random.Random(0), {}
    for number in range(150):
        name, consent = (picture(f"{kind} {number}", rng.randrange(12, 60)).hex() for kind in ("name", "consent"))
        crop, template, thumbnail = (picture(f"{kind} {number}", rng.randrange(100, 2500)) for kind in "ctp")
        person = people.set_terms(people.enrol(name, [(f"{name}/1.jpg", crop)]).id, Terms(consent))
        people.cache_template(person.id, people.portrait_ids(person.id), "neural", template)
        log.append("worker", visit(f"t{number}", person.id, thumbnail), 0)
        held[person.id] = (name.encode(), consent.encode(), crop, template, thumbnail)
    # Stale copies are rare, about one erasure in a thousand, and arise only in the pages of a b-tree.
    data = database.path.read_bytes()
    movable = b"".join(
        data[at : at + PAGE_BYTES] for at in range(0, len(data), PAGE_BYTES) if data[at] in (2, 5, 10, 13)
    )
    assert not any(traces(secret, movable, piece=12) for secrets in held.values() for secret in secrets)
    leaving = rng.sample(sorted(held), 120)
    for person_id in leaving:
        people.forget(person_id)
    left = all_bytes(tmp_path)
    for person_id, secrets in held.items():
        found = [traces(secret, left, piece=12) for secret in secrets]
        assert not any(found) if person_id in leaving else all(found[2:])
