"""The three searches over a lattice."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError, check_number, check_whole
from ..lattice import Lattice
from ..result import Result, Word
from .bounds import EXACT_FRAMES, best_path, good_path
from .chain import best_in_chain
from .frames import Frames, read_frames
from .hearing import check_heard, heard_steps, settle_words
from .matrix import as_matrix
from .paths import path_score
from .posterior import posteriors, said_units
from .prefix import likeliest_texts
from .words import build_words

MAX_BEAM, MAX_LINKS = 1_000_000, 200_000_000  # a link, for each hypothesis in each frame, takes 20 bytes


def viterbi(log_probs: Any, lattice: Lattice, *, frame_duration: float = 0.02) -> Result:
    """The best path through the lattice: exact for up to 9,000 frames, and near the model's own output beyond.

    Args:
        log_probs: Log-probabilities or logits [frames, tokens]; an array or a tensor of any float type.
        lattice: From `build_lattice`.
        frame_duration: Seconds a frame, for the words' times.

    >>> from ctcdiac import Vocabulary, build_lattice
    >>> lattice = build_lattice("te", Vocabulary(["<pad>", "|", "t", "e", "é"]), language="fr")
    >>> viterbi(np.log([[0.1, 0.1, 0.6, 0.1, 0.1], [0.1, 0.1, 0.1, 0.2, 0.5]]), lattice)
    Result(text='té', score=-1.20)
    """
    log_probs = as_matrix(log_probs, lattice, frame_duration)
    if len(log_probs) <= EXACT_FRAMES and (found := best_in_chain(log_probs, lattice)):
        steps, text, score = found
        return Result(text, score, partial(build_words, lattice, steps, frame_duration, len(log_probs)))
    lattice, frames = lattice.separated(), read_frames(log_probs, lattice)
    steps = best_path(frames, lattice)
    return _along(steps, path_score(frames.rows, lattice.arcs, steps), frames, lattice, frame_duration)


def prefix_search(
    log_probs: Any, lattice: Lattice, beam: int = 16, nbest: int = 5, *, frame_duration: float = 0.02
) -> list[Result]:
    """The likeliest distinct texts, best first, each scored by the sum over its alignments and spellings.

    Up to `nbest` are returned; the beam is widened to that if it is narrower. The other arguments are `viterbi`'s.
    """
    check_whole("beam", beam, least=1)
    check_whole("nbest", nbest, least=1)
    frames, beam = read_frames(as_matrix(log_probs, lattice, frame_duration), lattice), int(max(beam, nbest))
    if beam > (widest := min(MAX_BEAM, MAX_LINKS // len(frames.rows))):
        raise InputError(f"for {len(frames.log_probs):,} frames, beam and nbest can be up to {widest:,}, got {beam:,}")
    lattice = lattice.separated()
    results: dict[str, Result] = {}
    for steps, score in likeliest_texts(frames.log_probs, lattice, good_path(frames, lattice), beam):
        result = _along(steps, score, frames, lattice, frame_duration)
        results.setdefault(result.text, result)  # two may differ only in a word that was not heard
        if len(results) == nbest:
            break
    return list(results.values())


def posterior_decode(
    log_probs: Any,
    lattice: Lattice,
    *,
    frame_duration: float = 0.02,
    min_confidence: float = 0.0,
    min_heard: float = 0.0,
    prune: bool = True,
    revise: Callable[[np.ndarray, list[Word]], np.ndarray] | None = None,
) -> Result:
    """Give each letter its likeliest reading, summed over all paths. Confidences are posterior probabilities.

    The score is that of all paths together, and the times are the best path's. In a tolerant lattice, the audio
    first decides which words to skip, and the sums take that as given.

    Args:
        min_confidence: Letters less certain than this get no new marks.
        min_heard: Raise `AlignmentError` if a smaller share of the letters is found in the audio.
        prune: Sum only near the best path. Without it, time and memory grow with frames x letters.
        revise: Given the posteriors [slots, readings] and the words that they spell, returns the posteriors
            to decide by.

    The other arguments are `viterbi`'s.
    """
    check_number("min_confidence", min_confidence, most=1)
    check_number("min_heard", min_heard, most=1)
    frames = read_frames(as_matrix(log_probs, lattice, frame_duration), lattice)
    lattice, path = settle_words(frames, lattice.separated())
    steps = heard_steps(frames, lattice, path)
    said = said_units(lattice, steps)
    if min_heard:
        check_heard(frames, lattice, said, min_heard)
    table, score = posteriors(frames, lattice, path, said, prune)
    words = partial(build_words, lattice, steps, frame_duration, len(frames.log_probs), posteriors=table)
    if revise:
        slots = lattice.inventory.kinds["is_slot"][lattice.ids] > 0
        table[slots] = revise(table[slots], words(table.argmax(axis=1)))
    readings = table.argmax(axis=1)
    if min_confidence:
        doubtful = (table.max(axis=1) < min_confidence) | ~said
        readings[doubtful] = lattice.typed[doubtful]
    return Result(lattice.write(readings), score + lattice.weight_offset, partial(words, readings))


def _along(steps: np.ndarray, score: float, frames: Frames, lattice: Lattice, frame_duration: float) -> Result:
    steps = heard_steps(frames, lattice, steps)
    words = partial(build_words, lattice, steps, frame_duration, len(frames.log_probs))
    return Result(lattice.write(lattice.readings(steps)), score + lattice.weight_offset, words)
