"""A path through a lattice, as an array of steps."""

import numpy as np

from ..runtime.jit import in_place

# One arc of a path: its frames, from `start` to before `end`, and its token's log-probability over them.
STEP = np.dtype([("arc", "u4"), ("start", "i4"), ("end", "i4"), ("score", "f4")])


@in_place
def path_score(rows: np.ndarray, arcs: np.ndarray, steps: np.ndarray) -> float:
    score, time = 0.0, 0
    for step in steps:
        for row in rows[time : step.start]:
            score += row.blank
        score, time = score + step.score + arcs[step.arc].weight, np.int64(step.end)
    for row in rows[time:]:
        score += row.blank
    return score
