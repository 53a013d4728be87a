"""Which words on a tolerant path were really said.

A path can press a wrong word onto any speech for less than it costs to skip it, and cheaper skips would let
the prior talk the search out of words that were said. So each word is judged afterwards, by its letters alone.
"""

import numpy as np

from ..jit import copy_record, inline, kernel
from ..lattice import Lattice
from ..lattice.arcs import UNSETTLED
from ..lattice.spelling import SPELLED
from .frames import Frames

# Chosen with benchmarks/mismatch.py.
_WHOLE_ERROR = 7.0  # a letter that loses to another token by this many nats is wholly wrong
_ERRORS_PER_WORD, _ERRORS_PER_LETTER = 0.6, 0.2  # what a word that was said may have


def heard_steps(frames: Frames, lattice: Lattice, steps: np.ndarray) -> np.ndarray:
    """`steps` without the words that the audio does not bear out. A strict lattice keeps them all."""
    if not lattice.tolerant:
        return steps
    steps, speller = steps.copy(), lattice.speller
    spelled = lattice.inventory.kinds["sound"].take(lattice.ids) == SPELLED
    return steps[: _keep_heard(frames.log_probs, frames.rows, lattice.arcs, steps, spelled, speller.token_letters)]


@kernel
def _keep_heard(
    log_probs: np.ndarray,
    rows: np.ndarray,
    arcs: np.ndarray,
    steps: np.ndarray,
    spelled: np.ndarray,
    letters: np.ndarray,
) -> int:
    """Move the steps to keep to the front, and count them."""
    kept = first = 0
    while first < len(steps):
        arc, end, heard = arcs[steps[first].arc], first + 1, True
        if arc.reading >= UNSETTLED and spelled[arc.unit]:
            after = np.int64(arc.unit)
            while after < len(spelled) and spelled[after]:
                after += 1
            while end < len(steps) and arcs[steps[end].arc].reading >= UNSETTLED and arcs[steps[end].arc].unit < after:
                end += 1
            heard = _is_heard(log_probs, rows, arcs, steps[first:end], letters)
        for index in range(first, end if heard else first):
            copy_record(steps[kept], steps[index])
            kept += 1
        first = end
    return kept


@inline
def _is_heard(log_probs: np.ndarray, rows: np.ndarray, arcs: np.ndarray, word: np.ndarray, letters: np.ndarray) -> bool:
    """Count the letters that the path and the model's free output disagree on. One held for long counts once."""
    length, errors, worst, frame = 0, 0.0, 0.0, np.int64(word[0].start)
    for step in word:
        if step.start == step.end:
            continue
        token = arcs[step.arc].token
        length += letters[token]
        while frame < step.end:
            row, is_token = rows[frame], frame >= step.start
            regret = log_probs[frame, row.greedy] - (log_probs[frame, token] if is_token else row.blank)
            error = min(regret / _WHOLE_ERROR, 1.0) * max(letters[row.greedy], letters[token] * is_token)
            if row.greedy != rows[frame - 1].greedy or (frame == step.start and letters[token]):
                errors, worst = errors + worst, 0.0
            worst = max(worst, error)
            frame += 1
    return errors + worst <= _ERRORS_PER_WORD + _ERRORS_PER_LETTER * length
