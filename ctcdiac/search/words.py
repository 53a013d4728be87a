"""From a path to words and letters, with their times and confidences."""

import math
from itertools import groupby

import numpy as np

from ..lattice.graph import EMPTY, SPACE, SPELLED, UNSETTLED, Graph, count_parts, part_of
from ..result import Letter, Word
from ..runtime.jit import in_place, inline, record
from .kernels.paths import read_path

_SPAN = record(start="f8", end="f8", score="f8", frames="f8")  # of a unit's tokens; it has no frames if off the path


def readings_along(graph: Graph, steps: np.ndarray) -> np.ndarray:
    readings = np.empty(len(graph.units.ids), np.int64)
    read_path(steps, graph.arcs, graph.stems, graph.units[:], graph.weights, readings)
    return readings


def build_words(
    graph: Graph,
    steps: np.ndarray,
    frame_duration: float,
    length: int,
    readings: np.ndarray | None = None,
    posteriors: np.ndarray | None = None,
) -> list[Word]:
    """Times come from `steps`, within `length` frames. So do readings and confidences, unless they are given."""
    units = [graph.written[kind] for kind in graph.units.ids.tolist()]
    chosen = (readings_along(graph, steps) if readings is None else readings).tolist()
    sounds = graph.units.field("sound").tolist()
    rows = None if posteriors is None else posteriors.tolist()
    measured = np.zeros(len(units), _SPAN)
    _measure(steps, graph.arcs, graph.stems, measured)
    spans = {index: span for index, span in enumerate(measured.tolist()) if span[3] and sounds[index] == SPELLED}
    onsets, onset = [0.0] * len(units), float(length)  # when the next thing that was heard begins
    for index in reversed(range(len(units))):
        onset = onsets[index] = spans[index][0] if index in spans else onset

    def seconds(frame: float) -> float:
        return round(frame * frame_duration * 1e4) / 1e4

    words, offset, now = [], 0, 0.0
    for is_space, group in groupby(range(len(units)), key=lambda index: sounds[index] == SPACE):
        indices = list(group)
        forms = [units[index].written[chosen[index]] or "" for index in indices]
        if is_space:
            offset += len(forms)
            continue
        spoken = [index for index in indices if index in spans]
        spelled = any(sounds[index] == SPELLED for index in indices)
        heard = bool(spoken) or not spelled
        # What the model cannot spell, such as a number, lies somewhere between its neighbours.
        start = spans[spoken[0]][0] if spoken else now
        end = spans[spoken[-1]][1] if spoken else now if spelled else onsets[indices[-1]]
        letters, word_offset, now = [], offset, start
        for index, form in zip(indices, forms, strict=True):
            begin, now, score, frames = spans.get(index, (now, now, -math.inf, 1))
            if units[index].letter:
                if rows is None:
                    options = {form: math.exp(min(score / frames, 0))}
                else:
                    options = dict(zip(units[index].written, rows[index], strict=False))
                    options.pop(None, None)
                confidence = options[form] if index in spans else 0.0
                letters.append(Letter(form, offset, seconds(begin), seconds(now), confidence, options))
            offset += len(form)
        confidence = math.prod((letter.confidence for letter in letters), start=float(heard))
        text = "".join(forms)
        words.append(Word(text, word_offset, seconds(start), seconds(end), confidence, heard, letters, text * heard))
        now = end
    return words


@in_place
def _measure(steps: np.ndarray, arcs: np.ndarray, stems: np.ndarray, spans: np.ndarray) -> None:
    """A subword's characters share its frames and its score evenly."""
    for step in steps:
        arc, sharers, place = arcs[step.arc], 0, 0
        parts = count_parts(arc, stems)
        for back in range(parts):
            sharers += _is_spelled(part_of(arc, stems, back))
        for back in range(parts - 1, -1, -1):
            part = part_of(arc, stems, back)
            if _is_spelled(part):
                span, share = spans[part.unit], (step.end - step.start) / sharers
                start, end = step.start + place * share, step.start + (place + 1) * share
                span.start, span.end = span.start if span.frames else start, end
                span.score, span.frames = span.score + step.score / sharers, span.frames + end - start
                place += 1


@inline
def _is_spelled(part: np.record) -> bool:
    return part.token != EMPTY and part.reading >= UNSETTLED
