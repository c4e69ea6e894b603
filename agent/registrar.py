"""Puts an enrolment's portraits in the store, with the template that saves each worker from making it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent import archives
from agent.enrolment.verdicts import Enrolment, Verdict
from agent.identity.engine import Engine
from agent.identity.gallery import Gallery, Template
from store.database import Database
from store.people import People, Person, Terms, check_room


@dataclass(frozen=True)
class Registration:
    person: Person | None
    """None if they were not enrolled before, and nothing could be used."""
    verdicts: tuple[Verdict, ...]
    """Without their portraits, so that a long import holds on to none."""
    added: int = 0
    look_alikes: tuple[str, ...] = ()
    """Names."""

    @property
    def failed(self) -> bool:
        """Then nothing was changed. Photos that are enrolled already are no failure."""
        return self.person is None or all(verdict.outcome == "refused" for verdict in self.verdicts)

    def describe(self, name: str) -> dict[str, object]:
        """As JSON. `name` is the one that was asked for."""
        return {
            "name": name,
            "person": self.person and archives.describe(self.person),
            "added": self.added,
            "verdicts": [
                {"source": each.source, "outcome": each.outcome, "reason": each.reason} for each in self.verdicts
            ],
            "look_alikes": self.look_alikes,
        }


class Registrar:
    def __init__(self, engine: Engine, database: Database) -> None:
        self._engine, self._db = engine, database
        self._people = People(database)
        self._gallery = Gallery(engine)
        for person_id in self._people.current_ids():
            if cached := self._people.templates(person_id).get(engine.template_key):
                self._gallery.put(person_id, Template.from_bytes(cached))

    def register(self, name: str, examine: Callable[[Sequence[bytes]], Enrolment], terms: Terms) -> Registration:
        """`examine` is given the portraits that the person already has. All is stored in one commit, or nothing."""
        person = self._people.find(name)
        known = self._people.portraits(person.id) if person else []
        enrolment = examine([portrait.jpeg for portrait in known])
        new = [(verdict.source, jpeg) for verdict in enrolment.verdicts for jpeg in verdict.portraits]
        if not new:
            result = Registration(person, enrolment.verdicts)
            if person and not result.failed:
                return replace(result, person=self._people.set_terms(person.id, terms))
            return result
        check_room(name, len(known) + len(new))
        template = self._engine.template([*(portrait.jpeg for portrait in known), *enrolment.portraits])
        with self._db.transaction():
            person = self._people.set_terms(self._people.enrol(name, new).id, terms)
            # The cache refuses this if someone else has changed the person's portraits meanwhile.
            ids = [*(portrait.id for portrait in known), *self._people.portrait_ids(person.id)[-len(new) :]]
            self._people.cache_template(person.id, ids, self._engine.template_key, template.to_bytes())
        self._gallery.put(person.id, template)
        verdicts = tuple(replace(verdict, portraits=()) for verdict in enrolment.verdicts)
        return Registration(person, verdicts, len(new), self.look_alikes(person.id))

    def look_alikes(self, person_id: str) -> tuple[str, ...]:
        """Their names. Only those with a cached template are compared."""
        if person_id not in self._gallery:
            return ()
        alike = self._gallery.look_alikes(self._gallery[person_id], other_than=person_id)
        return tuple(self._people.names(alike).values())
