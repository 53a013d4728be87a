"""The best path: how the sweep is bounded for short, middling and long inputs."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import AlignmentError, ModelError
from ..jit import kernel
from ..lattice import Lattice
from ..lattice.arcs import EMPTY, SKIP
from .chain import NOT_FOUND, follow_chain
from .corridor import Guide
from .frames import BLANK_CAP, Frames
from .sweep import STEP, sweep

EXACT_FRAMES = 9000  # a proof takes time and memory that grow faster than the recording

_GUESS_FRAMES, _GUESSED_REGRET = 500, 50.0  # most clips fit their text this well
_NARROW, _FAIR, _WIDE = 1, 2, 3  # margins of the corridor
_UNLIKELY = -1.0  # a good path takes a mark with less weight than this only where it beats the blank
_MOST_CELLS = 1 << 28  # 2 GB of profiles
_ANYWHERE = np.empty((0, 2), np.int64)
_NO_CEILING = 1e300


class Path(NamedTuple):
    lattice: Lattice  # whose arcs the steps name
    steps: np.ndarray  # of sweep.STEP
    score: float


def best_path(frames: Frames, lattice: Lattice) -> Path:
    """The best path of all for up to `EXACT_FRAMES`; beyond that, the best in a wide corridor."""
    length, weighted = len(frames.log_probs), len(lattice.weights) > 0
    if length <= EXACT_FRAMES and not (
        weighted or lattice.has_filler or lattice.speller.trie or lattice.is_separated
    ):
        steps = np.empty(2 * len(lattice.ids) + 2, STEP)
        first, score = follow_chain(*frames, lattice.arcs, steps)
        if first != NOT_FOUND:
            return Path(lattice, steps[first:], score)
    lattice, sparse = lattice.separated(), -math.inf if weighted else 0.0
    if length > EXACT_FRAMES:
        return _in_corridor(frames, lattice, _WIDE, sparse)[0]
    if length <= _GUESS_FRAMES:
        path, regret = _search(frames, lattice, _ANYWHERE, _GUESSED_REGRET, sparse)
        if regret <= _GUESSED_REGRET:
            return path
    _, regret = _in_corridor(frames, lattice, _NARROW, _UNLIKELY if weighted else 0.0)
    return _search(frames, lattice, _ANYWHERE, regret * (1 + 1e-9) + 1e-6, sparse)[0]


def good_path(frames: Frames, lattice: Lattice) -> Path:
    """A path that is the best or nearly so, for other searches to keep close to."""
    if not lattice.tolerant:  # a mismatch can bend a strict lattice's path far from where it happens
        return best_path(frames, lattice.separated())
    return _in_corridor(frames, lattice.separated(), _FAIR, _UNLIKELY if len(lattice.weights) else 0.0)[0]


def check_fit(lattice: Lattice, frames: int) -> None:
    """Raise if the whole text cannot be spelled in so many frames."""
    needed = _frames_needed(lattice.separated().arcs)
    if needed == np.inf:
        raise ModelError("the model's tokens cannot spell this text")
    if needed > frames:
        raise AlignmentError(
            f"the text is too long for its audio: it needs {needed:.0f} frames, and there are {frames}"
        )


def _in_corridor(frames: Frames, lattice: Lattice, margin: int, sparse: float) -> tuple[Path, float]:
    """Widens the corridor until a path fits."""
    guide = Guide(frames, lattice)
    while True:
        corridor = guide.corridor(margin)
        path, regret = _search(frames, lattice, corridor, _NO_CEILING, sparse)
        if regret < BLANK_CAP or (regret < np.inf and _is_possible(path, frames)):
            return path, regret
        check_fit(lattice, len(frames.log_probs))
        if margin > len(lattice.ids) and sparse == -math.inf:
            raise AlignmentError("every way to spell the text has probability zero in these log_probs")
        if 4 * np.ptp(corridor, axis=1).mean() * lattice.arcs[-1]["target"] > _MOST_CELLS:
            raise AlignmentError("much of the text is not in the audio: build the lattice with tolerant=True")
        margin, sparse = 4 * margin, -math.inf if margin > len(lattice.ids) else sparse


def _search(
    frames: Frames, lattice: Lattice, corridor: np.ndarray, ceiling: float, sparse: float
) -> tuple[Path, float]:
    """A path and its regret."""
    arcs, length = lattice.arcs, len(frames.rows)
    steps = np.empty(len(arcs) + length, STEP)
    room = 128 * len(arcs) + 2 * length + 2  # memory that is never written to costs nothing
    while True:
        first, regret, score = sweep(*frames, arcs, corridor, ceiling, sparse, np.empty(room), steps)
        if not math.isnan(regret):
            return Path(lattice, steps[first:].copy(), score), regret
        room *= 4


def _is_possible(path: Path, frames: Frames) -> bool:
    """The sweep takes an impossible blank as merely very costly."""
    needs_token = np.isinf(frames.log_probs[:, path.lattice.speller.vocabulary.blank])
    for _, start, end, _ in path.steps.tolist() if needs_token.any() else ():
        needs_token[start:end] = False
    return not needs_token.any()


@kernel
def _frames_needed(arcs: np.ndarray) -> float:
    needed = np.full(arcs[-1].target + 1, np.inf)
    needed[0] = 0
    for arc in arcs:
        if arc.reading != SKIP:
            needed[arc.target] = min(needed[arc.target], needed[arc.source] + (arc.token != EMPTY) + arc.gap)
    return needed[-1]
