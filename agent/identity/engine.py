"""An engine: a detector and a matcher, with the G-SIM mixture and the calibration that belong to them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from agent.arrays import Doubles, Image
from agent.engines import EngineName, EngineSpec
from agent.gsim import matching
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.identity.calibration import Calibration, shipped_calibration
from agent.identity.template import Template
from agent.identity.whitening import WhitenedMatcher, Whitening, shipped_whitening
from agent.views import recursion
from agent.vision import weights
from agent.vision.faces import CHIP_PX, Detector
from agent.vision.matcher import Matcher, pairwise_similarities
from agent.vision.portraits import open_portrait

_TEMPLATE_RECIPE = 3  # raise it when the same portraits would give another template
_CLASSIC_MARGIN = 4.0  # log odds: it compares pictures, so one camera makes faces more alike than calibration saw
_TRAINED_MARGIN = 1.0  # log odds: views trained by a user move strangers' scores, by less than this
ENROLLED_PX = 100.0
"""The height assumed for a face whose source is unknown."""


@dataclass(frozen=True, eq=False)
class Engine:
    name: EngineName
    detector: Detector
    matcher: Matcher
    mixture: Mixture
    calibration: Calibration
    template_key: str
    """Templates cached under another key are stale."""

    @classmethod
    def load(cls, spec: EngineSpec) -> "Engine":
        cv2.setNumThreads(1)
        detector, matcher, files = load_parts(spec)
        files.append(whitening := shipped_whitening(spec.name))
        calibration = Calibration.load(shipped_calibration(spec.name))
        if spec.name == "classic":
            margin = _CLASSIC_MARGIN + (_TRAINED_MARGIN if spec.trained else 0)
            calibration = replace(calibration, threshold_at_default=calibration.threshold_at_default + margin)
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
        return cls(
            spec.name,
            detector,
            WhitenedMatcher(matcher, Whitening.load(whitening)),
            Mixture.load(spec.trained / SHIPPED_MIXTURE.name if spec.trained else SHIPPED_MIXTURE),
            calibration,
            f"{spec.name}-{_TEMPLATE_RECIPE}-{digest[:12]}",
        )

    def warm_up(self) -> None:
        """Compile or load every kernel, so that the first visitor does not wait for it."""
        blank = np.zeros((CHIP_PX, CHIP_PX, 3), np.uint8)
        self.detector.search(blank, 24)
        self.detector.follow(blank, np.array([30, 25, 50, 60], np.float32))
        views = len(self.matcher.describe(blank, ENROLLED_PX).log_views)
        recursion.marginal(recursion.advance(recursion.start(1, views), self.matcher.transitions, np.zeros((1, views))))
        matching.warm_up(self.mixture)

    def template(self, portraits: Sequence[bytes]) -> Template:
        return Template.of(self.matcher, [open_portrait(portrait, self.detector) for portrait in portraits])

    def likenesses(self, chips: Sequence[Image]) -> Doubles:
        """For each pair of aligned faces, (n, n), the log odds that they are one person's."""
        cosines = pairwise_similarities([self.matcher.describe(chip, ENROLLED_PX) for chip in chips])
        return self.calibration.alike_slope * (cosines - self.calibration.alike_above)


def load_parts(spec: EngineSpec) -> tuple[Detector, Matcher, list[Path]]:
    """An engine before calibration, and the files on which its templates depend."""
    return _neural(spec) if spec.name == "neural" else _classic(spec)


def _neural(spec: EngineSpec) -> tuple[Detector, Matcher, list[Path]]:
    from agent.vision.neural import NeuralMatcher
    from agent.vision.sface import IntegerSFace, PublishedSFace
    from agent.vision.yunet import YuNet

    weights.require(spec.weights)
    sface = spec.weights / weights.SFACE.name
    embed = IntegerSFace(sface) if spec.provider == "cpu" else PublishedSFace(sface, spec.provider)
    return YuNet(spec.weights / weights.YUNET.name, spec.provider), NeuralMatcher(embed), []


def _classic(spec: EngineSpec) -> tuple[Detector, Matcher, list[Path]]:
    from agent.vision import classic_aligner
    from agent.vision.classic import SHIPPED, ClassicMatcher, ClassicModel
    from agent.vision.viola import ViolaJones

    path = spec.trained / SHIPPED.name if spec.trained else SHIPPED
    return ViolaJones(), ClassicMatcher(ClassicModel.load(path)), [path, classic_aligner.SHIPPED]
