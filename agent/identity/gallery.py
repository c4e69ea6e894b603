"""The enrolled people's templates, in memory. It knows ids only: the hub turns them into names."""

from collections import OrderedDict
from collections.abc import Mapping

import numpy as np

from agent.arrays import Floats
from agent.gsim.sets import PreparedSet, prepare
from agent.identity.engine import Engine
from agent.identity.template import Template

__all__ = ["Gallery", "Template"]

_MOST_PREPARED_FACES = 1000  # about 20 MB


class Gallery:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.ids: list[str] = []
        self.version = 0
        """Changes with every change to the gallery."""
        self._templates: dict[str, Template] = {}
        self._rows: dict[str, int] = {}
        self._matrix: Floats = np.zeros((0, 0, 0), np.float32)  # (views, room for people, dimensions)
        self._prepared: OrderedDict[str, PreparedSet] = OrderedDict()

    @classmethod
    def of(cls, engine: Engine, templates: Mapping[str, Template]) -> "Gallery":
        gallery = cls(engine)
        for person_id, template in templates.items():
            gallery.put(person_id, template)
        return gallery

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._rows

    def __getitem__(self, person_id: str) -> Template:
        return self._templates[person_id]

    def row(self, person_id: str) -> int:
        """A person's place in `ids` and in `similarities`."""
        return self._rows[person_id]

    def put(self, person_id: str, template: Template) -> None:
        self.remove(person_id)
        row = len(self.ids)
        if row == self._matrix.shape[1]:
            grown = np.zeros((len(template.views), 2 * row + 8, template.views.shape[1]), np.float32)
            if row:
                grown[:, :row] = self._matrix
            self._matrix = grown
        self._matrix[:, row] = template.views
        self.ids.append(person_id)
        self._rows[person_id], self._templates[person_id] = row, template
        self.version += 1

    def remove(self, person_id: str) -> None:
        if (row := self._rows.pop(person_id, None)) is None:
            return
        del self._templates[person_id]
        self._prepared.pop(person_id, None)
        last = self.ids.pop()
        if last != person_id:
            self.ids[row], self._rows[last] = last, row
            self._matrix[:, row] = self._matrix[:, len(self.ids)]
        self._matrix[:, len(self.ids)] = 0
        self.version += 1

    def similarities(self, vectors: Floats) -> Floats:
        """Everyone's cosine in each view, (people, views), with (views, dimensions) unit vectors."""
        if not self.ids:
            return np.zeros((0, len(vectors)), np.float32)
        return np.asarray((self._matrix[:, : len(self.ids)] @ vectors[:, :, None])[:, :, 0].T)

    def face_set(self, person_id: str) -> PreparedSet:
        """A person's faces, ready for G-SIM. Those of the likeliest visitors stay ready."""
        if person_id not in self._prepared:
            self._prepared[person_id] = prepare(self[person_id].faces, self._engine.mixture)
            while len(self._prepared) > 1 and sum(map(len, self._prepared.values())) > _MOST_PREPARED_FACES:
                self._prepared.popitem(last=False)
        self._prepared.move_to_end(person_id)
        return self._prepared[person_id]

    def look_alikes(self, template: Template, other_than: str | None = None) -> list[str]:
        """The people who are so like this template that visits by either may end as unsure."""
        cosines = self.similarities(template.views).mean(axis=1)
        rows = np.flatnonzero(cosines > self._engine.calibration.look_alike_above)
        return [self.ids[row] for row in rows if self.ids[row] != other_than]
