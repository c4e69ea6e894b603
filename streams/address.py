"""What a source's address names, and how to show it. Light to import."""

import re
from urllib.parse import quote, unquote

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
_WEBCAM = re.compile(r"(\d{1,2})|(/dev/(?:video\d+|v4l/.+))|webcam:(.+)")
_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d+)?"
# A password may hold any character, so the credentials end at the last "@" that a host and a path follow.
_CREDENTIALS = (re.compile(rf"(.*)@({_HOST}/.*)", re.DOTALL), re.compile(r"(.*)@(.*)", re.DOTALL))
_NO_CREDENTIALS = re.compile(rf"{_HOST}/")


def scheme(source: str) -> str | None:
    """The protocol of a URL, in lower case."""
    url = _SCHEME.match(source)
    return url[1].lower() if url else None


def webcam(source: str) -> str | None:
    """The number, device or name of the webcam that `source` names."""
    match = _WEBCAM.fullmatch(source)
    return match[match.lastindex or 0] if match else None


def is_file(source: str) -> bool:
    return scheme(source) is None and webcam(source) is None


def fault(source: str) -> str | None:
    """What is wrong with a URL, as far as can be told without trying it."""
    if (kind := scheme(source)) not in (None, "rtsp", "rtsps", "http", "https"):
        return f"{kind}:// is not a kind of camera; use rtsp://, rtsps://, http:// or https://"
    return None


def redact(source: str) -> str:
    """The address without its credentials, and without its parameters, where many cameras take a password."""
    url = _SCHEME.match(source)
    if not url:  # perhaps a URL with its scheme mistyped or left out
        return re.sub(r"^[^@]+:.*(?=@)|[?&][^?&]*=.*", "***", source, flags=re.DOTALL)
    credentials, at, place = url[2].rpartition("@")
    if re.search(r"/.*=", credentials):  # this "@" may be inside a parameter
        return f"{url[1]}://***"
    place = re.sub(r"\?.*|(?<=/)[^/?]*=.*", "***", place, flags=re.DOTALL)
    return f"{url[1]}://{'***@' if at else ''}{place}"


def spellings(source: str) -> list[str]:
    """A URL with its credentials encoded for FFmpeg. Two, likelier first, where "%41" may mean "A" or itself."""
    url = _SCHEME.match(source)
    if not url:
        return [source]
    prefix, rest = f"{url[1].lower()}://", url[2]
    parts = None if _NO_CREDENTIALS.match(rest) else _CREDENTIALS[0].match(rest) or _CREDENTIALS[1].match(rest)
    if not parts:
        return [prefix + rest]
    readings = dict.fromkeys([unquote(parts[1], errors="surrogateescape"), parts[1]])
    return [f"{prefix}{quote(text, safe=':', errors='surrogateescape')}@{parts[2]}" for text in readings]
