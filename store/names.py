"""What may be a person's name, and when two names are the same."""

import unicodedata
import zlib

from store.database import StoreError

MAX_NAME_CHARACTERS = 200
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def checked(name: str) -> str:
    """The name as typed, less the space around it."""
    name = name.strip()
    if len(name) > MAX_NAME_CHARACTERS:
        raise StoreError(f"a name can have at most {MAX_NAME_CHARACTERS} characters, and this one has {len(name)}")
    if any(unicodedata.category(c) in ("Cc", "Cs") or unicodedata.bidirectional(c) in _REORDERING for c in name):
        raise StoreError(f"the name {name!a} holds a control character, or bytes that are not text")
    if not folded(name):
        raise StoreError("a name cannot be empty")
    return name


def folded(name: str) -> str:
    """Equal for names that differ only in case, spacing, invisible marks, or the encoding of their letters."""
    visible = "".join(c for c in name if unicodedata.category(c) not in ("Cf", "Cs"))
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", visible).casefold()).split())


def bucket(name: str) -> int:
    return zlib.crc32(folded(name).encode()) & 0xFFFF
