"""A row's record as the page's script wants it."""

import re
import unicodedata
from bisect import bisect_right
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from ...languages import Language
from ...orthography import Unit
from ..records import Record, is_unread, later_results, locate
from ..revision import is_decomposed, legal_forms, open_words, says_more, spoken_places, untyped_confidence

MARGIN = 0.08  # seconds played before a word
LONGEST_TAIL = 4.0  # and after it: a held syllable may outlast the word's stated end
AROUND_UNHEARD = 0.5  # played of the neighbours, between which there may be no time at all
PHRASE_GAP = 1.0
WORDY = re.compile(r"^(.* LETTER|ARABIC|HEBREW POINT|COMBINING) | ACCENT$| OR .*")  # parts of Unicode's names


class Clips:
    """Describes clips, and collects the legal forms of their letters."""

    def __init__(self, language: Language) -> None:
        self.language, self.orthography = language, language.orthography
        self.forms: dict[str, tuple[str, ...]] = {}  # by bare letter

    def script(self) -> Record:
        """How the clips so far are written: each letter's forms with their names, and the direction."""
        # The script decides, not the first letter: a text may begin with a foreign word.
        is_ltr = unicodedata.bidirectional(next(iter(self.orthography.readings))) == "L"
        return {
            "forms": {bare: {form: _name(form, bare) for form in forms} for bare, forms in self.forms.items()},
            "direction": "ltr" if is_ltr else "rtl",
            "lang": "zh-Latn" if self.language.code == "pinyin" else self.language.code or "",
        }

    def describe(self, record: Record, reference: str | None) -> Record:
        """The clip's `units` join to its text. Each word has the range of its units, and the stretch to play."""
        text, results = record["pred_text"], later_results(record)
        units, decomposed = self.orthography.split(text), is_decomposed(text)
        offsets = [0, *accumulate(len(unit.text) for unit in units)]
        located, phrases = list(locate(text, record["words"])), _phrases(results.get("extra", []))
        letters = {start + at: x for start, _, word in located for at, _, x in locate(word["text"], word["letters"])}
        listed = [self._unit(unit, letters.get(at, {}), decomposed) for unit, at in zip(units, offsets, strict=False)]
        words = []
        for (start, end, word), play in zip(located, _stretches(record, phrases), strict=True):
            first, last = bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)
            words.append({"first": first, "end": last, "play": play})
            if record["seconds"] and is_unread(word):
                words[-1] |= {"unheard": True, "said": word.get("said")}
            if (said := word.get("spoken")) and self._letters(said) != self._letters(word["text"]):
                words[-1]["spoken"] = self._spoken(word["text"], said, decomposed)
            if says_more(word, self.orthography):
                self._add_doubt(word, listed[first:last])
        for number in open_words(record, self.orthography):
            words[number]["isOpen"] = True
        clip = {"units": listed, "words": words, "seconds": record["seconds"], "confidence": record["confidence"]}
        if "match" in results:
            clip["match"] = results["match"]
        if phrases:
            clip["extra"] = phrases
        if reference and self._compare(reference, units, listed):
            clip["reference"] = reference
        return clip

    def _unit(self, unit: Unit, letter: Record, decomposed: bool) -> Record:
        if not unit.letter:
            return {"text": unit.text}
        forms = legal_forms(unit.text, decomposed, self.orthography)
        self.forms[forms[0]] = forms
        described: Record = {"text": unit.text, "bare": forms[0]}
        if letter.get("confidence", 1) < 1:
            described["confidence"] = letter["confidence"]
        return described | ({"readings": letter["readings"]} if letter.get("readings") else {})

    def _spoken(self, text: str, spoken: str, decomposed: bool) -> list[Record]:
        """The units of a spoken form. One that takes the marks of a typed letter `follows` that letter's number."""
        units = [self._unit(unit, {}, decomposed) for unit in self.orthography.split(spoken)]
        for number, index in spoken_places(text, spoken, self.orthography):
            units[index]["follows"] = number
        return units

    def _add_doubt(self, word: Record, units: list[Record]) -> None:
        """The doubt of letters that were said and not typed goes on a digit, or on the start of an abbreviation."""
        digits = [unit for unit in units if "bare" not in unit and unit["text"].isalnum()]
        if digits or self.orthography.strip(word["text"]) == word["text"]:
            (digits or units)[0]["confidence"] = untyped_confidence(word, word["letters"])

    def _letters(self, text: str) -> str:
        return "".join(filter(str.isalnum, self.orthography.strip(text)))

    def _compare(self, reference: str, units: list[Unit], listed: list[Record]) -> bool:
        """Note on each letter the form that the reference has instead, or "" if it has other letters there.

        Returns whether anything differs. A bare letter in the reference says nothing.
        """
        ours, theirs = _words(units), _words(self.orthography.split(reference))
        bare = [["".join(unit.letter for _, unit in word) for word in words] for words in (ours, theirs)]
        differs = False
        for kind, i, i_end, j, _ in SequenceMatcher(None, bare[0], bare[1], autojunk=False).get_opcodes():
            differs |= kind != "equal"
            for k, word in enumerate(ours[i:i_end]):
                for n, (index, unit) in enumerate(word):
                    other = theirs[j + k][n][1] if kind == "equal" else None
                    if not other or not (other.reading == unit.reading or _allows(other, unit.reading)):
                        forms = self.orthography.split(listed[index]["bare"])[0].written
                        listed[index]["reference"], differs = (other and forms[other.reading]) or "", True
        return differs


