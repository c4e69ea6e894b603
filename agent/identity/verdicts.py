"""From a posterior to a verdict."""

import math
from dataclasses import dataclass

from agent.identity.belief import Odds
from agent.identity.events import Outcome

_UNKNOWN_BELOW = math.log(1 / 9)  # log odds of someone enrolled
_LEADS = (math.log(100), math.log(1000))
"""Over the other enrolled people. Between the two, they need only be no likelier than a stranger."""
_PATIENCE = 3.5  # log odds
_PATIENCE_S = 1.2


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    person_id: str | None = None


UNSURE = Verdict("unsure")
UNKNOWN = Verdict("unknown")


def patience(age_s: float) -> float:
    """The extra log odds that a verdict needs early in a visit.

    Each look is another chance for a stranger to pass. A resident who is in doubt at first is seen better a moment
    later, so the early chances are the cheap ones to give up.
    """
    return _PATIENCE * math.exp(-age_s / _PATIENCE_S)


def judge(odds: Odds, standing: Verdict, threshold: float, extra: float, well_seen: bool) -> Verdict:
    """A verdict is hard to reach, and then stands while it is likelier than not, so that it does not flicker.

    `extra` is from `patience`. A mistaken `unknown` does less harm than a wrong name, and waits for half of it.
    """
    if standing.outcome == "identified" and odds.probability(standing.person_id) > 0.5:
        return standing
    if odds.enrolled >= threshold + extra and odds.lead >= min(max(odds.enrolled, _LEADS[0]), _LEADS[1]):
        return Verdict("identified", odds.leader)
    if odds.enrolled < (0 if standing == UNKNOWN else _UNKNOWN_BELOW - extra / 2) and (
        well_seen or standing == UNKNOWN
    ):
        return UNKNOWN
    return UNSURE
