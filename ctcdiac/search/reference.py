"""What the searches compute, in plain NumPy and with no pruning. Every kernel is tested against this.

With y[v] for token v's log-probability in a frame, and a prime for the time after it, an arc a from r to s has:

    emitting'[a] = (emitting[a] (+) ready[r] + weight[a]) + y[token]    paths whose last frame is a's token
    waiting'[s]  = (waiting[s] (+) emitting[a]) + y[blank]              paths whose last frame is a blank, in s
    ready[s]     = waiting[s] (+) emitting[a], unless a needs a blank,
                              (+) ready[r] + weight[a], if a is empty   paths that can begin a token in s

where (+) also runs over the arcs into s. It is max for Viterbi, and the sum of probabilities for forward-backward.
Paths start waiting in state 0, and end ready in the last state. `lattice/graph.py` describes the arcs.
"""

import numpy as np

from ..lattice.graph import EMPTY, SKIP, Graph
from ..lattice.join import FILLER_FRAME_COST


def best_score(log_probs: np.ndarray, graph: Graph) -> float:
    """Viterbi: the score of the best path."""
    return _forward(_with_filler(log_probs, graph), graph, np.maximum)[-1, -1] + graph.weight_offset


def forward_backward(log_probs: np.ndarray, graph: Graph) -> tuple[float, np.ndarray]:
    """The score of all paths together, and how often a path is expected to take each arc.

    The backward values have the same names, and hold the ways to finish from there.
    """
    frames, arcs, add = _with_filler(log_probs, graph), graph.arcs, np.logaddexp
    sources, targets, weights, is_empty = arcs["source"], arcs["target"], arcs["weight"], arcs["token"] == EMPTY
    forward = _forward(frames, graph, add)
    total, flows = forward[-1, -1], np.zeros(len(arcs))
    waiting, emitting = np.full(forward.shape[1], -np.inf), np.full(len(arcs), -np.inf)
    for time in range(len(frames), -1, -1):
        ready = np.full(len(waiting), -np.inf)
        if time == len(frames):
            ready[-1] = 0
        else:
            waiting += frames[time, graph.columns.blank]
            emitting += _token_scores(frames[time], arcs)
            add.at(ready, sources, weights + emitting)
        for arc in np.flatnonzero(is_empty)[::-1]:
            ready[sources[arc]] = add(ready[sources[arc]], weights[arc] + ready[targets[arc]])
        flows += np.exp(forward[time, sources] + weights + np.where(is_empty, ready[targets], emitting) - total)
        emitting = add(add(emitting, waiting[targets]), np.where(arcs["needs_blank"], -np.inf, ready[targets]))
        waiting = add(waiting, ready)
    return total + graph.weight_offset, flows


def given_path(log_probs: np.ndarray, graph: Graph, steps: np.ndarray) -> tuple[np.ndarray, Graph]:
    """What `posterior_decode` sums: the paths that skip the same words as this one, with fillers only where it has."""
    frames, arcs = _with_filler(log_probs, graph), graph.arcs.copy()
    is_skip, is_filler = arcs["reading"] == SKIP, arcs["token"] == len(graph.spellings)
    skips, fillers = (steps[is_kind[steps["arc"]]] for is_kind in (is_skip, is_filler))
    for is_kind, taken in ((is_skip, skips), (is_filler, fillers)):
        arcs["weight"][is_kind & ~np.isin(arcs["unit"], arcs["unit"][taken["arc"]])] = -np.inf
    for skip in arcs[skips["arc"]]:
        arcs["weight"][~is_skip & (skip["source"] < arcs["target"]) & (arcs["target"] <= skip["target"])] = -np.inf
    times = np.arange(len(frames))[:, None]
    frames[~((fillers["start"] <= times) & (times < fillers["end"])).any(axis=1), -1] = -np.inf
    return frames, graph._replace(arcs=arcs)


def _forward(frames: np.ndarray, graph: Graph, add: np.ufunc) -> np.ndarray:
    """`ready`, as [frames + 1, states]."""
    arcs = graph.arcs
    sources, targets, weights = arcs["source"], arcs["target"], arcs["weight"]
    history = np.empty((len(frames) + 1, targets[-1] + 1))
    waiting, emitting = np.full(history.shape[1], -np.inf), np.full(len(arcs), -np.inf)
    waiting[0] = 0
    empty_arcs = arcs[["source", "target", "weight"]][arcs["token"] == EMPTY].tolist()
    for time, ready in enumerate(history):
        ready[:] = waiting
        add.at(ready, targets, np.where(arcs["needs_blank"], -np.inf, emitting))
        for source, target, weight in empty_arcs:
            ready[target] = add(ready[target], ready[source] + weight)
        if time < len(frames):
            add.at(waiting, targets, emitting)
            waiting += frames[time, graph.columns.blank]
            emitting = add(emitting, ready[sources] + weights) + _token_scores(frames[time], arcs)
    return history


def _with_filler(log_probs: np.ndarray, graph: Graph) -> np.ndarray:
    """The filler stands for any token but the blank, where that token is the best. Its column may be given."""
    if log_probs.shape[1] > len(graph.spellings):
        return log_probs.astype(float)
    is_blank = log_probs.argmax(axis=1) == graph.columns.blank
    filler = np.where(is_blank, -np.inf, log_probs.max(axis=1) - FILLER_FRAME_COST)
    return np.column_stack([log_probs, filler]).astype(float)


def _token_scores(frame: np.ndarray, arcs: np.ndarray) -> np.ndarray:
    return np.where(arcs["token"] == EMPTY, -np.inf, frame.take(arcs["token"], mode="clip"))
