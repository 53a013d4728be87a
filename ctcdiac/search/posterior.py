"""Each unit's posterior over its readings, summed near a good path whose skips and fillers are taken as given."""

import math

import numpy as np

from ..errors import AlignmentError
from ..lattice.graph import ARC, EMPTY, SKIP, Graph, Units, count_parts, is_weighed_by_prior, part_of
from ..runtime.jit import copy_record, in_place, signed
from .kernels.forward_backward import BAND, forward_backward
from .kernels.frames import IMPOSSIBLE, Frames

# A first guess at what a rival can gain on the path. The sums correct one that is too low, at the price of a rerun.
_STRAYING_COST = 2.0  # what a rival pays, at the least, for each token while it is away from the path
_MOST_PRIOR_COST = 1.5  # the sums can take another reading than the path's
_MOST_DEPTH = 300.0
_CLOSED = -1  # the number of a state that no path can reach


def posteriors(
    frames: Frames, graph: Graph, path: np.ndarray, heard: np.ndarray, prune: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """The probabilities [units, readings], which units the `heard` steps settle, and the score of all paths.

    Any other unit takes the prior's probabilities, or keeps the reading that it was typed with.
    """
    settled, numbers = settle_arcs(graph, path)
    bands = None
    if prune:
        bands = np.empty(len(frames.rows), BAND)
        _follow(frames.rows, graph.arcs, path, numbers, bands)
    sums = forward_backward(frames.log_probs, settled.arcs, graph.columns.blank, bands)
    if sums.score < IMPOSSIBLE * len(frames.rows):
        raise AlignmentError("every reading that the prior allows has probability zero in these log_probs")
    table = np.zeros((len(graph.units.ids), graph.units.form_bounds.shape[1] - 1))
    said = np.zeros(len(table), bool)
    _share_out(settled.arcs, sums.flows, graph.arcs, heard, graph.stems, graph.units[:], graph.weights, table, said)
    return table, said, sums.score + settled.weight_offset


def settle_arcs(graph: Graph, path: np.ndarray) -> tuple[Graph, np.ndarray]:
    """The graph in which every path skips the words that this one skips, and has fillers only where it has.

    Also each old state's new number. What the skips cost is in the graph's `weight_offset`.
    """
    arcs, numbers = np.empty(len(graph.arcs), ARC), np.zeros(graph.arcs["target"][-1] + 1, np.int64)
    is_taken = np.zeros((len(graph.units.ids) + 1, 2), bool)
    count, weight = _settle(graph.arcs, path, len(graph.spellings), is_taken, numbers, arcs)
    return graph._replace(arcs=arcs[:count], weight_offset=graph.weight_offset + weight), numbers


@in_place
def _settle(
    arcs: np.ndarray, steps: np.ndarray, filler: int, is_taken: np.ndarray, numbers: np.ndarray, out: np.ndarray
) -> tuple[int, float]:
    """`is_taken` [units + 1, 2] is for each one's filler and skip. A passage of any length shrinks to one state."""
    weight = 0.0
    for step in steps:
        arc = arcs[step.arc]
        is_taken[arc.unit, 0] |= arc.token == filler
        if arc.reading == SKIP:
            is_taken[arc.unit, 1], weight = True, weight + arc.weight
            for state in range(arc.source + 1, arc.target + 1):
                numbers[state] = _CLOSED
    count = index = number = 0
    for state in range(1, len(numbers)):
        first, is_open = count, numbers[state] != _CLOSED
        numbers[state] = _CLOSED
        while index < len(arcs) and arcs[index].target == state:
            arc, index = arcs[index], index + 1
            is_skip = arc.reading == SKIP
            is_allowed = (
                is_taken[arc.unit, 1] if is_skip else is_open and (arc.token != filler or is_taken[arc.unit, 0])
            )
            if is_allowed and numbers[arc.source] != _CLOSED:
                copy_record(out[count], arc)
                kept, numbers[state], count = out[count], number + 1, count + 1
                kept.source, kept.target, kept.weight = numbers[arc.source], number + 1, 0 if is_skip else arc.weight
        only = out[first]
        if count == first + 1 and only.token == EMPTY and only.reading < 0 and only.weight == 0 and index < len(arcs):
            count, numbers[state] = first, only.source
        number += count > first
    return count, weight


@in_place
def _follow(rows: np.ndarray, arcs: np.ndarray, steps: np.ndarray, numbers: np.ndarray, bands: np.ndarray) -> None:
    """Give each band the path's states, and the regret that it has ahead of it, less what a rival would pay."""
    time, depth, end = len(rows) - 1, 0.0, numbers[-1] + 1
    for index in range(len(steps) - 1, -2, -1):
        state, start, stop = 0, -1, 0
        if index >= 0:
            step = steps[index]
            arc = arcs[step.arc]
            if arc.reading != SKIP:
                depth -= max(arc.weight, -_MOST_PRIOR_COST) if is_weighed_by_prior(arc) else arc.weight
            if arc.token == EMPTY:
                continue
            state, start, stop = numbers[arc.target], signed(step.start), signed(step.end)
            for frame in range(start, stop):
                depth += rows[frame].blank
            depth += rows[stop].blank_regret - rows[start].blank_regret - step.score
        while time > start:
            band = bands[time]
            band.first, band.end, band.depth = state, end, min(depth, _MOST_DEPTH)
            time, end = time - 1, state + 1
            if time >= stop:
                depth += rows[time + 1].blank_regret - rows[time].blank_regret
        depth = max(min(depth, _MOST_DEPTH) - _STRAYING_COST, 0.0)


@in_place
def _share_out(
    arcs: np.ndarray,
    flows: np.ndarray,
    path_arcs: np.ndarray,
    steps: np.ndarray,
    stems: np.ndarray,
    units: Units,
    weights: np.ndarray,
    table: np.ndarray,
    said: np.ndarray,
) -> None:
    for step in steps:
        for back in range(count_parts(path_arcs[step.arc], stems)):
            part = part_of(path_arcs[step.arc], stems, back)
            if part.reading >= 0:
                said[part.unit] = True
    for index, arc in enumerate(arcs):
        for back in range(count_parts(arc, stems)):
            part = part_of(arc, stems, back)
            if part.reading >= 0:
                table[part.unit, part.reading] += flows[index]
    ids, kinds, _, _ = units
    for unit, row in enumerate(table):
        total = 0.0
        for reading in range(len(row)):
            if not said[unit]:
                row[reading] = math.exp(weights[unit, reading]) if len(weights) else reading == kinds[ids[unit]].typed
            total += row[reading]
        for reading in range(len(row)):
            row[reading] /= total
