"""The best path: how the sweep is bounded for short, middling and long inputs."""

import math

import numpy as np

from ..errors import AlignmentError, ModelError
from ..lattice import Lattice
from ..lattice.arcs import BETWEEN, EMPTY, SKIP
from ..runtime.jit import kernel
from .corridor import Guide
from .frames import IMPOSSIBLE, Frames
from .paths import STEP
from .sweep import Path, Sweep

EXACT_FRAMES = 9000  # a proof takes time and memory that grow faster than the recording

_GUESS_FRAMES, _GUESSED_REGRET = 500, 50.0  # most clips fit their text this well
_NARROW, _FAIR, _WIDE = 1, 2, 3  # margins of the corridor
_UNLIKELY = -1.0  # a good path takes a mark with less weight than this only where it beats the blank
_MOST_CELLS = 1 << 28  # 2 GB of profiles
_BLOCK, _OVERLAP = 3000, 400  # units


def best_path(frames: Frames, lattice: Lattice) -> np.ndarray:
    """The steps of the best path through a separated lattice: of all, up to `EXACT_FRAMES`, then in a wide corridor."""
    sweep, sparse = Sweep(frames), -math.inf if len(lattice.weights) else 0.0
    if len(frames.log_probs) > EXACT_FRAMES:
        return _in_corridor(sweep, lattice, _WIDE, sparse).steps
    if path := _guess(sweep, lattice, sparse):
        return path.steps
    regret = _in_corridor(sweep, lattice, _NARROW, _roughly_sparse(lattice)).regret
    return sweep(lattice.arcs, sparse, ceiling=regret * (1 + 1e-9) + 1e-6).steps


def good_path(frames: Frames, lattice: Lattice) -> np.ndarray:
    """A path that is the best or nearly so, for other searches to keep close to."""
    if not lattice.tolerant:  # a mismatch can bend a strict lattice's path far from where it happens
        return best_path(frames, lattice)
    sweep, sparse = Sweep(frames), _roughly_sparse(lattice)
    return (_guess(sweep, lattice, sparse) or _in_corridor(sweep, lattice, _FAIR, sparse)).steps


def check_fit(lattice: Lattice, frames: int) -> None:
    """Raise if the whole text of a separated lattice cannot be spelled in so many frames."""
    needed = _frames_needed(lattice.arcs)
    if needed == np.inf:
        raise ModelError("the model's tokens cannot spell this text")
    if needed > frames:
        raise AlignmentError(
            f"the text is too long for its audio: it needs {needed:.0f} frames, and there are {frames}"
        )


def _roughly_sparse(lattice: Lattice) -> float:
    return _UNLIKELY if len(lattice.weights) else 0.0


def _guess(sweep: Sweep, lattice: Lattice, sparse: float) -> Path | None:
    """A short clip that fits its text needs no corridor."""
    if len(sweep.frames.log_probs) > _GUESS_FRAMES:
        return None
    path = sweep(lattice.arcs, sparse, ceiling=_GUESSED_REGRET)
    return path if path.regret <= _GUESSED_REGRET else None


def _in_corridor(sweep: Sweep, lattice: Lattice, margin: int, sparse: float) -> Path:
    """Widens the corridor until a path fits."""
    guide, blanks = Guide(sweep.frames, lattice), sweep.frames.log_probs[:, lattice.speller.vocabulary.blank]
    is_long = len(blanks) > EXACT_FRAMES
    while True:
        corridor = guide.corridor(margin)
        path = _in_blocks(sweep, lattice.arcs, corridor, sparse) if is_long else None
        path = path or sweep(lattice.arcs, sparse, corridor=corridor)
        if (path.regret < -IMPOSSIBLE / 2 and not is_long) or _is_possible(path, blanks):
            return path
        check_fit(lattice, len(blanks))
        if margin > len(lattice.ids) and sparse == -math.inf:
            raise AlignmentError("every way to spell the text has probability zero in these log_probs")
        if 4 * np.ptp(corridor, axis=1).mean() * lattice.arcs[-1]["target"] > _MOST_CELLS:
            raise AlignmentError("much of the text is not in the audio: build the lattice with tolerant=True")
        if margin > len(lattice.ids):  # the corridor holds everything, so only a mark that was passed over can help
            sparse = -math.inf
        margin *= 4


def _in_blocks(sweep: Sweep, arcs: np.ndarray, corridor: np.ndarray, sparse: float) -> Path | None:
    """Sweep overlapping blocks, each of which goes on from a step well inside the one before.

    The regret is the last block's. None if the blocks lead nowhere.
    """
    targets, units = np.ascontiguousarray(arcs["target"]), np.ascontiguousarray(arcs["unit"])
    between_words = np.flatnonzero(arcs["reading"] == BETWEEN)
    boundaries = units[between_words]
    kept: list[np.ndarray] = []
    origin, unit = (0, 0, 0), 0
    while True:
        last = between_words.take(boundaries.searchsorted(np.uint32(unit + _BLOCK)), mode="clip")
        end = targets.searchsorted(targets[last], "right") if units[last] < units[-1] else len(arcs)
        path = sweep(arcs[:end], sparse, corridor=corridor, origin=origin)
        if path.regret == np.inf:
            return None
        if end == len(arcs):
            return Path(np.concatenate([*kept, path.steps], dtype=STEP), path.regret)
        taken = arcs[path.steps["arc"]]
        settled = np.flatnonzero((taken["unit"] < units[last] - _OVERLAP) & (taken["reading"] != BETWEEN))
        if not len(settled):
            return None
        kept.append(path.steps[: settled[-1] + 1])
        arc, unit = taken[settled[-1]], int(units[last]) - _OVERLAP
        time = int(kept[-1][-1]["end"]) + int(arc["gap"])
        origin = int(arc["target"]), time, int(targets.searchsorted(arc["target"], "right"))


def _is_possible(path: Path, blanks: np.ndarray) -> bool:
    """The sweep takes what is impossible as merely very costly."""
    needs_token = blanks <= IMPOSSIBLE
    for _, start, end, _ in path.steps.tolist() if needs_token.any() else ():
        needs_token[start:end] = False
    steps = path.steps
    takes_impossible = (steps["score"] < IMPOSSIBLE * (steps["end"] - steps["start"])).any()
    return path.regret < np.inf and not takes_impossible and not needs_token.any()


@kernel
def _frames_needed(arcs: np.ndarray) -> float:
    needed = np.full(arcs[-1].target + 1, np.inf)
    needed[0] = 0
    for arc in arcs:
        if arc.reading != SKIP:
            needed[arc.target] = min(needed[arc.target], needed[arc.source] + (arc.token != EMPTY) + arc.gap)
    return needed[-1]
