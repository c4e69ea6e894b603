"""Offline learning (Fig. 10, Algorithm 1): from people's sequences to the mixture."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from agent.arrays import Floats, Image
from agent.gsim.fitting import LEAST_NOISE, SAMPLES_PER_COMPONENT, select
from agent.gsim.mixture import SHIPPED_MIXTURE, Mixture
from agent.gsim.relighting import relight
from agent.gsim.sets import Manifold, manifold_of
from streams.errors import UserError

MOST_SAMPLES = 8000
"""Bounds time and memory. The paper learns from 6,123."""
_OWN_TRUST = 0.8
"""A mixture from a few people raises strangers' highest ratios by up to a fifth, which calibration does not expect."""


def train(people: Sequence[Sequence[Image]], seed: int = 0) -> Mixture:
    """A user's own mixture, from each person's sequences, each (n, 50, 50) and best in different lights.

    The mean face stays the shipped one: without a household's own, all strangers would have the same thing left.
    """
    mixture = learn(people, Mixture.load(SHIPPED_MIXTURE).mean_face, seed)
    if mixture.noise < 2 * LEAST_NOISE:
        raise UserError(
            "each person's faces are all but identical; use footage in which heads move or the light changes"
        )
    return replace(mixture, trust=np.array(_OWN_TRUST, np.float32))


def learn(people: Sequence[Sequence[Image]], mean_face: Floats, seed: int = 0) -> Mixture:
    manifolds = [[manifold_of(faces, mean_face) for faces in _at_least_two(sequences)] for sequences in people]
    return select(_collect_samples(manifolds, seed), mean_face)


def _collect_samples(people: Sequence[Sequence[Manifold]], seed: int = 0) -> Floats:
    """Eq. 15, after re-illuminating each sequence with each other one of the same person."""
    pairs = [pair for manifolds in people for pair in permutations(manifolds, 2)]
    total = sum(len(query.logs) for query, _ in pairs)
    if total < SAMPLES_PER_COMPONENT:
        raise UserError(
            f"these sequences give G-SIM {total} samples to learn from and it needs {SAMPLES_PER_COMPONENT}; "
            "add people or longer sequences"
        )
    rng = np.random.default_rng(seed)
    samples = []
    for query, gallery in pairs:
        kept = rng.random(len(query.logs)) < MOST_SAMPLES / total
        if kept.any():
            samples.append((relight(query, gallery).apply(gallery.logs) - query.logs)[kept])
    return np.concatenate(samples)


def _at_least_two(sequences: Sequence[Image]) -> Sequence[Image]:
    """A lone sequence is cut in half: the light changes as someone moves."""
    return np.array_split(sequences[0], 2) if len(sequences) == 1 and len(sequences[0]) > 1 else sequences
