"""Where to cut a recording into clips, and why the rest is left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from ..audio.word_times import Levels, cover_sound
from ..orthography import Orthography
from ..result import Letter, Word
from .records import UNREAD_RUN, Record, is_unanswered, is_wordy, later_results
from .revision import spoken_form

# In seconds.
LEAST_MARGIN, MOST_MARGIN = 0.1, 0.25  # of quiet that a clip keeps at each end, if there is that much
USUAL_PAUSE = 0.7
LONGEST_LETTER = 0.45  # a last letter that lasts longer may have taken the sound of a word that was missed
LONGEST_NOISE = 0.3  # between two words of a clip
NEARBY = 1.5
# In decibels below the nearby speech.
QUIET, CLEAR = 10.0, 18.0
# What a cut costs, as the seconds of speech that are better lost. One at the end of a sentence is welcome.
AFTER_SENTENCE, AFTER_PHRASE, AFTER_WORD, IN_FLOW = -0.1, 0.05, 0.15, 1.0

_ENDINGS = [
    (re.compile(r"[.!?؟۔…۝׃]\W*$"), AFTER_SENTENCE),
    (re.compile(r"[,;:،؛)\]–—]\W*$"), AFTER_PHRASE),
    (re.compile(""), AFTER_WORD),
]


class Stretch(NamedTuple):
    """A clip or, with a `reason`, what is left out: "unread", "extra", "doubtful" or "uncut"."""

    start: float
    end: float
    text: str
    reason: str = ""


@dataclass(slots=True)
class _Said:
    """A word that was said, with the gap after it."""

    word: Word
    fault: str = ""
    typed: str = ""  # with any punctuation that stands apart after it
    is_barrier: bool = False  # whether no clip may run on to the next word
    is_untimed: bool = False  # its sound may lie in either neighbour's time, so no cut falls beside it


def plan(
    record: Record, sound: Levels, orthography: Orthography, shortest: float, longest: float, min_confidence: float
) -> list[Stretch]:
    """A row's clips, and all else that its text or its speech has, in order of time."""
    extra = later_results(record).get("extra")
    words, others = [list(map(_said, parts)) for parts in (_whole(record["words"]), extra or [])]
    cover_sound([x.word for x in words], [x.word for x in others], sound)  # an older job's times are its tokens'
    said, unread = _judge(words, others, orthography, min_confidence)
    for this, following in zip_longest(said, said[1:]):
        if extra is None and _is_held(this.word):  # nor does such a job list the speech that its text lacks
            this.fault = "doubtful"
        if following and not this.is_untimed and _has_noise(sound, this.word.end, following.word.start):
            this.is_barrier = True
    clips = _choose(said, sound, shortest, longest)
    stretches, done = [], 0
    for first, end, start_time, end_time in [*clips, (len(said), len(said), 0, 0)]:
        for fault, group in groupby(said[done:first], lambda item: item.fault or "uncut"):
            lost = [item.word for item in group]
            stretches.append(Stretch(lost[0].start, lost[-1].end, " ".join(word.text for word in lost), fault))
        if first < end:
            stretches.append(Stretch(start_time, end_time, " ".join(item.word.spoken for item in said[first:end])))
        done = end
    return sorted(stretches + unread)


def _whole(words: list[Record]) -> Iterator[Record]:
    """A reviewer's new words were not aligned, so nobody knows where to cut between them."""
    for rewording, group in groupby(words, lambda word: word.get("rewording")):
        if rewording is None:
            yield from group
            continue
        new = list(group)
        texts = {"text": " ".join(word["text"] for word in new), "spoken": " ".join(map(spoken_form, new))}
        yield new[0] | texts | {"end": new[-1]["end"]}


def _said(part: Record) -> _Said:
    is_unsure = is_unanswered(part) or part.get("is_timed") is False  # whether it was said, or where
    spoken = part["text"] if "heard" not in part or (is_unsure and "said" in part) else spoken_form(part)
    last = [Letter("", 0, x["start"], x["end"], 0, {}) for x in part.get("letters", [])[-1:]]
    # `cover_sound` moves the first letter's start, and the last one's is needed as it was.
    letters = [Letter("", 0, 0, 0, 0, {}), *last] if last else []
    is_heard = is_wordy(spoken)
    word = Word(part["text"], 0, part["start"], part["end"], part["confidence"], is_heard, letters, spoken)
    fault = "extra" if "heard" not in part else "doubtful" * is_unsure
    return _Said(word, fault, word.text, is_untimed=is_unsure or bool(part.get("said")))


def _judge(
    words: list[_Said], extra: list[_Said], orthography: Orthography, min_confidence: float
) -> tuple[list[_Said], list[Stretch]]:
    """What was said, in order of time, and the runs of text that were not."""
    typed: list[_Said] = []
    for item in words:
        word = item.word
        if is_wordy(word.text + word.spoken):
            typed.append(item)
        elif typed:
            typed[-1].typed += word.text
            if typed[-1].word.heard and not word.text.strip(".,;:!?،؛؟…"):  # many type a space before these
                typed[-1].word.spoken += word.text
    runs = [list(run) for _, run in groupby(typed, lambda item: item.word.heard)]
    said, unread = list(extra), []
    for index, run in enumerate(runs):
        if not run[0].word.heard:
            time = run[0].word.start
            unread.append(Stretch(time, time, " ".join(item.word.text for item in run), "unread"))
            continue
        is_chance = len(run) < UNREAD_RUN and 0 < index < len(runs) - 1  # common words fit any speech
        for item in run:
            if is_chance or item.word.confidence < min_confidence or not _is_spelled(item.word.spoken, orthography):
                item.fault = "doubtful"
        if index + 1 < len(runs):
            run[-1].is_barrier = True
            if len(runs[index + 1]) < UNREAD_RUN and _is_held(run[-1].word):  # so few may have been said, and missed
                run[-1].fault = "doubtful"
        for item in _strays(runs, index):
            item.fault = "doubtful"
        said += run
    return sorted(said, key=lambda item: (item.word.start, item.word.end)), unread


