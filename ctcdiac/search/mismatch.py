"""Texts that differ from their speech: which words to skip, which were heard, and when to refuse."""

from functools import partial

import numpy as np

from ..errors import AlignmentError
from ..lattice.graph import SPACE, SPELLED, Graph, is_weighed_by_prior
from ..lattice.text import as_text
from ..result import Result
from ..runtime.jit import copy_record, in_place
from .extra import count_letters, match_and_extra
from .kernels.evidence import CLAIM, choose_claims, find_claims
from .kernels.frames import Frames
from .kernels.paths import path_text
from .pruning import check_fit, good_path
from .words import build_tokens, build_words, readings_along

# In letters. A few common words can be found in any text, and a short clip with a whole book is likely a mistake.
_LEAST_PASSAGE, _LEAST_CHAPTER = 12, 100
_LONG_RUN = 3  # words


def settle_words(frames: Frames, graph: Graph) -> np.ndarray:
    """A good path, whose skips and fillers the sums take as given. The `frames` lose its unused fillers.

    The audio alone chooses the skips, or a prior that disagrees with a word's marks could have it skipped.
    """
    if graph.tolerant and len(graph.weights):
        arcs = np.empty_like(graph.arcs)
        _unweigh(graph.arcs, arcs)
        graph = graph._replace(arcs=arcs, weights=graph.weights[:0])
    steps = good_path(frames, graph)
    settle_fillers(frames, graph, steps)
    return steps


def settle_fillers(frames: Frames, graph: Graph, steps: np.ndarray) -> None:
    """Leave the filler possible only in the frames where these steps take it.

    It is so cheap that in a sum it would take a share of the marks beside it, and in a beam the places of texts.
    """
    if graph.has_filler:
        filler, prices = frames.log_probs[:, -1], frames.log_probs[:, -1].copy()
        filler[:] = -np.inf
        for _, start, end, _ in steps.compress(graph.arcs["token"][steps["arc"]] == len(graph.spellings)).tolist():
            filler[start:end] = prices[start:end]


def judge_words(frames: Frames, graph: Graph, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """`steps` without the words that the audio does not bear out, and the others' claims. A strict graph has none."""
    if not graph.tolerant:
        return steps, None
    spelled = graph.units.field("sound") == SPELLED
    claims = np.zeros(np.count_nonzero(~spelled) + 3, CLAIM)
    claims = claims[: find_claims(frames[:], graph.arcs, steps, spelled, graph.columns.letters, claims)]
    is_heard, is_kept = np.zeros(len(claims), bool), np.ones(len(steps), bool)
    choose_claims(claims, is_heard, is_kept)
    return steps.compress(is_kept), claims.compress(is_heard)


def result_along(frames: Frames, graph: Graph, steps: np.ndarray, score: float, frame_duration: float) -> Result:
    steps, heard = judge_words(frames, graph, steps)
    text = as_text(path_text(steps, graph.arcs, graph.stems, graph.units[:], graph.weights))
    words = partial(build_words, graph, steps, frame_duration, len(frames.log_probs), text=text)
    tokens = partial(build_tokens, graph, steps, frame_duration)
    if heard is None:
        return Result(text, score + graph.weight_offset, words, None, tokens)
    match = partial(match_and_extra, graph, frames.rows, heard, readings_along(graph, steps), frame_duration)
    return Result(text, score + graph.weight_offset, words, match, tokens)


def check_heard(frames: Frames, graph: Graph, heard: np.ndarray, least: float) -> None:
    """Raise unless the `heard` words are this share of the text or, as when a chapter is read, of the speech.

    A few words must be this share of both, or the whole text.
    """
    (found, written), (accounted, spoken) = count_letters(heard, "text"), count_letters(heard, "speech")
    is_long, fills_speech = found >= _LEAST_PASSAGE, accounted >= least * spoken
    if found == written or not graph.units.field("is_slot").any():
        return
    if found >= least * written and (is_long or fills_speech):
        return
    is_part = is_long and fills_speech
    if not (is_part and found >= _LEAST_CHAPTER):
        check_fit(graph, len(frames.log_probs))
    if is_part:
        return
    if (frames.rows["greedy"] == graph.columns.blank).all():
        raise AlignmentError("the text is not in the audio: the model heard no speech, only blanks")
    share = "part" if found >= least * written else "most"
    raise AlignmentError(f"{share} of the text is not in the audio: {found} of its {written} letters were heard")


def in_long_runs(graph: Graph, said: np.ndarray) -> np.ndarray:
    """Which units lie in a run of `_LONG_RUN` or more unheard words. A word with nothing to spell does not count."""
    sounds = graph.units.field("sound")
    words, is_spelled = (sounds == SPACE).cumsum(), sounds == SPELLED
    is_heard = np.bincount(words, said & is_spelled) > 0
    is_unheard, runs = (np.bincount(words, is_spelled) > 0) & ~is_heard, is_heard.cumsum()
    return (is_unheard & (np.bincount(runs, is_unheard) >= _LONG_RUN)[runs])[words]


@in_place
def _unweigh(arcs: np.ndarray, out: np.ndarray) -> None:
    for index, arc in enumerate(arcs):
        copy_record(out[index], arc)
        if is_weighed_by_prior(arc):
            out[index].weight = 0.0
