"""Each unit's posterior over its readings, summed in a band around the best path."""

import numpy as np

from ..jit import kernel
from ..lattice import Lattice
from .forward_backward import forward_backward
from .frames import Frames

# The band, in steps of the best path (about two a letter). A rival alignment pays for every step that it
# strays, so it can compete only as far out as the best path's own cost nearby allows.
_LEAST_MARGIN, _MARGIN_PER_NAT, _MOST_MARGIN = 8, 0.4, 160
_NEARBY = 32


def posteriors(
    frames: Frames, lattice: Lattice, steps: np.ndarray, prune: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """The probabilities [units, readings], which units the path `steps` says, and the score of all paths.

    A unit that was not said takes the prior's probabilities, or keeps the reading that it was typed with.
    """
    bands = _bands(frames.blanks, lattice.arcs, steps) if prune else None
    sums = forward_backward(frames.log_probs, lattice.arcs, lattice.speller.vocabulary.blank, bands)
    shape = len(lattice.ids), lattice.speller.orthography.width
    table, on_path = np.zeros(shape), np.zeros(shape)
    _share_out(sums.flows, lattice.arcs, lattice.stems, table)
    _share_out(np.ones(len(steps)), lattice.arcs[steps["arc"]], lattice.stems, on_path)
    said = on_path.any(axis=1)
    if len(lattice.weights):
        table[~said] = np.exp(lattice.weights[~said])
    else:
        table[~said] = lattice.typed[~said, None] == np.arange(shape[1])
    return table / table.sum(axis=1, keepdims=True), said, sums.score


def _bands(blanks: np.ndarray, arcs: np.ndarray, steps: np.ndarray) -> np.ndarray:
    taken = arcs[steps["arc"]]
    waited = np.concatenate([[0], blanks.cumsum()])
    gains = steps["score"] + taken["weight"] - (waited[steps["end"]] - waited[steps["start"]])
    costs = -(gains.cumsum() + waited[steps["end"]])
    moves = taken["source"] != taken["target"]
    taken, steps, costs = (
        taken[moves],
        steps[moves],
        np.concatenate([[0], costs[moves], [-gains.sum() - waited[-1]]]),
    )

    index = np.arange(len(steps))
    nearby = costs.take(index + _NEARBY, mode="clip") - costs.take(index - _NEARBY, mode="clip")
    margins = np.clip(_LEAST_MARGIN + _MARGIN_PER_NAT * nearby, _LEAST_MARGIN, _MOST_MARGIN).astype(int)
    lows = np.minimum.accumulate(taken["source"].take(index - margins, mode="clip")[::-1])[::-1]
    highs = np.maximum.accumulate(taken["target"].take(index + margins, mode="clip")) + 1
    times = np.arange(len(waited))
    bands = np.empty((len(times), 2), int)
    bands[:, 0] = lows.take(steps["start"].searchsorted(times) - 1, mode="clip")
    bands[:, 1] = highs.take(steps["start"].searchsorted(times, "right"), mode="clip")
    return bands


@kernel
def _share_out(flows: np.ndarray, arcs: np.ndarray, stems: np.ndarray, table: np.ndarray) -> None:
    for index in range(len(arcs)):
        arc = arcs[index]
        while True:
            if arc.reading >= 0:
                table[arc.unit, arc.reading] += flows[index]
            if arc.stem < 0:
                break
            arc = stems[arc.stem]