def _strays(runs: list[list[_Said]], index: int) -> Iterator[_Said]:
    """The few words at an end of a heard run that, by their punctuation, belong to the unread passage beside it."""
    run = runs[index]
    stops = [at for at, item in enumerate(run, 1) if _cost_after(item) < AFTER_WORD]
    if stops and index and len(before := runs[index - 1]) >= UNREAD_RUN and _cost_after(before[-1]) == AFTER_WORD:
        yield from run[: stops[0]] if stops[0] < UNREAD_RUN else []
    if stops and index + 1 < len(runs) and len(runs[index + 1]) >= UNREAD_RUN:
        yield from run[stops[-1] :] if len(run) - stops[-1] < UNREAD_RUN else []


def _cost_after(item: _Said) -> float:
    return next(cost for mark, cost in _ENDINGS if mark.search(item.typed))


def _is_spelled(spoken: str, orthography: Orthography) -> bool:
    """Digits, or another script, were not listened for, and do not spell what was said."""
    return all(unit.letter or not unit.text[0].isalnum() for unit in orthography.split(spoken))


def _is_held(word: Word) -> bool:
    return bool(word.letters) and word.end - word.letters[-1].start > LONGEST_LETTER


def _has_noise(sound: Levels, start: float, end: float) -> bool:
    if end - start <= LONGEST_NOISE:
        return False
    is_loud = sound.decibels[sound.at(start) : sound.at(end)] > _loudness(sound, start - NEARBY, start) - QUIET
    return int(is_loud.sum()) * sound.step > LONGEST_NOISE


def _choose(said: list[_Said], sound: Levels, shortest: float, longest: float) -> list[tuple[int, int, float, float]]:
    """The clips that keep the most speech for the cheapest cuts, as ranges of `said` with their times.

    best[j] = max(best[j - 1], best[i] + worth[i:j] - the cost of starting at i and of ending at j), for each i.
    """
    best = [0.0]
    last: list[tuple[int, int, float, float] | None] = [None]  # the clip that ends at j, in the best choice for j
    opened: list[tuple[int, float, float]] = []  # where a clip may have begun: word, time, and score less `worth`
    worth = 0.0
    for index, (before, end, start) in enumerate(_cuts(said, sound)):
        if before:
            worth += before.word.end - before.word.start
            opened = [] if before.fault else [x for x in opened if before.word.end - x[1] <= longest]
            best.append(best[-1])
            last.append(None)
            for first, time, score in opened:
                if end and shortest <= round(end[0] - time, 3) <= longest and score + worth - end[1] > best[-1]:
                    best[-1], last[-1] = score + worth - end[1], (first, index, time, end[0])
            if before.is_barrier:
                opened = []
            if index < len(said):
                worth -= max(said[index].word.start - before.word.end - USUAL_PAUSE, 0) / 2
        if start:
            opened.append((index, start[0], best[-1] - worth - start[1]))
    clips, index = [], len(said)
    while index:
        clips += [clip] if (clip := last[index]) else []
        index = clip[0] if clip else index - 1
    return clips[::-1]


Cut = tuple[float, float] | None  # its time and its cost, if it can be made


def _cuts(said: list[_Said], sound: Levels) -> Iterator[tuple[_Said | None, Cut, Cut]]:
    """For each gap: the word before it, where that word's clip would end, and where the next one's would start."""
    length = len(sound.decibels) * sound.step
    for before, after in pairwise([None, *said, None]):
        first, last = before.word.end if before else 0.0, after.word.start if after else length
        gap, cost = max(last - first, 0), AFTER_SENTENCE
        least, most = min(LEAST_MARGIN, gap / 2), min(MOST_MARGIN, gap)
        is_prefix = before and after and gap < LEAST_MARGIN and sum(map(str.isalnum, before.word.spoken)) == 1
        if is_prefix or any(item and item.is_untimed for item in (before, after)):  # a prefix may be typed apart
            yield before, None, None
            continue
        if before and after:
            cost = _cost_after(before) + IN_FLOW * max(1 - gap / LEAST_MARGIN, 0)
        end = _cut(sound, first, 1, least, most, cost) if before else None
        start = _cut(sound, last, -1, least, most, cost) if after else None
        if gap < MOST_MARGIN:  # a recording may have been trimmed to its speech
            start = start if start or before else (0.0, AFTER_WORD)
            end = end if end or after else (length, AFTER_WORD)
        yield before, end, start


def _cut(sound: Levels, edge: float, side: int, least: float, most: float, cost: float) -> Cut:
    """Just past the quietest moment after a word's `edge` (on `side` 1) or before it (-1), if that is quiet at all."""
    near, far = (sound.at(edge + side * margin) for margin in (least, most))
    steps = np.arange(near, far + side, side).clip(max=len(sound.decibels) - 1)
    step = int(steps[sound.decibels[steps].argmin()])
    depth = _loudness(sound, *sorted([edge, edge - side * NEARBY])) - float(sound.decibels[step])
    if depth < QUIET:
        return None
    time = min(max(step + 0.5 + 1.5 * side, 0), len(sound.decibels)) * sound.step  # a level is of three steps
    return round(time, 3), cost + IN_FLOW * max(CLEAR - depth, 0) / (CLEAR - QUIET)


def _loudness(sound: Levels, start: float, end: float) -> float:
    decibels = sound.decibels[sound.at(start) : sound.at(end)]
    return 10 * np.log10((10 ** (decibels / 10)).mean()) if len(decibels) else -np.inf
