"""What an orthography is: letters, the readings of each, and how typed text maps onto them."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple
from unicodedata import normalize


class Unit(NamedTuple):
    """One character of a text, with whatever is attached to it.

    A unit with a `letter` is a *slot*. `written[i]` is the unit with that letter's i-th reading, or None
    where the marks already there rule the reading out. Any other unit has one form, its `text`.
    """

    text: str
    letter: str
    written: tuple[str | None, ...]

    @property
    def reading(self) -> int:
        """The index of the reading that the unit has as it was typed."""
        return self.written.index(self.text)


@dataclass(frozen=True, eq=False)
class Orthography:
    """A writing system, as data.

    Attributes:
        name: For messages.
        readings: Each bare letter's forms, the bare one first: `{"e": ("e", "é", "è"), "l": ("l", "ł")}`.
            A letter that takes no marks has one form.
        partial: Marks that leave room for more. A letter typed with any other mark is settled.
        variants: Characters that are read as another letter, and stay as they were typed.
        joiners: Characters that only stretch or join the letter before them.
        displaced: Endings whose mark may be typed on them, but belongs to the letter before.
        token_aliases: What models' private tokens stand for.
        transliteration: The Latin character that some models write for each letter and mark.

    >>> Orthography("Esperanto", {"c": ("c", "ĉ"), "u": ("u", "ŭ")}).strip("ĉu")
    'cu'
    """

    name: str
    readings: Mapping[str, tuple[str, ...]]
    partial: str = ""
    variants: Mapping[str, str] = field(default_factory=dict)
    joiners: str = ""
    displaced: tuple[str, ...] = ()
    token_aliases: Mapping[str, str] = field(default_factory=dict)
    transliteration: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def width(self) -> int:
        """The most readings that any letter has."""
        return max(map(len, self.readings.values()))

    @cached_property
    def marks(self) -> frozenset[str]:
        """The combining characters that readings add to their letters."""
        return frozenset(
            mark for letter in self.readings for marks in self._marks_of(letter) for mark in marks
        )

    def strip(self, text: str) -> str:
        """Remove the marks, and change nothing else."""
        return text.translate(self._bare)

    def slots(self, text: str) -> list[Unit]:
        """The units that are letters. A prior has one row for each."""
        return [unit for unit in self.split(text) if unit.letter]

    def split(self, text: str) -> list[Unit]:
        """Cut `text` into units, whose texts join to `text` again."""
        clusters: list[str] = []
        for character in text:
            if clusters and self.attaches(character) and not clusters[-1].isspace():
                clusters[-1] += character
            else:
                clusters.append(character)
        decomposed = self._composes and not unicodedata.is_normalized("NFC", text)
        units = [self._unit(cluster, decomposed) for cluster in clusters]
        for index in range(1, len(units)):
            if clusters[index] in self.displaced:
                units[index - 1 : index + 1] = self._move_back(units[index - 1], units[index])
        return units

    def attaches(self, character: str) -> bool:
        """Whether `character` belongs to the unit before it."""
        return character in self.joiners or unicodedata.category(character) == "Mn"

    def _marks_of(self, letter: str) -> list[str]:
        """What each reading adds to `letter`; empty for a reading that Unicode does not decompose."""
        own = normalize("NFD", letter)
        return [
            "".join(c for c in normalize("NFD", form)[1:] if c not in own) for form in self.readings[letter]
        ]

    @cached_property
    def _fused(self) -> dict[str, str]:
        """The bare letter of each reading that is a single character."""
        forms = (
            (normalize("NFC", form), letter) for letter, forms in self.readings.items() for form in forms
        )
        return {
            form[0]: letter for form, letter in forms if form[0] != letter and form[0] not in self.readings
        }

    @cached_property
    def _composes(self) -> bool:
        return bool(self._fused)

    @cached_property
    def _bare(self) -> dict[int, str]:
        return str.maketrans(self._fused | dict.fromkeys(self.marks, ""))

    @lru_cache(maxsize=1 << 14)  # noqa: B019 (orthographies live as long as the program)
    def _unit(self, cluster: str, decomposed: bool) -> Unit:
        bare = self.strip(cluster)
        first = normalize("NFC", "".join(c for c in bare if c not in self.joiners))[:1]
        letter = next((c for c in (self.variants.get(first), first, bare[:1]) if c in self.readings), None)
        if letter is None or self.attaches(cluster[0]):
            return Unit(cluster, "", (cluster,))

        forms = self.readings[letter]
        base = cluster[0] if cluster[0] in self._fused else letter
        typed = [c for c in cluster[1:] if c in self.marks]
        # Marks that make no legal reading together count as the first of them.
        spelled = [normalize("NFD", form) for form in forms]
        candidates = (normalize("NFD", base + "".join(typed[:count])) for count in range(len(typed), -1, -1))
        reading = next(spelled.index(form) for form in candidates if form in spelled)

        written: list[str | None] = [None] * len(forms)
        present = self._marks_of(letter)[reading]
        legal = normalize("NFD", base + "".join(typed)) == spelled[reading]
        if legal and (reading == 0 or (present and set(present) <= set(self.partial))):
            for index, marks in enumerate(self._marks_of(letter)):
                if set(present) <= set(marks):
                    written[index] = self._write(cluster, forms[index], set(marks) - set(present), decomposed)
        written[reading] = cluster
        return Unit(cluster, letter, tuple(written))

    def _write(self, cluster: str, form: str, added: Iterable[str], decomposed: bool) -> str:
        """`cluster` with the marks that make it read as `form`."""
        if self._composes:
            others = "".join(c for c in cluster[1:] if c not in self.marks)
            return normalize("NFD" if decomposed else "NFC", form) + others
        for mark in sorted(added, key=unicodedata.combining):
            at = 1
            while at < len(cluster) and 0 < unicodedata.combining(cluster[at]) <= unicodedata.combining(mark):
                at += 1
            cluster = cluster[:at] + mark + cluster[at:]
        return cluster

    def _move_back(self, before: Unit, ending: Unit) -> tuple[Unit, Unit]:
        """Read the ending's mark as the previous letter's, and leave it where it was typed."""
        mark = ending.text[1:]
        marks = self._marks_of(before.letter) if before.letter else []
        written = tuple(
            form.replace(mark, "") if form and mark in added else None
            for form, added in zip(before.written, marks, strict=False)
        )
        if before.text not in written:
            return before, ending
        return before._replace(written=written), ending._replace(
            written=(ending.text,) + (None,) * (len(ending.written) - 1)
        )
