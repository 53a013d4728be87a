"""Which words on a tolerant path were really said.

A path can press a wrong word onto any speech for less than it costs to skip it, and cheaper skips would lose
words that were merely misheard. So each word is judged afterwards, by its letters alone.
"""

import numpy as np

from ..errors import AlignmentError
from ..lattice.graph import SKIP, SPELLED, UNSETTLED, Graph, is_weighed_by_prior
from ..runtime.jit import copy_record, in_place, inline, signed
from .kernels.frames import Frames
from .pruning import check_fit, good_path

# Chosen with benchmarks/mismatch.py.
_WHOLE_ERROR = 7.0  # a letter that loses to another token by this many nats is wholly wrong
_ERRORS_PER_WORD, _ERRORS_PER_LETTER = 0.6, 0.2  # what a word that was said may have


def settle_words(frames: Frames, graph: Graph) -> tuple[Graph, np.ndarray]:
    """A good path, and the graph without the skips that it does not take.

    The audio alone chooses the skips, or a prior that disagrees with a word's marks could have it skipped.
    """
    if not graph.tolerant:
        return graph, good_path(frames, graph)
    arcs = np.empty_like(graph.arcs)
    _unweigh(graph.arcs, arcs)
    steps = good_path(frames, graph._replace(arcs=arcs, weights=graph.weights[:0]))
    _keep_skips(graph.arcs, steps, np.zeros(len(graph.units.ids) + 1, bool), arcs)
    return graph._replace(arcs=arcs), steps


def heard_steps(frames: Frames, graph: Graph, steps: np.ndarray) -> np.ndarray:
    """`steps` without the words that the audio does not bear out. A strict lattice keeps them all."""
    if not graph.tolerant:
        return steps
    steps, spelled = steps.copy(), graph.units.field("sound") == SPELLED
    return steps[: _keep_heard(frames[:], graph.arcs, steps, spelled, graph.columns.letters)]


def check_heard(frames: Frames, graph: Graph, said: np.ndarray, least: float) -> None:
    """Raise unless the `said` units hold this share of the letters. The wrong audio is not a few missing words."""
    is_letter = (graph.units.field("sound") == SPELLED) & (graph.units.field("is_slot") > 0)
    letters, heard = is_letter.sum(), (is_letter & said).sum()
    if heard >= least * letters:
        return
    check_fit(graph, len(frames.log_probs))
    if (frames.rows["greedy"] == graph.columns.blank).all():
        raise AlignmentError("the text is not in the audio: the model heard no speech, only blanks")
    raise AlignmentError(f"most of the text is not in the audio: {heard} of its {letters} letters were heard")


@in_place
def _unweigh(arcs: np.ndarray, out: np.ndarray) -> None:
    for index, arc in enumerate(arcs):
        copy_record(out[index], arc)
        if is_weighed_by_prior(arc):
            out[index].weight = 0.0


@in_place
def _keep_skips(arcs: np.ndarray, steps: np.ndarray, skipped: np.ndarray, out: np.ndarray) -> None:
    for step in steps:
        skipped[arcs[step.arc].unit] |= arcs[step.arc].reading == SKIP
    for index, arc in enumerate(arcs):
        out[index].weight = -np.inf if arc.reading == SKIP and not skipped[arc.unit] else arc.weight


@in_place
def _keep_heard(frames: Frames, arcs: np.ndarray, steps: np.ndarray, spelled: np.ndarray, letters: np.ndarray) -> int:
    """Move the steps to keep to the front, and count them."""
    kept = first = 0
    while first < len(steps):
        arc, end, heard = arcs[steps[first].arc], first + 1, True
        if arc.reading >= UNSETTLED and spelled[arc.unit]:
            after = signed(arc.unit)
            while after < len(spelled) and spelled[after]:
                after += 1
            while end < len(steps) and arcs[steps[end].arc].reading >= UNSETTLED and arcs[steps[end].arc].unit < after:
                end += 1
            heard = _is_heard(frames, arcs, steps[first:end], letters)
        for index in range(first, end if heard else first):
            copy_record(steps[kept], steps[index])
            kept += 1
        first = end
    return kept


@inline
def _is_heard(frames: Frames, arcs: np.ndarray, word: np.ndarray, letters: np.ndarray) -> bool:
    """Count the letters that the path and the model's free output disagree on. One held for long counts once."""
    log_probs, rows, _ = frames
    length, errors, worst, frame = 0, 0.0, 0.0, signed(word[0].start)
    has_speech = False  # in noise a model can be unsure of everything, so that no letter is far from winning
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
            has_speech |= letters[row.greedy] > 0
            frame += 1
    return has_speech and errors + worst <= _ERRORS_PER_WORD + _ERRORS_PER_LETTER * length
