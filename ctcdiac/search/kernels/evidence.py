"""Which words on a tolerant path were really said.

A path can press a wrong word onto any speech for less than it costs to skip it, and cheaper skips would lose words
that were merely misheard. So the words are judged afterwards, by their letters alone. The *evidence* for a word is a
log-likelihood ratio, against the model's free output there:

    evidence[w] = LETTER_EVIDENCE * its letters - the regret of each letter that the two disagree on

The heard words are those that together have the most evidence, less a charge for each stretch that they leave out:

    best[w] = evidence[w] + the most, over earlier words v, of best[v] - PLACE_COST * log(places between v and w)

The places are (1 + the text's letters between) * (1 + the speech's). So a word in a long recording, or in a long text,
must be good enough to stand out among all the places that it was tried in, and one between its neighbours need not.
"""

import math

import numpy as np

from ...lattice.graph import SPELLED, UNSETTLED, Units
from ...runtime.jit import copy_record, inline, kernel, record, signed
from .frames import Frames
from .paths import STEP

# In nats. Chosen with benchmarks/mismatch.py.
LETTER_EVIDENCE = 1.5
MOST_REGRET = 7.0  # for one letter
PLACE_COST = 1.5
_LOOK_BACK = 8  # words; of those before, only the one with the most evidence so far is tried

# A run of spelled units on the path. Each span runs from its first item to before its end.
CLAIM = record(
    first_step="i8",
    end_step="i8",
    first_unit="i8",
    end_unit="i8",
    start="i8",  # frames
    end="i8",
    text_before="i8",  # letters of the text before it, and up to its end
    text_after="i8",
    speech_before="i8",  # and of the free output
    speech_after="i8",
    best="f8",  # its evidence, and then that of the best choice which ends with it
    previous="i8",  # in that choice
    is_heard="i8",  # as the two ends count
)


@kernel
def judge(
    frames: Frames, arcs: np.ndarray, path: np.ndarray, units: Units, letters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The path's steps without those of unheard words, and the heard words' claims."""
    steps, claims = np.empty(len(path), STEP), np.empty(len(units[0]) // 2 + 3, CLAIM)
    claims = claims[: _find_claims(frames, arcs, path, units, letters, claims)]
    _choose_claims(claims)
    step_count = claim_count = step = 0
    for claim in claims:
        for index in range(step, claim.end_step if claim.is_heard else claim.first_step):
            copy_record(steps[step_count], path[index])
            step_count += 1
        step = claim.end_step
        copy_record(claims[claim_count], claim)
        claim_count += claim.is_heard
    return steps[:step_count], claims[:claim_count]


@inline
def _find_claims(
    frames: Frames, arcs: np.ndarray, steps: np.ndarray, units: Units, letters: np.ndarray, claims: np.ndarray
) -> int:
    """With an empty one at each end of the text. Returns how many there are."""
    (log_probs, rows, _), (ids, kinds, _, _) = frames, units
    count, start = 1, claims[0]
    start.first_step = start.end_step = start.first_unit = start.end_unit = start.start = start.end = start.best = 0
    start.text_before = start.text_after = start.speech_before = start.speech_after = 0
    first = unit = frame = text = speech = 0
    while first <= len(steps):
        claim, end, is_last = claims[count], first + 1, first == len(steps)
        if is_last:
            claim.first_unit = claim.end_unit = len(ids)
            claim.first_step, claim.end_step, claim.best = first, first, 0.0
            claim.start = claim.end = len(log_probs)
        else:
            arc = arcs[steps[first].arc]
            if arc.reading < UNSETTLED or kinds[ids[arc.unit]].sound != SPELLED:
                first += 1
                continue
            before = after = signed(arc.unit)
            while before > unit and kinds[ids[before - 1]].sound == SPELLED:
                before -= 1
            while after < len(ids) and kinds[ids[after]].sound == SPELLED:
                after += 1
            while end < len(steps) and arcs[steps[end].arc].reading >= UNSETTLED and arcs[steps[end].arc].unit < after:
                end += 1
            claim.first_step, claim.end_step, claim.first_unit, claim.end_unit = first, end, before, after
            claim.start, claim.end = steps[first].start, steps[end - 1].end
            claim.best = _evidence(frames, arcs, steps[first:end], letters)
        for index in range(unit, claim.first_unit):
            text += kinds[ids[index]].sound == SPELLED
        claim.text_before, claim.text_after = text, text + claim.end_unit - claim.first_unit
        claim.speech_before = speech + _count_letters(rows, letters, frame, claim.start)
        claim.speech_after = claim.speech_before + _count_letters(rows, letters, claim.start, claim.end)
        unit, frame, text, speech = claim.end_unit, claim.end, claim.text_after, claim.speech_after
        first, count = end, count + 1
    return count


@inline
def _choose_claims(claims: np.ndarray) -> None:
    leader = 0
    for index in range(1, len(claims)):
        claim, best = claims[index], -np.inf
        for back in range(min(index, _LOOK_BACK) + 1):
            earlier = index - back if back else leader
            other = claims[earlier]
            places = (1 + claim.text_before - other.text_after) * (1 + claim.speech_before - other.speech_after)
            if other.best > best and other.best - PLACE_COST * math.log(places) > best:
                best, claim.previous = other.best - PLACE_COST * math.log(places), earlier
        claim.best, claim.is_heard = claim.best + best, False
        leader = index if claim.best > claims[leader].best else leader
    index, claims[0].is_heard = len(claims) - 1, True
    while index:
        claims[index].is_heard, index = True, claims[index].previous


@inline
def _count_letters(rows: np.ndarray, letters: np.ndarray, start: int, end: int) -> int:
    """Those that the free output begins in these frames. The row before the first is the last, a blank."""
    count = 0
    for frame in range(start, end):
        count += letters[rows[frame].greedy] * (rows[frame].greedy != rows[frame - 1].greedy)
    return count


@inline
def _evidence(frames: Frames, arcs: np.ndarray, word: np.ndarray, letters: np.ndarray) -> float:
    """A letter that is held for long counts once, by its worst frame."""
    log_probs, rows, _ = frames
    length, regrets, worst, frame = 0, 0.0, 0.0, signed(word[0].start)
    has_speech = False  # in noise a model can be unsure of everything, so that no letter is far from winning
    for step in word:
        if step.start == step.end:
            continue
        token = arcs[step.arc].token
        length += letters[token]
        while frame < step.end:
            row, is_token = rows[frame], frame >= step.start
            regret = log_probs[frame, row.greedy] - (log_probs[frame, token] if is_token else row.blank)
            if row.greedy != rows[frame - 1].greedy or (frame == step.start and letters[token]):
                regrets, worst = regrets + worst, 0.0
            worst = max(worst, min(regret, MOST_REGRET) * max(letters[row.greedy], letters[token] * is_token))
            has_speech |= letters[row.greedy] > 0
            frame += 1
    return LETTER_EVIDENCE * length - regrets - worst if has_speech else -np.inf
