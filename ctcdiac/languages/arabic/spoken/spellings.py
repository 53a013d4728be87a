"""The standard spellings that a typed word may stand for.

Rules propose other letters, and the counts say how likely the result is as a word. Each rule belongs to a *habit*,
such as leaving off hamzas, and costs less in a text that shows the habit elsewhere.
"""

import math
import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from ....orthography.arabic import ARABIC, CLASSES, FATHA, FOREIGN_LETTERS, KASRA, LETTERS
from ....orthography.conventions import standardize
from ...forms import Form
from .counts import EDGE, letter_cost

MOST_SPELLINGS, MOST_COST, MOST_TYPED_COST = 4, 10.0, 8.0
_FAIR_DOUBT = 4.0  # the most that a spelling without a typed sign may cost over the typed one
_BEAM, _BEAM_COST = 6, 14.0
_KEPT_WEIGHT = 5  # most writers have a habit always or never
_LONGEST = 100  # characters; a longer run is no word

DAGGER, SMALL_WAW, SMALL_YEH, SILENT, SEAT = "\u0670\u06e5\u06e6\u06df\u0640"
ALLAH = "\ufdf2"  # some fonts draw this ligature without its alef
QURANIC = re.compile(
    "[\u0656\u0657\u065e\u0670\u0671\u06d6-\u06ed\u08f0-\u08f2]|(?<![\u0621-\u0652])\u0621\u064e?\u0627"
)
# What a word's letters are written as for the rules. A Persian yeh and a hamzat al-wasl keep their own characters.
_KEPT = {"ی": "ی", "ے": "ی", "ﯼ": "ی", "ﯽ": "ی", "ٱ": "ٱ", SEAT: SEAT}
_SMALL = {DAGGER: DAGGER, SMALL_WAW: SMALL_WAW, SMALL_YEH: SMALL_YEH, "\u06e7": SMALL_YEH, SILENT: SILENT}
_INDO_PAK = {"\u0656": SMALL_YEH, "\u0657": SMALL_WAW}  # long vowels there, and tanwins elsewhere
MAKSURA, _LONG_ALEF = "\ufeef", re.compile(f"[ىيی]{DAGGER}$|{DAGGER}[ىيی]$")
_LOOSE_HAMZA = re.compile("[\u0654\u0655]")
_FIRST_HAMZA = re.compile("((?:^| )[^ء-ي]*(?:[وفبلكا][^ء-ي ]*){0,4})[أإ]([\u064e-\u0650])(?=[ء-ي])")
_SMALL_MEEM = re.compile("[\u064e-\u0650]\u0651?[\u06e2\u06ed]")  # it may make a tanwin of the vowel


class Habit(NamedTuple):
    rate: float  # in a text that says nothing of it
    kept: str = "$^"  # what shows a writer who lacks it


HABITS = {
    "no hamza": Habit(0.1, "[أإآ]"),
    "no hamza on a seat": Habit(0.01, "[ؤئ]"),
    "wrong letter": Habit(0.005, "[أإ]"),
    "needless sign": Habit(0.0005, "[أإ]"),
    "heh": Habit(0.05, "ة"),
    "no dots": Habit(0.05, r"ي\b"),
    "dots": Habit(0.05, "ى"),
    "joined": Habit(0.01, r"\b[وف]?[لمي]ا\b"),
    "no daggers": Habit(0.05),
    "rare": Habit(0.05),
    "": Habit(1.0),
}

