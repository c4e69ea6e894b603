"""Made-up visits, for the event log."""

import itertools
import random

from store.database import timestamp
from store.events import Entry

_numbers = itertools.count(1)


def picture(seed, size=3000):
    """Bytes that occur nowhere else."""
    return random.Random(seed).randbytes(size)


def entry(kind, track="t1", person_id=None, thumbnail=None, portrait_id=None, camera="door", **fields):
    evidence = {"faces": 3, "posterior": 0.9, "gsim": None}
    message = {"type": kind, "camera": camera, "time": timestamp(), "track": track, "media_time": 1.0}
    message |= {"box": [1, 2, 3, 4], "probability": None, "evidence": evidence, **fields}
    return Entry(next(_numbers), message, person_id, portrait_id, thumbnail)


def visit(track, person_id=None, thumbnail=None, **fields):
    verdict = "identified" if person_id else "unknown"
    return [
        entry("appeared", track, **fields),
        entry(verdict, track, person_id, thumbnail, **fields),
        entry("left", track, person_id, outcome=verdict, **fields),
    ]


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def traces(data, haystack, piece=24):
    """Whether any stretch of `data` is in the haystack. A database cuts a value up among its pages."""
    return any(data[at : at + piece] in haystack for at in range(0, max(1, len(data) - piece + 1), 8 * piece))
