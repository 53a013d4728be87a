"""The best path: how the sweep is bounded for short, middling and long inputs."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import AlignmentError, ModelError
from ..jit import kernel
from ..lattice import Lattice
from ..lattice.arcs import EMPTY, SKIP
from .corridor import Guide
from .frames import BLANK_CAP, Frames
from .sweep import sweep

EXACT_FRAMES = 9000  # proofs take time and memory that grow faster than the recording

_GUESS_FRAMES, _GUESSED_REGRET = 500, 50.0  # most clips fit their text this well
_NARROW, _WIDE = 3, 24  # margins of the corridor, in letters
_MOST_CELLS = 1 << 28  # 2 GB of profiles
_ANYWHERE = np.empty((0, 2), np.int64)
_NO_CEILING = 1e300


class Path(NamedTuple):
    steps: np.ndarray  # of sweep.STEP
    regret: float
    score: float


def best_path(frames: Frames, lattice: Lattice, exact_frames: int = EXACT_FRAMES) -> Path:
    """The best path of all for up to `exact_frames`; beyond that, the best in a wide corridor."""
    log_probs, blanks, waited, _, chances = frames
    length = len(log_probs)

    def search(corridor: np.ndarray, ceiling: float) -> Path:
        rows, arcs = lattice.speller.optional_rows, lattice.arcs
        room = 64 * len(arcs) + 2 * length + 2  # what is not written to is never really allocated
        while True:
            path = Path(
                *sweep(log_probs, blanks, waited, chances, rows, arcs, corridor, ceiling, np.empty(room))
            )
            if not math.isnan(path.regret):
                return path
            room *= 4

    if length <= _GUESS_FRAMES and (path := search(_ANYWHERE, _GUESSED_REGRET)).regret <= _GUESSED_REGRET:
        return path
    guide = Guide(frames, lattice)
    margin = _NARROW if length <= exact_frames else _WIDE
    while (path := search(corridor := guide.corridor(margin), _NO_CEILING)).regret == np.inf:
        check_fit(lattice, length)
        if margin > len(lattice.ids):
            break
        if 4 * np.ptp(corridor, axis=1).mean() * lattice.arcs[-1]["target"] > _MOST_CELLS:
            raise AlignmentError("much of the text is not in the audio: build the lattice with tolerant=True")
        margin *= 4
    if length <= exact_frames and path.regret < np.inf:
        path = search(_ANYWHERE, path.regret * (1 + 1e-9) + 1e-6)
    if path.regret >= BLANK_CAP and _is_impossible(path, frames, lattice):
        raise AlignmentError("every way to spell the text has probability zero in these log_probs")
    return path


def check_fit(lattice: Lattice, frames: int) -> None:
    """Raise if the whole text cannot be spelled in so many frames."""
    needed = _frames_needed(lattice.arcs)
    if needed == np.inf:
        raise ModelError("the model's tokens cannot spell this text")
    if needed > frames:
        raise AlignmentError(
            f"the text is too long for its audio: it needs {needed:.0f} frames, and there are {frames}"
        )


def _is_impossible(path: Path, frames: Frames, lattice: Lattice) -> bool:
    """The sweep takes an impossible blank as merely very costly."""
    needs_token = np.isinf(frames.log_probs[:, lattice.speller.vocabulary.blank])
    for _, start, end, _ in path.steps.tolist():
        needs_token[start:end] = False
    return path.regret == np.inf or bool(needs_token.any())


@kernel
def _frames_needed(arcs: np.ndarray) -> float:
    needed = np.full(arcs[-1].target + 1, np.inf)
    needed[0] = 0
    for arc in arcs:
        if arc.reading != SKIP:
            needed[arc.target] = min(needed[arc.target], needed[arc.source] + (arc.token != EMPTY) + arc.gap)
    return needed[-1]
