"""The whole fit."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent.calibration.fitting import fit
from agent.calibration.pairs import fit_pairs
from agent.calibration.recordings import Recording
from agent.calibration.strangers import fit_whitening, whitened_templates, whitened_visit
from agent.calibration.trials import Trial, trials
from agent.identity.calibration import Calibration
from agent.identity.engine import Engine
from agent.identity.whitening import Whitening

_FOLDS = 3


def calibrate(engine: Engine, recordings: Sequence[Recording]) -> tuple[Whitening, Calibration]:
    whitening, first = fit_whitening(recordings, lambda _: True), recordings[0]
    visits = [whitened_visit(visit, whitening) for visit in first.visits]
    start = fit_pairs(visits, first.galleries[0], whitening, engine.calibration)
    engine = replace(engine, calibration=start)
    rng = np.random.default_rng(0)
    return whitening, fit(
        [trial for fold in range(_FOLDS) for trial in _held_out(engine, recordings, fold, rng)], start
    )


def _held_out(engine: Engine, recordings: Sequence[Recording], fold: int, rng: np.random.Generator) -> list[Trial]:
    """One fold's visitors, under a stranger model that has not seen them: it would make them look too ordinary."""

    def in_fold(person: str) -> bool:
        return zlib.adler32(person.encode()) % _FOLDS == fold

    whitening = fit_whitening(recordings, lambda person: not in_fold(person))
    found: list[Trial] = []
    for recording in recordings:
        visits = [whitened_visit(visit, whitening) for visit in recording.visits if in_fold(visit.person)]
        for number, people in enumerate(recording.galleries):
            cast = [visit for visit in visits if number == 0 or visit.person in people]
            found += trials(engine, cast, whitened_templates(people, whitening), rng)
    return found