def _allows(unit: Unit, reading: int) -> bool:
    return reading < len(unit.written) and unit.written[reading] is not None


def _words(units: list[Unit]) -> list[list[tuple[int, Unit]]]:
    """The letters of each word, with their places."""
    spaces = [-1, *(index for index, unit in enumerate(units) if unit.text.isspace()), len(units)]
    words = ([(i, units[i]) for i in range(a + 1, b) if units[i].letter] for a, b in pairwise(spaces))
    return list(filter(None, words))


def _stretches(record: Record, phrases: list[Record]) -> list[list[float]]:
    """What to play for each word: up to the next sound or, if it was not heard, the gap where it would be."""
    onsets = sorted([w["start"] for w in record["words"] if w["heard"]] + [phrase["start"] for phrase in phrases])
    onsets.append(record["seconds"])
    following, after = [], record["seconds"]
    for word in reversed(record["words"]):
        following.append(after)
        after = word["start"] if word["heard"] and word["end"] > word["start"] else after
    stretches, before = [], 0.0
    for word, after in zip(record["words"], reversed(following), strict=True):
        if word["heard"] and word["end"] > word["start"]:
            onset = onsets[bisect_right(onsets, word["start"], hi=len(onsets) - 1)]
            start, end = word["start"] - MARGIN, max(word["end"] + MARGIN, min(onset, word["end"] + LONGEST_TAIL))
            before = word["end"]
        else:
            start, end = before - AROUND_UNHEARD, after + AROUND_UNHEARD
        stretches.append([round(max(start, 0), 2), round(min(end, record["seconds"]), 2)])
    return stretches


def _phrases(extra: list[Record]) -> list[Record]:
    """Speech that the text lacks, with the words between two pauses joined."""
    phrases: list[Record] = []
    for word in extra:
        if phrases and word["start"] - phrases[-1]["end"] < PHRASE_GAP:
            phrases[-1] |= {"text": f"{phrases[-1]['text']} {word['text']}", "end": word["end"]}
        else:
            phrases.append(dict(word))
    return phrases


def _name(form: str, bare: str) -> str:
    """What Unicode calls a form's marks, as in "fatha + shadda"."""
    marks = [c for c in unicodedata.normalize("NFD", form) if c not in unicodedata.normalize("NFD", bare)]
    names = (WORDY.sub("", unicodedata.name(mark, "mark")) for mark in marks)
    return " + ".join(names).lower() or "no mark"
