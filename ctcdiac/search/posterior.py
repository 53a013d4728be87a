"""Each unit's posterior over its readings, summed in a band around a good path."""

import math

import numpy as np

from ..jit import inline, kernel
from ..lattice import Lattice
from .forward_backward import BAND, forward_backward
from .frames import Frames

# The band's margin, in steps of the path (about two a letter). A rival alignment pays for every step that it
# strays, so it can compete only as far out as the path's own cost over that stretch allows.
_LEAST_MARGIN, _MARGIN_PER_NAT, _MOST_MARGIN = 4, 0.45, 160
_MOST_UNITS = 200  # in the whole band: a step can be a subword, or skip a word


def posteriors(
    frames: Frames, lattice: Lattice, steps: np.ndarray, heard: np.ndarray, prune: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """The probabilities [units, readings], which units the `heard` among `steps` say, and the score of all paths.

    A unit that was not said takes the prior's probabilities, or keeps the reading that it was typed with.
    """
    arcs, bands = lattice.arcs, None
    if prune:
        bands = np.empty(len(frames.rows), BAND)
        _lay_bands(frames.rows, arcs, steps, bands)
    sums = forward_backward(frames.log_probs, arcs, lattice.speller.vocabulary.blank, bands)
    table = np.zeros((len(lattice.ids), lattice.speller.orthography.width))
    said = np.zeros(len(lattice.ids), bool)
    _tabulate(sums.flows, arcs, lattice.stems, heard, lattice.weights, lattice.typed, table, said)
    return table, said, sums.score


@kernel
def _lay_bands(rows: np.ndarray, arcs: np.ndarray, steps: np.ndarray, bands: np.ndarray) -> None:
    moves, costs = np.empty(len(steps), np.int64), np.empty(len(steps) + 2)  # a filler's loop is no move
    units = np.empty(len(steps), np.int64)
    count, time, cost, costs[0] = 0, 0, 0.0, 0.0
    for index, step in enumerate(steps):
        for frame in range(time, step.start):
            cost -= rows[frame].blank
        time, cost = np.int64(step.end), cost - step.score - arcs[step.arc].weight
        moves[count], costs[count + 1] = index, cost
        units[count] = arcs[step.arc].unit
        count += arcs[step.arc].source != arcs[step.arc].target
    for frame in range(time, len(rows)):
        cost -= rows[frame].blank
    costs[count + 1] = cost

    lows, highs = np.empty(count, np.int64), np.empty(count, np.int64)
    for move in range(count):
        margin, here = _LEAST_MARGIN, move + 1
        for reach in range(_LEAST_MARGIN, min(_MOST_MARGIN, count + 4), 4):
            ahead = costs[min(here + reach, count + 1)] - costs[max(move - _LEAST_MARGIN, 0)]
            behind = costs[min(here + _LEAST_MARGIN, count + 1)] - costs[max(move - reach, 0)]
            if units[min(move + reach, count - 1)] - units[max(move - reach, 0)] > _MOST_UNITS:
                break
            worth = _LEAST_MARGIN + _MARGIN_PER_NAT * max(ahead, behind)
            if worth >= reach:
                margin = int(min(worth, reach + 4))
        lows[move] = arcs[steps[moves[max(move - margin, 0)]].arc].source
        highs[move] = arcs[steps[moves[min(move + margin, count - 1)]].arc].target + 1
    for move in range(1, count):
        lows[-1 - move], highs[move] = min(lows[-1 - move], lows[-move]), max(highs[move], highs[move - 1])

    first = last = offset = 0
    for time, band in enumerate(bands):
        first = last
        while last + 1 < count and steps[moves[last + 1]].start <= time:
            last += 1
        band.low, band.high, band.offset = lows[first], highs[last], offset
        offset += band.high - band.low


@kernel
def _tabulate(
    flows: np.ndarray,
    arcs: np.ndarray,
    stems: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
    typed: np.ndarray,
    table: np.ndarray,
    said: np.ndarray,
) -> None:
    for step in steps:
        _share(arcs[step.arc], stems, 1e-300, table)
    for unit in range(len(table)):
        for reading in range(table.shape[1]):
            said[unit] |= table[unit, reading] > 0
    for index in range(len(arcs)):
        _share(arcs[index], stems, flows[index], table)
    for unit in range(len(table)):
        total = 0.0
        for reading in range(table.shape[1]):
            if not said[unit]:
                table[unit, reading] = math.exp(weights[unit, reading]) if len(weights) else reading == typed[unit]
            total += table[unit, reading]
        for reading in range(table.shape[1]):
            table[unit, reading] /= total


@inline
def _share(arc: np.record, stems: np.ndarray, flow: float, table: np.ndarray) -> None:
    while True:
        if arc.reading >= 0:
            table[arc.unit, arc.reading] += flow
        if arc.stem < 0:
            return
        arc = stems[arc.stem]