_END = f"(?={SMALL_YEH}?$)"
# A pattern, what it may stand for, and the habit.
_RULES = [
    ("ا", ["أ", "إ", "آ"], "no hamza"),
    ("(?<=.)و", ["ؤ"], "no hamza on a seat"),
    ("(?<=.)[يىی]", ["ئ"], "no hamza on a seat"),
    ("أ", ["إ", "آ"], "wrong letter"),
    ("إ|آ(?!ل..)", ["ا", "أ"], "wrong letter"),  # a madda on the article asks a question
    ("أ", ["ا"], "needless sign"),
    ("(?<=.)ء", ["ئ", "ؤ", "أ"], "wrong letter"),
    ("ئ$", ["يء", "ي"], "wrong letter"),
    ("[ىي]ء$|ؤ", ["ئ"], "wrong letter"),
    ("ئ(?=و)", ["ؤ"], "wrong letter"),
    ("(?<=.)ا$", ["اء"], "wrong letter"),
    ("ة$", ["ه"], "needless sign"),
    ("(?<=.)ه$", ["ة"], "heh"),
    ("ى", ["ي"], "no dots"),
    (f"(?<=.)ي{_END}", ["ى"], "dots"),
    ("^[وف]?[بلك]?(?:[لمي]ا(?=..)|عبد(?=ا))", [r"\g<0> "], "joined"),
    ("^([وف]?[لمي]ا)اا+(?=..)", [r"\1 "], "joined"),
    ("[يىی]{3,}", ["ي", "يي"], ""),
    ("[يىی]{3,}$", ["ى"], ""),
    ("ة(?=.)", ["ة "], ""),
    (r"(?!تتت[^ت])(.)\1\1+|(ا)ا", [r"\1\2"], ""),  # a verb may begin with three of that letter
    (r"(?!تتت[^ت])(.)\1\1+", [r"\1\1"], "rare"),
    (ALLAH, ["الله", "لله"], ""),
    ("ی", ["ي"], ""),
    (f"ی{_END}", ["ى"], ""),
    ("ٱ", ["ا"], ""),
    (SEAT, ["ئ", "أ", "ؤ", "ء"], ""),
    (DAGGER, ["ا"], ""),
    (MAKSURA, ["ى"], ""),
    (f"(?<=ه){DAGGER}(?=[ذؤك])|(?<=ذ){DAGGER}(?=ل)|(?<=[لم]){DAGGER}(?=[هكئءن{SEAT}])", [""], ""),  # as in هذا
    (SMALL_WAW, ["و", ""], ""),
    (SMALL_YEH, ["ي", ""], ""),
    (SILENT, [""], ""),
]
_QURANIC_RULES = [
    (f"[ءئأ{SEAT}]ا(?=.)|[اءأئ{SEAT}]{DAGGER}", ["آ"], ""),
    ("(?<=.)آ", ["ا"], ""),
    ("ى", ["ي"], ""),
    (f"[وىيی]{DAGGER}(?=.)|{DAGGER}[وىيی](?=.)", ["ا"], ""),
    (f"^([وف]?[يه]){DAGGER}", [r"\1ا "], ""),
    ("(?<=.)ء", ["ئ", "ؤ", "أ"], ""),
    ("^ء", ["أ"], ""),
    (f"(?<!و)[اوىي]{SILENT}", [""], "rare"),
    ("(?<=.)ت$", ["ة"], "rare"),
    ("(?<=[اٱ])ل", ["لل"], "rare"),
    ("(?<=.)و(?=ة)|(?<=.)[ىی](?=.)", ["ا"], "rare"),
    ("(?<=.)ا$", ["ى"], "rare"),
    (f"ؤا{SILENT}?$", ["ء", "أ"], ""),
    ("(?<=.)[يىی]", ["يي"], "rare"),
]
_UNDAGGERED_RULES = [("^([وف]?ي)", [r"\1ا "], "rare"), ("([^اٱآ])(?=[^ا])", [r"\1ا"], "no daggers")]


Rule = tuple[re.Pattern[str], list[str], str]


class Spelling(NamedTuple):
    letters: str
    origins: tuple[int, ...]  # for each of them, the place of the typed letter whose marks it has, or -1
    cost: float  # as a word
    habits: tuple[str, ...]


