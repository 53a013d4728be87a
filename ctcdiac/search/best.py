"""The best path as a result, by the fastest kernel that takes the lattice."""

from functools import partial

import numpy as np

from ..lattice import Lattice
from ..lattice.graph import Graph
from ..lattice.text import as_text
from ..result import Result
from .inputs import normalize, read_frames
from .kernels.paths import path_score
from .kernels.viterbi_chain import FOUND, NOT_LOG_PROBS, decode_chain
from .mismatch import result_along
from .pruning import EXACT_FRAMES, best_path
from .words import build_tokens, build_words


def best_result(log_probs: np.ndarray, lattice: Lattice, frame_duration: float) -> Result:
    chain = lattice.chain
    if chain and len(log_probs) <= EXACT_FRAMES and (result := best_in_chain(log_probs, chain, frame_duration)):
        return result
    graph = lattice.graph
    frames = read_frames(log_probs, graph)
    steps = best_path(frames, graph)
    score = path_score(frames.rows, graph.arcs, steps)
    return result_along(frames, graph, steps, score, frame_duration)


def best_in_chain(log_probs: np.ndarray, chain: Graph, frame_duration: float) -> Result | None:
    """None if the chain is not a plain row, or if its text fits very badly."""
    graph = chain.arcs, chain.units[:], chain.columns[:], chain.weights
    outcome, steps, codes, score = decode_chain(log_probs, *graph)
    if outcome == NOT_LOG_PROBS:
        outcome, steps, codes, score = decode_chain(normalize(log_probs), *graph)
    if outcome != FOUND:
        return None
    text = as_text(codes)
    words = partial(build_words, chain, steps, frame_duration, len(log_probs), None, None, text)
    return Result(text, score + chain.weight_offset, words, None, partial(build_tokens, chain, steps, frame_duration))
