"""The arc: all that kernels know of a text.

A lattice is an array of arcs, sorted by target. State 0 starts every path and the last target ends it.
No arc leads backwards. One that loops comes after the other arcs into its state.
"""

import numpy as np

from ..runtime.jit import inline

ARC = np.dtype(
    [
        ("source", "u4"),
        ("target", "u4"),
        ("token", "u4"),  # a column of the log-probabilities, or EMPTY
        ("unit", "u4"),  # the place in the text
        ("weight", "f4"),  # a log-probability, at most 0
        ("stem", "i4"),  # where a subword token's earlier characters are in Lattice.stems, or -1
        ("reading", "i2"),  # the reading that this arc settles for its unit, or one of the roles below
        ("optional", "u1"),  # without this token, any path through it is still a path
        ("gap", "u1"),  # a blank must follow, because the next token is the same one
    ]
)

EMPTY = 0xFFFFFFFF  # the token of an arc that takes no frame

UNSETTLED = -1  # spells a part of its unit
BETWEEN = -2  # belongs to no unit: a delimiter or a filler
SKIP = -3  # passes over a word that nobody said


@inline
def is_weighed_by_prior(arc: np.record) -> bool:
    """Any other arc's weight is the cost of a mismatch."""
    return arc.reading >= UNSETTLED or arc.stem >= 0
