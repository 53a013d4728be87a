"""Each unit's posterior over its readings, summed in a band around a good path."""

import numpy as np

from ..errors import AlignmentError
from ..lattice.graph import SKIP, Graph, count_parts, is_weighed_by_prior, part_of
from ..runtime.jit import in_place, kernel, signed
from .kernels.forward_backward import BAND, forward_backward
from .kernels.frames import IMPOSSIBLE, Frames

# The band's margin, in steps of the path (about two a letter). A rival alignment pays for every step that it
# strays, so it can compete only as far out as the path's own cost over that stretch allows.
_LEAST_MARGIN, _MARGIN_PER_NAT, _MOST_MARGIN = 4, 0.45, 160
_MOST_PRIOR_COST = 1.5  # a rival that takes another reading hardly needs to stray for it
_MOST_UNITS = 200  # in the whole band: a step can be a subword, or skip a word
_SKIP_SLACK = 10  # frames around the next token in which a skip may be taken


def posteriors(
    frames: Frames, graph: Graph, path: np.ndarray, said: np.ndarray, prune: bool
) -> tuple[np.ndarray, float]:
    """The probabilities [units, readings], and the score of all paths.

    A unit that was not `said` takes the prior's probabilities, or keeps the reading that it was typed with.
    """
    bands = None
    if prune:
        bands = np.empty(len(frames.rows), BAND)
        _lay_bands(frames.rows, graph.arcs, path, bands)
    sums = forward_backward(frames.log_probs, graph.arcs, graph.columns.blank, bands)
    if sums.score < IMPOSSIBLE * len(frames.rows):
        raise AlignmentError("every reading that the prior allows has probability zero in these log_probs")
    table = _by_reading(graph, graph.arcs, sums.flows)
    unheard = (~said).nonzero()[0]
    if len(graph.weights):
        table[unheard] = np.exp(graph.weights[unheard])
    else:
        table[unheard] = graph.units.field("typed")[unheard, None] == np.arange(table.shape[1])
    return table / _row_sums(table)[:, None], sums.score


def said_units(graph: Graph, steps: np.ndarray) -> np.ndarray:
    """Which units these steps settle."""
    return _row_sums(_by_reading(graph, graph.arcs.take(steps["arc"]), np.ones(len(steps)))) > 0


def _row_sums(table: np.ndarray) -> np.ndarray:
    return table.dot(np.ones(table.shape[1]))  # `sum` is slow along so short an axis


def _by_reading(graph: Graph, arcs: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    table = np.zeros((len(graph.units.ids), graph.units.form_bounds.shape[1] - 1))
    _share_out(arcs, graph.stems, amounts, table)
    return table


@kernel
def _lay_bands(rows: np.ndarray, arcs: np.ndarray, steps: np.ndarray, bands: np.ndarray) -> None:
    """A move is a step to another state. Each gets a margin of moves, and each time the states within its margin."""
    moves, costs = np.empty(len(steps), np.int64), np.empty(len(steps) + 2)
    units = np.empty(len(steps), np.int64)
    count, time, cost, costs[0] = 0, 0, 0.0, 0.0
    for index, step in enumerate(steps):
        for frame in range(time, step.start):
            cost -= rows[frame].blank
        arc = arcs[step.arc]
        weight = max(arc.weight, -_MOST_PRIOR_COST) if is_weighed_by_prior(arc) else arc.weight
        time, cost = signed(step.end), cost - step.score - weight
        moves[count], costs[count + 1] = index, cost
        units[count] = arc.unit
        count += arc.source != arc.target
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

    # A move comes into the band at one time, and the band's tail passes it at another. They differ for a skip,
    # which must wait for the word before it to take a mark that the path left out.
    comes, passed, resumed = np.empty(count, np.int64), np.empty(count, np.int64), len(rows)
    for move in range(count - 1, -1, -1):
        step = steps[moves[move]]
        comes[move] = passed[move] = step.start
        if step.end > step.start:
            resumed = signed(step.start)
        elif arcs[step.arc].reading == SKIP:
            comes[move], passed[move] = resumed - _SKIP_SLACK, resumed + _SKIP_SLACK

    first = last = offset = 0
    for time, band in enumerate(bands):
        while first < last and passed[first + 1] < time:
            first += 1
        while last + 1 < count and comes[last + 1] <= time:
            last += 1
        band.low, band.high, band.offset = lows[first], highs[last], offset
        offset += band.high - band.low


@in_place
def _share_out(arcs: np.ndarray, stems: np.ndarray, amounts: np.ndarray, table: np.ndarray) -> None:
    for index, arc in enumerate(arcs):
        for back in range(count_parts(arc, stems)):
            part = part_of(arc, stems, back)
            if part.reading >= 0:
                table[part.unit, part.reading] += amounts[index]
