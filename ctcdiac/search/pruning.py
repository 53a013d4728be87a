"""The best path: which kernel runs, and how it is pruned, for short, middling and long inputs."""

import math

import numpy as np

from ..errors import AlignmentError, ModelError
from ..lattice.graph import BETWEEN, EMPTY, SKIP, Graph
from ..runtime.jit import kernel
from .kernels.corridor import Anchors
from .kernels.frames import IMPOSSIBLE, Frames
from .kernels.paths import STEP
from .kernels.viterbi import Origin, Path, Pruning, Sweep

EXACT_FRAMES = 9000  # a proof takes time and memory that grow faster than the recording

_GUESS_FRAMES, _GUESSED_REGRET = 500, 50.0  # most clips fit their text this well
_NARROW, _FAIR, _WIDE = 1, 2, 3  # margins of the corridor
# Which optional arcs are tried only on spikes. Without a prior, all can be. With one, a mark may pay in any frame,
# so only `_NO_ARCS` is exact; a path that need merely be good can do without the unlikely marks.
_ALL_ARCS, _UNLIKELY_ARCS, _NO_ARCS = 0.0, -1.0, -math.inf
_MOST_CELLS = 1 << 28  # 2 GB of alphas
_BLOCK, _OVERLAP = 3000, 400  # units


def best_path(frames: Frames, graph: Graph) -> np.ndarray:
    """The steps of the best path: of all, up to `EXACT_FRAMES`, and beyond that within a wide corridor."""
    sweep = Sweep(frames)
    exact, rough = (_NO_ARCS, _UNLIKELY_ARCS) if len(graph.weights) else (_ALL_ARCS, _ALL_ARCS)
    if len(frames.log_probs) > EXACT_FRAMES:
        return _in_corridor(sweep, graph, _WIDE, exact).steps
    if path := _guess(sweep, graph, exact):
        return path.steps
    regret = _in_corridor(sweep, graph, _NARROW, rough).regret  # any path gives a safe ceiling
    return sweep(graph.arcs, Pruning(exact, ceiling=regret * (1 + 1e-9) + 1e-6)).steps


def good_path(frames: Frames, graph: Graph) -> np.ndarray:
    """A path that is the best or nearly so, for other searches to keep close to."""
    if not graph.tolerant:  # a mismatch can bend a strict lattice's path far from where it happens
        return best_path(frames, graph)
    sweep, rough = Sweep(frames), _UNLIKELY_ARCS if len(graph.weights) else _ALL_ARCS
    return (_guess(sweep, graph, rough) or _in_corridor(sweep, graph, _FAIR, rough)).steps


def check_fit(graph: Graph, frames: int) -> None:
    """Raise if the whole text cannot be spelled in so many frames."""
    needed = frames_needed(graph.arcs)
    if needed == np.inf:
        raise ModelError("the model's tokens cannot spell this text")
    if needed > frames:
        raise AlignmentError(
            f"the text is too long for its audio: it needs {needed:.0f} frames, and there are {frames}"
        )


@kernel
def frames_needed(arcs: np.ndarray) -> float:
    needed = np.full(arcs[-1].target + 1, np.inf)
    needed[0] = 0
    for arc in arcs:
        if arc.reading != SKIP:
            needed[arc.target] = min(needed[arc.target], needed[arc.source] + (arc.token != EMPTY) + arc.needs_blank)
    return needed[-1]


def _guess(sweep: Sweep, graph: Graph, spike_weight: float) -> Path | None:
    """A short clip that fits its text needs no corridor."""
    if len(sweep.frames.log_probs) > _GUESS_FRAMES:
        return None
    path = sweep(graph.arcs, Pruning(spike_weight, ceiling=_GUESSED_REGRET))
    return path if path.regret <= _GUESSED_REGRET else None


def _in_corridor(sweep: Sweep, graph: Graph, margin: int, spike_weight: float) -> Path:
    """Widens the corridor until a path fits."""
    anchors, blanks = Anchors(sweep.frames, graph), sweep.frames.log_probs[:, graph.columns.blank]
    is_long = len(blanks) > EXACT_FRAMES
    while True:
        pruning, holds_all = Pruning(spike_weight, corridor=anchors.corridor(margin)), margin > len(graph.units.ids)
        path = (is_long and _in_blocks(sweep, graph.arcs, pruning)) or sweep(graph.arcs, pruning)
        if (path.regret < -IMPOSSIBLE / 2 and not is_long) or _is_possible(path, blanks):
            return path
        check_fit(graph, len(blanks))
        if holds_all and spike_weight == _NO_ARCS:
            raise AlignmentError("every way to spell the text has probability zero in these log_probs")
        if 4 * np.ptp(pruning.corridor, axis=1).mean() * graph.arcs[-1]["target"] > _MOST_CELLS:
            raise AlignmentError("much of the text is not in the audio: build the lattice with tolerant=True")
        if holds_all:  # so only a mark that was passed over can help
            spike_weight = _NO_ARCS
        margin *= 4


def _in_blocks(sweep: Sweep, arcs: np.ndarray, pruning: Pruning) -> Path | None:
    """Sweep overlapping blocks, each of which goes on from a step well inside the one before.

    The regret is the last block's. None if the blocks lead nowhere.
    """
    targets, units = np.ascontiguousarray(arcs["target"]), np.ascontiguousarray(arcs["unit"])
    between_words = np.flatnonzero(arcs["reading"] == BETWEEN)
    boundaries = units[between_words]
    kept: list[np.ndarray] = []
    origin, unit = Origin(), 0
    while True:
        last = between_words.take(boundaries.searchsorted(np.uint32(unit + _BLOCK)), mode="clip")
        end = targets.searchsorted(targets[last], "right") if units[last] < units[-1] else len(arcs)
        path = sweep(arcs[:end], pruning, origin)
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
        time = int(kept[-1][-1]["end"]) + int(arc["needs_blank"])
        origin = Origin(int(arc["target"]), time, int(targets.searchsorted(arc["target"], "right")))


def _is_possible(path: Path, blanks: np.ndarray) -> bool:
    """The sweep takes what is impossible as merely very costly."""
    needs_token = blanks <= IMPOSSIBLE
    for _, start, end, _ in path.steps.tolist() if needs_token.any() else ():
        needs_token[start:end] = False
    steps = path.steps
    takes_impossible = (steps["score"] < IMPOSSIBLE * (steps["end"] - steps["start"])).any()
    return path.regret < np.inf and not takes_impossible and not needs_token.any()
