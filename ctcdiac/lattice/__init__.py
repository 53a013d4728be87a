"""The lattice: every way that a text can be marked, spelled in a model's tokens."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..languages import get_orthography
from ..orthography import Orthography, Unit
from ..orthography.base import check_string
from ..vocabulary import Vocabulary
from .arcs import ARC
from .codes import as_text, read_path, write_forms
from .graph import join
from .pieces import merge_pieces
from .repeats import separate_repeats
from .spelling import Inventory, Speller, get_speller
from .weights import unit_weights

Prior = Callable[[str], np.ndarray]
"""Text -> log-probabilities [slots, readings], in the order of `Orthography.slots` and `.readings`."""

MAX_CHARACTERS = 2_000_000

_NO_STEMS = np.empty(0, ARC)
_NO_WEIGHTS = np.empty((0, 0), "f4")


class Lattice(NamedTuple):
    """What `build_lattice` returns and every search takes. It can be searched any number of times."""

    speller: Speller
    inventory: Inventory
    ids: np.ndarray  # each unit's row in the inventory
    arcs: np.ndarray
    stems: np.ndarray
    has_filler: bool
    tolerant: bool
    weights: np.ndarray  # [units, readings] with each unit's best at 0; empty without a prior
    weight_offset: float  # what was taken from the weights to put their best at 0

    def __eq__(self, other: object) -> bool:
        return self is other  # a tuple's would compare the arrays

    def __ne__(self, other: object) -> bool:
        return self is not other

    def __repr__(self) -> str:
        return f"<Lattice of {len(self.ids)} units and {len(self.arcs)} arcs>"

    def readings(self, steps: np.ndarray) -> np.ndarray:
        """Each unit's reading along a path."""
        readings = np.empty(len(self.ids), np.int64)
        read_path(steps, self.arcs, self.stems, self.ids, self.inventory.kinds, self.weights, readings)
        return readings

    @property
    def typed(self) -> np.ndarray:
        """Each unit's reading in the input."""
        return self.inventory.kinds["typed"][self.ids]

    def separated(self) -> "Lattice":
        """The same lattice, with the blanks between equal tokens made explicit."""
        return self._replace(arcs=separate_repeats(self.arcs, self.speller.filler))

    def units(self) -> list[Unit]:
        known = list(self.inventory.ids)
        return [known[index] for index in self.ids.tolist()]

    def write(self, readings: np.ndarray) -> str:
        """The text with these readings."""
        return as_text(write_forms(self.ids, readings, self.inventory.forms, self.inventory.form_bounds))


def build_lattice(
    text: str,
    vocab: Vocabulary,
    *,
    language: str | Orthography = "ar",
    prior: Prior | np.ndarray | None = None,
    tolerant: bool = False,
    complete: bool = False,
) -> Lattice:
    """Offer each letter of `text` every reading that its marks so far allow.

    Args:
        text: Any string. What is not a letter of the language is carried through.
        vocab: The acoustic model's tokens.
        language: A language code, or an `Orthography`.
        prior: Log-probabilities [slots, readings] to add to each path's score, or a function from text to them.
        tolerant: Allow, at a cost, speech that the text lacks and words that nobody said.
        complete: The text is fully marked, so its bare letters stay bare. For training and forced alignment.

    >>> build_lattice("ete", Vocabulary(["<pad>", "|", "e", "é", "t"]), language="fr")
    <Lattice of 3 units and 9 arcs>
    """
    check_text(text)
    if not isinstance(vocab, Vocabulary):
        raise InputError(f"vocab must be a ctcdiac.Vocabulary, got {type(vocab).__name__}")
    speller = get_speller(vocab, get_orthography(language))
    ids, inventory = speller.encode(text, complete=complete)
    weights, offset = _NO_WEIGHTS, 0.0
    if prior is not None:
        weights, offset = unit_weights(prior(text) if callable(prior) else prior, ids, inventory, speller.orthography)
    open_ends = not complete or speller.trie is not None  # SentencePiece begins with its delimiter
    arcs, has_filler = join(
        ids, inventory.kinds, inventory.arcs, weights, speller.delimiter, speller.filler, bool(tolerant), open_ends
    )
    stems = _NO_STEMS
    if speller.trie:
        arcs, stems = merge_pieces(arcs, speller.trie, speller.filler)
    return Lattice(speller, inventory, ids, arcs, stems, has_filler, tolerant, weights, offset)


def check_text(text: str) -> str:
    if len(check_string(text)) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")
    return text
