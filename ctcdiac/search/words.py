"""From a path to words and letters, with their times and confidences."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ..lattice import Lattice
from ..lattice.arcs import EMPTY, UNSETTLED
from ..lattice.spelling import SPACE, SPELLED
from ..result import Letter, Word


def build_words(
    lattice: Lattice,
    steps: np.ndarray,
    frame_duration: float,
    length: int,
    readings: np.ndarray | None = None,
    posteriors: np.ndarray | None = None,
) -> list[Word]:
    """Times come from `steps`. So do readings and confidences, unless they are given."""
    units, chosen = lattice.units(), (lattice.readings(steps) if readings is None else readings).tolist()
    sounds = lattice.inventory.kinds["sound"][lattice.ids].tolist()
    rows = None if posteriors is None else posteriors.tolist()
    spans: dict[int, list[float]] = {}  # unit -> start, end, log-probability, frames
    for index, start, end, score in _characters(lattice, steps):
        if sounds[index] == SPELLED:
            span = spans.setdefault(index, [start, end, 0.0, 0.0])
            span[1:] = end, span[2] + score, span[3] + end - start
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
        words.append(Word("".join(forms), word_offset, seconds(start), seconds(end), confidence, heard, letters))
        now = end
    return words


def _characters(lattice: Lattice, steps: np.ndarray) -> Iterator[tuple[int, float, float, float]]:
    """The unit, frames and score of each token on the path. A subword's characters share its frames evenly."""
    arcs, stems = lattice.arcs.take(steps["arc"]), lattice.stems
    columns = (arcs[field].tolist() for field in ("unit", "reading", "stem"))
    for (_, start, end, score), unit, reading, stem in zip(steps.tolist(), *columns, strict=True):
        if start == end:
            continue
        units = [unit] if reading >= UNSETTLED else []
        while stem >= 0:
            _, _, token, unit, _, stem, reading, *_ = stems[stem].item()
            if token != EMPTY and reading >= UNSETTLED:
                units.insert(0, unit)
        for place, unit in enumerate(units):
            share = (end - start) / len(units)
            yield unit, start + place * share, start + (place + 1) * share, score / len(units)