@lru_cache(maxsize=1 << 15)
def spellings(word: str, is_quranic: bool, lacks_daggers: bool) -> list[tuple[Form, tuple[str, ...]]]:
    """The forms of a run of letters, each with the habits that it needs. The last is the nearest to what was typed."""
    units, letters, slots = ARABIC.slots(word), "", []  # `slots` has the slot that each letter came from, or -1
    if len(word) > _LONGEST:
        return [(Form(word, word, tuple(range(len(units)))), ())]
    marks = [CLASSES[unit.reading] for unit in units]
    count = 0
    for unit in ARABIC.split(word):
        first, small = unit.text[0], "".join(_SMALL.get(c, "") for c in unit.text)
        if unit.letter:
            is_long = unit.letter in "هويى" or count < len(units) - 2
            long = "".join(_INDO_PAK.get(c, "") for c in unit.text) * is_long
            if long or _SMALL_MEEM.search(unit.text):
                marks[count] = ""
            is_loose = unit.letter in "ويى" and _LOOSE_HAMZA.search(unit.text)
            letters += _KEPT.get(SEAT if is_loose else first, unit.letter) + small + long
            slots += [count] + [-1] * len(small + long)
            count += 1
        else:  # a ligature, or a small letter
            held = first if first == ALLAH else "".join(c for c in normalize("NFKC", first) if c in LETTERS) + small
            letters, slots = letters + held, slots + [-1] * len(held)
    if _LONG_ALEF.search(letters):  # for certain, so that no rule may take it for a yeh
        letters = _LONG_ALEF.sub(lambda found: re.sub("[ىيی]", MAKSURA, found[0]).replace(DAGGER, SILENT), letters)
    rules = _rules(is_quranic, lacks_daggers and not any(marks))

    def form(spelling: Spelling) -> Form:
        typed, text, sources = word, "", [-1] * len(units)
        for at, (letter, origin) in enumerate(zip(spelling.letters, spelling.origins, strict=True)):
            slot = slots[origin] if origin >= 0 else -1
            if slot < 0:
                text += letter
            elif letter == "آ" and units[slot].letter in "ءئ":  # the typed hamza takes the vowel that a madda holds
                text += letter
                typed = _with_fatha(typed, slot)
            else:
                foreign = normalize("NFKC", units[slot].text[0])
                text += (foreign if foreign in FOREIGN_LETTERS else letter) + marks[slot] * (letter != "آ")
                sources[slot] = at - spelling.letters.count(EDGE, 0, at)
        return Form(typed, standardize(text) if is_quranic and any(marks) else text, tuple(sources), spelling.cost)

    found = _search(letters, rules)
    plain = [spelling for spelling in found if not (spelling.habits or is_quranic)]
    nearest = (plain or _search(letters, [rule for rule in _rules(False, False) if not rule[2]]))[0]
    others = [spelling for spelling in found if spelling.letters != nearest.letters]
    return [(form(spelling), spelling.habits) for spelling in (*others, nearest)]


def habit_costs(text: str, words: list[list[tuple[Form, tuple[str, ...]]]]) -> dict[str, float]:
    """What each habit costs in a bare `text`, to judge by its words' likeliest `spellings`."""
    shown = Counter(
        habit for word in words for habit in min(word, key=lambda found: found[0].cost + _usual_cost(found[1]))[1]
    )
    costs = {}
    for name, (rate, kept) in HABITS.items():
        count = shown[name] * (name != "rare")
        costs[name] = -math.log((count + rate) / (count + _KEPT_WEIGHT * len(re.findall(kept, text)) + 1))
    return costs


