"""When an enrolment ends, as people write it."""

import re
from datetime import UTC, date, datetime, time, timedelta

from store.database import timestamp
from streams.errors import UserError


def parse_expiry(text: str | None) -> str | None:
    """As `Terms` takes it. A date lasts to its end, in local time. Other orders of day and month are ambiguous."""
    if text is None:
        return None
    text = text.strip()
    if text.lower() == "never":
        return ""
    try:
        if span := re.fullmatch(r"(\d+(?:\.\d+)?) ?([dh])", text.lower()):
            moment = datetime.now(UTC) + timedelta(hours=float(span[1]) * (24 if span[2] == "d" else 1))
        elif len(text) <= len("2027-06-30"):
            moment = datetime.combine(date.fromisoformat(text), time.max)
        else:
            moment = datetime.fromisoformat(text)
        expires = timestamp(moment)
    except (ValueError, OverflowError):
        raise UserError(f"an expiry is a day such as 2027-06-30, a span such as 90d, or never, not {text}") from None
    if expires <= timestamp():
        raise UserError(f"the expiry {text} has already passed")
    return expires
