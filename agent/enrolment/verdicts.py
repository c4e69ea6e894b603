"""What became of each thing that a user offered for enrolment."""

from dataclasses import dataclass, field
from typing import Literal

DOUBT = "not much like the other photos: check that it is them"


@dataclass(frozen=True)
class Verdict:
    source: str
    outcome: Literal["enrolled", "skipped", "refused"]
    """`skipped` is for junk and repeats, which need nothing from the user."""
    reason: str
    portraits: tuple[bytes, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Enrolment:
    verdicts: tuple[Verdict, ...]

    @property
    def portraits(self) -> list[bytes]:
        return [portrait for verdict in self.verdicts for portrait in verdict.portraits]
