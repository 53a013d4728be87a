"""A path through a graph, as an array of steps."""

import numpy as np

from ...lattice.graph import Units, count_parts, part_of
from ...lattice.text import write_forms
from ...runtime.jit import in_place, kernel, record, signed

# One arc of a path: its frames, from `start` to before `end`, and its token's log-probability over them.
# Confidences are read from that score, so any other term belongs in `path_score`.
STEP = record(arc="u4", start="i4", end="i4", score="f4")


@in_place
def path_score(rows: np.ndarray, arcs: np.ndarray, steps: np.ndarray) -> float:
    score, time = 0.0, 0
    for step in steps:
        for row in rows[time : step.start]:
            score += row.blank
        score, time = score + step.score + arcs[step.arc].weight, signed(step.end)
    for row in rows[time:]:
        score += row.blank
    return score


@kernel
def path_text(steps: np.ndarray, arcs: np.ndarray, stems: np.ndarray, units: Units, weights: np.ndarray) -> np.ndarray:
    """The code points that a path writes."""
    readings = np.empty(len(units[0]), np.int64)
    read_path(steps, arcs, stems, units, weights, readings)
    return write_forms(units, readings)


@in_place
def read_path(
    steps: np.ndarray, arcs: np.ndarray, stems: np.ndarray, units: Units, weights: np.ndarray, readings: np.ndarray
) -> None:
    """Fill in each unit's reading along a path. A unit off the path takes the prior's, or stays as typed."""
    ids, kinds, _, _ = units
    for unit in range(len(ids)):
        readings[unit] = -1
    for step in steps:
        for back in range(count_parts(arcs[step.arc], stems)):
            part = part_of(arcs[step.arc], stems, back)
            if part.reading >= 0:
                readings[part.unit] = part.reading
    for unit in range(len(ids)):
        if readings[unit] < 0:
            readings[unit] = kinds[ids[unit]].typed
            for reading in range(weights.shape[1] if len(weights) else 0):
                if weights[unit, reading] > weights[unit, readings[unit]]:
                    readings[unit] = reading
