"""Where in time each unit can lie, judged by the stretches of letters that the text and the greedy output share.

The longest series of such stretches, in order, gives the *anchors*. Where the text and the speech differ between two
anchors, the best path may push as many letters aside, and for some way around: that number is a letter's *doubt*.
"""

import math

import numpy as np

from ...lattice.graph import UNSETTLED, Graph
from ...runtime.jit import in_place, inline, kernel
from .frames import Frames

_MOST_MATCHES = 64  # for one stretch of the text; in a refrain, those around its own turn
_FADING = 0.5  # how much doubt is lost with each letter of distance
_POWERS = np.full(24, 0x5851F42D4C957F2D).cumprod()  # they wrap around


class Corridor:
    """A unit may be `margin` letters of text and as many of speech off the anchors, and more by its doubt."""

    def __init__(self, frames: Frames, graph: Graph, margin: int, most_doubt: int) -> None:
        self.margin, self.most_doubt = margin, most_doubt
        self._letters = graph.units.field("skeleton")
        heard, self._times = _heard_letters(frames.rows["greedy"], graph.columns.skeletons)
        text = self._letters[self._letters != 0]
        bits_a_letter = math.log2(max(len(set(text[:300].tolist())), 2))
        stretch = min(max(int(2.5 * len(heard).bit_length() / bits_a_letter), 3), len(_POWERS))  # so as to be rare
        self._periods = np.full(len(text) + 1, np.inf)
        self._anchors = _rising_matches(_keys(text, stretch), _keys(heard, stretch), self._periods) + stretch // 2
        self._anchors[-1] = len(text), len(heard)
        self._pushed = np.zeros(len(self._letters) + 1)  # the doubt that paths have shown
        self.lay()

    def lay(self) -> None:
        """Work out `times` [units + 1, 2], each unit's earliest and latest, and `widths` [units + 1] in letters."""
        self._bounds, self.widths = _lay(
            self._letters, self._anchors, self._times, self._periods, self._pushed, self.margin, self.most_doubt
        )
        self.times = self._bounds[0]

    def meets_edge(self, arcs: np.ndarray, steps: np.ndarray) -> bool:
        """Whether the steps come near an edge. The next `lay` is then twice as wide there."""
        return _push(arcs, steps, self._bounds[1], self.widths, self._pushed)


