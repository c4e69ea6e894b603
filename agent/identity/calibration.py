"""The fitted numbers that turn an engine's similarities into likelihood ratios and thresholds."""

import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from agent.arrays import Doubles
from streams.errors import UserError

_LEAST_LOG_ODDS = 2.0
_FEWEST_PEOPLE = 25
"""A smaller gallery is held to this one's threshold: it cannot show that a camera or a family makes faces alike."""


@dataclass(frozen=True)
class Term:
    """One feature's part in a log likelihood ratio. Beyond the range that it was fitted on, it changes no further."""

    feature: str
    weight: float
    low: float
    high: float


@dataclass(frozen=True)
class Scorer:
    """A log likelihood ratio, "this person" against "a stranger", that is linear in its features."""

    bias: float
    terms: tuple[Term, ...]

    def __call__(self, features: dict[str, Doubles]) -> Doubles:
        weights, low, high = self._columns
        return np.asarray(self.bias + weights @ np.clip([features[term.feature] for term in self.terms], low, high))

    @cached_property
    def _columns(self) -> tuple[Doubles, Doubles, Doubles]:
        table = np.array([(term.weight, term.low, term.high) for term in self.terms])
        return table[:, 0], table[:, 1:2], table[:, 2:]


@dataclass(frozen=True)
class Calibration:
    stranger_mean: float
    """Of the similarity between a visit and someone else's template."""
    stranger_deviation: float
    alone: Scorer
    with_gsim: Scorer
    threshold_at_default: float
    """The log likelihood ratio that keeps wrong names under 1 in 1,000 strangers' visits with one person enrolled."""
    threshold_slope: float
    """How much higher it must be for each factor e by which the gallery grows, or that rate is to fall."""
    one_portrait_margin: float
    """And how much higher for someone who is known from a single portrait."""
    split_below: float
    """A face less similar than this to every face of its track is someone else's."""
    alike_above: float
    """Two faces more similar than this are probably one person's."""
    alike_slope: float
    """The log odds of that, for each unit of similarity."""
    look_alike_above: float
    """Two people whose templates are more similar than this may be taken for each other."""

    def threshold(self, wrong_name_rate: float, people: int) -> float:
        """The least log odds of "someone enrolled" at which a name is given. Never is a stranger the likelier."""
        chances = max(people, _FEWEST_PEOPLE) * 1e-3 / wrong_name_rate
        ratio = self.threshold_at_default + self.threshold_slope * math.log(chances)
        return max(ratio - math.log(max(people, 1)), _LEAST_LOG_ODDS)

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        try:
            values = json.loads(path.read_bytes())
            for name in ("alone", "with_gsim"):
                values[name] = Scorer(values[name]["bias"], tuple(Term(**term) for term in values[name]["terms"]))
            return cls(**values)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"the calibration file {path} is missing or damaged ({error})") from error

    def save(self, path: Path) -> None:
        rounded = json.loads(json.dumps(asdict(self)), parse_float=lambda text: round(float(text), 5))
        path.write_text(json.dumps(rounded, indent=1) + "\n")


def shipped_calibration(engine: str) -> Path:
    return Path(__file__).parents[1] / "assets" / f"calibration-{engine}.json"
