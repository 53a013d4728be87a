"""Text with nothing to restore, in any script. Its letters are only to be timed and scored."""

from unicodedata import category, normalize

from ..orthography import Orthography, Unit
from ..orthography.base import MOST_MARKS


class Plain(Orthography):
    """Every letter has one reading: the way it was typed."""

    def _unit(self, cluster: str, decomposed: bool) -> Unit:  # type: ignore[override]
        is_letter = category(cluster[0]) in ("Ll", "Lu", "Lt", "Lo", "Mc")  # the last are vowel signs that take room
        return Unit(cluster, normalize("NFKC", cluster[:MOST_MARKS]) if is_letter else "", (cluster,))


_APOSTROPHES = dict.fromkeys("\N{RIGHT SINGLE QUOTATION MARK}\N{MODIFIER LETTER APOSTROPHE}", "'")
ENGLISH, PLAIN = (Plain(name, {"a": ("a",)}, variants=_APOSTROPHES) for name in ("English", "plain text"))
