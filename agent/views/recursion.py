"""The sum over view paths of Eq. 4, as a forward recursion in logs.

A state is (hypotheses, views): log P(the faces so far, the latest view | hypothesis).
"""

import math

import numba
import numpy as np

from agent.arrays import Doubles


def start(hypotheses: int, views: int) -> Doubles:
    """The state before any face: every view is as likely as another."""
    return np.full((hypotheses, views), -math.log(views))


def advance(log_state: Doubles, transitions: Doubles, log_emission: Doubles) -> Doubles:
    """The state after one more face.

    `transitions` is (views, views), P(column's view | row's view before it), and `log_emission` is
    (hypotheses, views), log P(face | view, hypothesis). Minus infinity stands for the impossible.
    """
    # The kernel checks no bounds.
    if log_emission.shape != log_state.shape or transitions.shape != (log_state.shape[1],) * 2:
        raise ValueError(f"shapes do not agree: {log_state.shape}, {transitions.shape}, {log_emission.shape}")
    return _advance(_plain(log_state), _plain(transitions), _plain(log_emission))


def marginal(log_state: Doubles) -> Doubles:
    """(hypotheses,): log P(the faces so far | hypothesis)."""
    return _marginal(_plain(log_state))


def _plain(array: Doubles) -> Doubles:
    """Any other type or layout would make numba compile again, in the middle of a visit."""
    return np.require(array, np.float64, ["C", "W"])


@numba.njit(cache=True)
def _scale(log_row: Doubles, scaled: Doubles) -> float:
    """Write the row's probabilities, as shares of the largest, to `scaled`, and return the log of the largest."""
    peak = -math.inf
    for value in log_row:
        peak = max(peak, value)
    for view in range(len(log_row)):
        scaled[view] = math.exp(log_row[view] - peak) if peak > -math.inf else 0.0
    return peak


@numba.njit(cache=True)
def _advance(log_state: Doubles, transitions: Doubles, log_emission: Doubles) -> Doubles:
    hypotheses, views = log_state.shape
    result = np.empty((hypotheses, views))
    scaled = np.empty(views)
    for hypothesis in range(hypotheses):
        peak = _scale(log_state[hypothesis], scaled)
        for view in range(views):
            total = 0.0
            for before in range(views):
                total += scaled[before] * transitions[before, view]
            result[hypothesis, view] = np.log(total) + peak + log_emission[hypothesis, view]
    return result


@numba.njit(cache=True)
def _marginal(log_state: Doubles) -> Doubles:
    result = np.empty(len(log_state))
    scaled = np.empty(log_state.shape[1])
    for hypothesis in range(len(log_state)):
        peak = _scale(log_state[hypothesis], scaled)
        result[hypothesis] = np.log(scaled.sum()) + peak
    return result
