"""Arabic endings at a pause."""

from typing import NamedTuple

import numpy as np

from .orthography.arabic import ARABIC, CLASSES, FATHA, FATHATAN, SHADDA, SUKUN

# For each reading of a word's last letter, the reading that is said before a pause.
_SILENCED = np.array([CLASSES.index(SHADDA if SHADDA in marks else marks and SUKUN) for marks in CLASSES])
_LENGTHENED = np.array([CLASSES.index(marks.replace(FATHATAN, FATHA)) for marks in CLASSES])
_ON_HAMZA = np.where(
    [FATHATAN in marks for marks in CLASSES], _LENGTHENED, _SILENCED
)  # its alef is unwritten


class Ending(NamedTuple):
    """The letter that carries a word's ending. `pausal[i]` is what a pause makes of its reading i."""

    word: int
    slot: int
    pausal: np.ndarray


def endings(text: str) -> list[Ending]:
    """One for each word of `text.split()` that has two letters or more."""
    found, slots = [], 0
    for index, word in enumerate(text.split()):
        letters = [unit.letter for unit in ARABIC.slots(word)]
        slots += len(letters)
        if len(letters) < 2:
            continue
        if letters[-1] in "اى":
            found.append(Ending(index, slots - 2, _LENGTHENED))
        else:
            found.append(Ending(index, slots - 1, _ON_HAMZA if letters[-1] in "ءأ" else _SILENCED))
    return found