def _heard_letters(greedy: np.ndarray, skeletons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bare letters of the greedy output, and their times, with the recording's end after the last."""
    starts = np.concatenate([[0], (greedy[1:] != greedy[:-1]).nonzero()[0] + 1])
    letters = skeletons.take(greedy[starts], axis=0).ravel()
    places = letters.nonzero()[0]
    return letters[places], np.concatenate([starts[places // skeletons.shape[1]], [len(greedy) - 1]])


def _keys(letters: np.ndarray, stretch: int) -> np.ndarray:
    """A hash of each stretch."""
    if len(letters) < stretch:
        return np.empty(0, np.int64)
    return np.correlate(letters, _POWERS[:stretch]) & 0x7FFFFFFFFFFFFFFF


@kernel
def _rising_matches(text_keys: np.ndarray, keys: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """[anchors, 2]: equal keys of the text and of what was heard, both rising. One more row is left to fill in.

    Where a stretch of the text recurs, `periods` gets the distance to its nearest twin.
    """
    buckets = 4 * len(keys) + 1
    # For each bucket: where its `places` start, how many stretches of the text it has and has seen, and the last.
    table, places = np.empty((buckets + 1, 4), np.int32), np.empty(len(keys), np.int32)
    for bucket in range(buckets + 1):  # quicker to compile than `np.zeros`
        table[bucket, 0] = table[bucket, 1] = table[bucket, 2] = table[bucket, 3] = 0
    for key in keys:
        table[(key >> 31) * buckets >> 32, 0] += 1
    for key in text_keys:
        table[(key >> 31) * buckets >> 32, 1] += 1
    for bucket in range(buckets):
        table[bucket + 1, 0] += table[bucket, 0]
    for place in range(len(keys) - 1, -1, -1):
        bucket = (keys[place] >> 31) * buckets >> 32
        table[bucket, 0] -= 1
        places[table[bucket, 0]] = place

    # Hunt and Szymanski: ends[n] is the earliest place in `keys` at which a series of n matches can end,
    # and last_matches[n] its last row in `matches`: a place in the text, one in `keys`, and the match before.
    ends, last_matches = np.empty(len(text_keys) + 1, np.int32), np.empty(len(text_keys) + 1, np.int32)
    matches = np.empty((len(text_keys) * _MOST_MATCHES + 1, 3), np.int32)
    ends[0] = last_matches[0] = -1
    length = match_count = 0
    for at, key in enumerate(text_keys):
        bucket = (key >> 31) * buckets >> 32
        first, count = table[bucket, 0], table[bucket + 1, 0] - table[bucket, 0]
        turn = count * table[bucket, 2] // table[bucket, 1]
        twin = table[bucket, 3]
        if table[bucket, 2] and text_keys[twin] == key:
            periods[at], periods[twin] = at - twin, min(periods[twin], at - twin)
        table[bucket, 2], table[bucket, 3] = table[bucket, 2] + 1, at
        if count > _MOST_MATCHES and 4 * table[bucket, 1] < count:  # merely common, and so no guide
            continue
        first += max(min(turn - _MOST_MATCHES // 2, count - _MOST_MATCHES), 0)
        for index in range(first + min(count, _MOST_MATCHES) - 1, first - 1, -1):
            place = places[index]
            if keys[place] == key:
                low, high = (length if ends[length] < place else 0), length + 1
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if ends[middle] < place else (low, middle)
                if high > length or place < ends[high]:
                    matches[match_count, 0], matches[match_count, 1], matches[match_count, 2] = (
                        at,
                        place,
                        last_matches[low],
                    )
                    ends[high], last_matches[high] = place, match_count
                    match_count += 1
                    length = max(length, high)

    anchors = np.empty((length + 1, 2), np.int64)
    match = last_matches[length]
    for anchor in range(length - 1, -1, -1):
        anchors[anchor, 0], anchors[anchor, 1] = matches[match, 0], matches[match, 1]
        match = matches[match, 2]
    return anchors


@kernel
def _lay(
    letters: np.ndarray,
    anchors: np.ndarray,
    times: np.ndarray,
    periods: np.ndarray,
    pushed: np.ndarray,
    margin: int,
    most_doubt: int,
) -> tuple[np.ndarray, np.ndarray]:
    """[2, units + 1, 2]: the corridor, and its inner part; and the widths.

    Between two anchors, `places` spreads the text's letters evenly over the heard ones, at the times `guesses`.
    """
    count, heard = anchors[-1, 0], len(times) - 1
    places, guesses = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    gaps, doubts = np.empty(count + 1), np.empty(count + 1)  # the size of each mismatch, at its first letter
    left = left_place = 0
    for anchor in range(len(anchors)):
        right, right_place = anchors[anchor, 0], anchors[anchor, 1]
        written, spoken = right - left, right_place - left_place
        for letter in range(left, right):
            share = (letter - left) / written
            places[letter] = left_place + int(share * spoken)
            guesses[letter] = times[places[letter]]
            if 4 * spoken < written:  # the model wrote next to nothing here, so spread the letters over the time
                begin = times[left_place] if left else 0
                guesses[letter] = begin + int(share * (times[right_place] - begin))
            doubts[letter] = abs(written - spoken) + min(written, spoken) / 4
            gaps[letter] = abs(written - spoken) if letter == left else 0
        left, left_place = right, right_place
    places[count], guesses[count], doubts[count], gaps[count] = heard, times[heard], 0.0, 0.0
    letter = 0
    for unit in range(len(letters)):
        doubts[letter] = max(doubts[letter], pushed[unit])
        letter += letters[unit] != 0
    doubt = 0.0
    for letter in range(-count, count + 1):  # from the last letter to the first, and back
        at = abs(letter)
        doubt = doubts[at] = min(max(_carry(doubt, gaps[at] * (letter < 0), periods[at]), doubts[at]), most_doubt)

    bounds, widths = np.empty((2, len(letters) + 1, 2), np.int64), np.empty(len(letters) + 1, np.int64)
    letter = 0
    for unit in range(len(widths)):
        wide = widths[unit] = margin + int(min(margin / 3, 1) * doubts[letter])
        for part in range(2):
            before, after = max(letter - wide, 0), min(letter + wide, count)
            first = places[before] - wide
            bounds[part, unit, 0] = min(guesses[before], times[first]) if before > 0 and first > 0 else 0
            bounds[part, unit, 1] = max(guesses[after], times[min(places[after] + wide, heard)])
            wide -= 1 + wide // 4
        letter += unit < len(letters) and letters[unit] != 0
    return bounds, widths


@inline
def _carry(doubt: float, gap: float, period: float) -> float:
    """In a refrain, a line too many or too few may belong at any turn. So there doubt adds up, and does not fade."""
    if 2 * doubt < period:
        return doubt - _FADING
    return doubt + gap if 2 * gap >= period else doubt


@in_place
def _push(arcs: np.ndarray, steps: np.ndarray, inner: np.ndarray, widths: np.ndarray, pushed: np.ndarray) -> bool:
    is_near = False
    for step in steps:
        unit, is_spelled = arcs[step.arc].unit, arcs[step.arc].reading >= UNSETTLED and step.start < step.end
        if is_spelled and (step.end < inner[unit, 0] or step.start > inner[unit, 1]):
            pushed[unit], is_near = 3 * widths[unit], True
    return is_near