def priced(found: list[tuple[Form, tuple[str, ...]]], costs: dict[str, float]) -> list[Form]:
    """The likeliest of a word's `spellings`. The typed one stays within reach, since it may be a name."""
    if len(found) == 1:
        return [found[0][0]._replace(cost=0.0)]
    totals = [form.cost + sum(map(costs.__getitem__, habits)) for form, habits in found]
    least = min(totals)
    totals[-1] = min(totals[-1], least + MOST_TYPED_COST)
    order = sorted(range(len(found)), key=totals.__getitem__)
    # Models drop signs more often than writers add them, so the counts must also favour removing one.
    order = [at for at in order if "needless sign" not in found[at][1] or totals[at] < totals[-1] + _FAIR_DOUBT]
    kept = [at for rank, at in enumerate(order) if rank < MOST_SPELLINGS or at == len(found) - 1]
    return [found[at][0]._replace(cost=totals[at] - least) for at in kept if totals[at] - least <= MOST_COST]


def seat_hamzas(marked: str) -> str:
    """A hamza that begins a word is written under its alef if it has a kasra, and over it if not."""
    return _FIRST_HAMZA.sub(lambda found: found[1] + ("إ" if found[2] == KASRA else "أ") + found[2], marked)


def _search(letters: str, rules: list[Rule]) -> list[Spelling]:
    """A beam search from the word's start. `steps` has what may replace the letters from each place on."""
    steps = [[(at + 1, letter, "")] * (letter in LETTERS) for at, letter in enumerate(letters)]
    for pattern, replacements, habit in rules:
        for found in pattern.finditer(letters):
            steps[found.start()] += [(found.end(), found.expand(each), habit) for each in replacements]
    beams: defaultdict[int, list[Spelling]] = defaultdict(list, {0: [Spelling("", (), 0.0, ())]})
    for at in range(len(letters)):
        for before in _best(beams.pop(at, [])):
            for end, replacement, habit in steps[at]:
                text, cost = before.letters, before.cost
                for letter in replacement + EDGE * (end == len(letters)):
                    cost += letter_cost(EDGE + text.rpartition(EDGE)[2], letter)
                    text += letter
                origins = before.origins + _origins(letters, at, end, replacement)
                beams[end].append(
                    Spelling(before.letters + replacement, origins, cost, before.habits + (habit,) * bool(habit))
                )
    return _best(beams[len(letters)])


def _origins(letters: str, start: int, end: int, replacement: str) -> tuple[int, ...]:
    """Letters pair up from the start. Of a stretched letter, and of a doubled one, the last has the marks."""
    typed, count = [*range(start, end)], len(replacement)
    if len({*letters[start:end], *replacement}) == 1:
        return tuple(([-1] * count + typed)[-count:]) if count else ()
    return tuple(at if letter != EDGE else -1 for at, letter in zip(typed + [-1] * count, replacement, strict=False))


def _best(found: list[Spelling]) -> list[Spelling]:
    """Habits count for less here than in a careful text, since this one may have them."""
    if len(found) < 2:
        return found
    ranked = sorted((spelling.cost + _usual_cost(spelling.habits) / 2, spelling) for spelling in found)
    distinct = {spelling.letters: spelling for cost, spelling in reversed(ranked) if cost <= ranked[0][0] + _BEAM_COST}
    return [spelling for _, spelling in ranked if distinct.get(spelling.letters) is spelling][:_BEAM]


@lru_cache(maxsize=1 << 10)
def _usual_cost(habits: tuple[str, ...]) -> float:
    return -sum(math.log(HABITS[habit].rate) for habit in habits)


@lru_cache
def _rules(is_quranic: bool, lacks_daggers: bool) -> list[Rule]:
    rules = _RULES + _QURANIC_RULES * is_quranic + _UNDAGGERED_RULES * (is_quranic and lacks_daggers)
    return [(re.compile(pattern), replacements, habit) for pattern, replacements, habit in rules]


def _with_fatha(word: str, slot: int) -> str:
    units = ARABIC.split(word)
    at = [at for at, unit in enumerate(units) if unit.letter][slot]
    return "".join(
        unit.written[CLASSES.index(FATHA)] or unit.text if n == at else unit.text for n, unit in enumerate(units)
    )
