"""A CTC model's tokens. Every tokenizer convention ends here."""

import operator
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from numbers import Integral
from unicodedata import category, normalize

from .errors import InputError
from .orthography import Orthography

SENTENCEPIECE, WORDPIECE = "▁", "##"
NO_MARK_TOKENS = ("<nodiac>", "<no_diac>")
UNKNOWN_MARK_TOKENS = ("<unkdiac>", "<unk_diac>")
_BLANK_NAMES = ("<pad>", "[pad]", "<blank>", "[blank]", "<blk>")


class Vocabulary:
    """The tokens of a CTC model, in the order of its output columns.

    Args:
        tokens: A list in column order, or a mapping from token to column as in `vocab.json`.
        blank: The blank's column. `len(tokens)` means an unnamed column after the last token.
        word_delimiter: The token between words; "▁" for SentencePiece; "##" for WordPiece; None if there is none.

    >>> len(Vocabulary(["|", "a", "b"], blank=3))
    4
    """

    def __init__(
        self, tokens: Iterable[str] | Mapping[str, int], blank: int = 0, word_delimiter: str | None = "|"
    ) -> None:
        self.tokens = _in_column_order(tokens)
        if not hasattr(blank, "__index__") or not 0 <= blank <= len(self.tokens):
            raise InputError(f"blank must be a column from 0 to {len(self.tokens)}, got {blank!r}")
        self.blank = operator.index(blank)
        self.word_delimiter = word_delimiter
        self._check_delimiter()
        self._check_blank()

    def __len__(self) -> int:
        """The number of output columns, the blank included."""
        return max(len(self.tokens), self.blank + 1)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self)}, blank={self.blank}, word_delimiter={self.word_delimiter!r}>"

    def pieces(self, orthography: Orthography) -> dict[str, list[int]]:
        """The columns that spell each string, in `fold`ed form. The delimiter spells " ", `<nodiac>` spells ""."""
        meanings = {**orthography.variants, **orthography.token_aliases}
        if self._is_transliterated(orthography):
            self._check_transliterated_delimiter(orthography)
            meanings |= {latin: native for native, latin in orthography.transliteration.items()}
        whole, parts = str.maketrans(meanings), str.maketrans(dict(orthography.variants))  # ş holds a variant mark
        pieces = defaultdict(list)
        for column, text in self._texts().items():
            pieces[fold(fold(text.translate(whole)).translate(parts))].append(column)
        return dict(pieces)

    def _check_delimiter(self) -> None:
        delimiter = self.word_delimiter
        markers = (SENTENCEPIECE, WORDPIECE)
        for marker in markers:
            subwords = [token for token in self.tokens if token.startswith(marker) and token.strip(marker)]
            if len(subwords) > 1 and delimiter not in markers:
                raise InputError(f"tokens such as {subwords[0]!r} are subwords: pass word_delimiter={marker!r}")
        if delimiter is not None and not (isinstance(delimiter, str) and " " in "".join(self._texts().values())):
            raise InputError(
                f"the word delimiter {delimiter!r} is not among the tokens: "
                "pass the model's own as word_delimiter, or None if it has none"
            )

    def _check_blank(self) -> None:
        """Only a blank that cannot be right is refused: SpeechBrain's is `<unk>`, and fairseq's is `<s>`."""
        token = self.tokens[self.blank] if self.blank < len(self.tokens) else ""
        named = [column for column, other in enumerate(self.tokens) if other.lower() in _BLANK_NAMES]
        is_character = len(token) == 1 and token not in "_-εϵ∅"
        writes = (is_character and category(token)[0] in "LM") or token.startswith((SENTENCEPIECE, WORDPIECE))
        if writes or (named and (is_character or token.lower() in ("<unk>", "[unk]"))):
            likely = (
                f"{named[0]} for {self.tokens[named[0]]}" if named else f"{len(self.tokens)} for an unnamed last one"
            )
            raise InputError(f"blank={self.blank} is the token {token!r}: pass the blank's column, perhaps {likely}")

    def _check_transliterated_delimiter(self, orthography: Orthography) -> None:
        """Buckwalter writes a letter as "|", so another sign among the tokens is likelier to part the words."""
        symbols = {*orthography.transliteration.values()}
        others = self.tokens[: self.blank] + self.tokens[self.blank + 1 :]
        signs = [t for t in others if len(t) == 1 and not t.isalnum() and t not in ".,?!"]
        if self.word_delimiter in symbols and (spare := [sign for sign in signs if sign not in symbols]):
            raise InputError(
                f"these tokens transliterate {orthography.name}, where {self.word_delimiter!r} is a letter: pass the "
                f"model's own word_delimiter, perhaps {spare[0]!r}. If it is {self.word_delimiter!r}, rename that token"
            )

    def _texts(self) -> dict[int, str]:
        """What each column writes, if it writes anything."""
        # A space that was left among the tokens must not take the place of the delimiter that the model writes.
        unused = " " if self.word_delimiter in self.tokens else ""
        texts = {}
        for column, token in enumerate(self.tokens):
            if column == self.blank or not token:
                continue
            if token == self.word_delimiter:
                texts[column] = " "
            elif token in NO_MARK_TOKENS:
                texts[column] = ""
            elif token.strip(unused) and not (len(token) > 2 and token[0] + token[-1] in ("<>", "[]")):
                texts[column] = self._with_spaces(token)
        return texts

    def _with_spaces(self, token: str) -> str:
        if self.word_delimiter == WORDPIECE:
            return token.removeprefix(WORDPIECE) if token.startswith(WORDPIECE) else " " + token
        return token.replace(SENTENCEPIECE, " ") if self.word_delimiter == SENTENCEPIECE else token

    def _is_transliterated(self, orthography: Orthography) -> bool:
        """Whether the tokens are nearly all of the transliteration's symbols, and little else."""
        symbols = set(orthography.transliteration.values())
        characters = set("".join(self._texts().values()))
        strangers = {c for c in characters - symbols if c.isalpha()}
        return len(symbols - characters) < len(symbols) / 5 and len(strangers) < len(symbols) / 5


def _in_column_order(tokens: Iterable[str] | Mapping[str, int]) -> tuple[str, ...]:
    if isinstance(tokens, str | os.PathLike):
        raise InputError(f"tokens must be a list or a mapping, not a string or a path: got {tokens!r}")
    if isinstance(tokens, set | frozenset) or not isinstance(tokens, Iterable):
        raise InputError(f"tokens must be a list in column order, or a mapping, got {type(tokens).__name__}")
    if isinstance(tokens, Mapping):
        if nested := [key for key, value in tokens.items() if isinstance(value, Mapping)]:
            raise InputError(f"these tokens are nested: pass one part, such as tokens[{nested[0]!r}]")
        if not all(isinstance(i, Integral) for i in tokens.values()) or set(tokens.values()) != set(range(len(tokens))):
            raise InputError(f"the tokens' ids must be 0 to {len(tokens) - 1}, each once")
        tokens = sorted(tokens, key=tokens.__getitem__)
    tokens = tuple(tokens)
    if strays := [token for token in tokens if not isinstance(token, str)]:
        raise InputError(f"tokens must be strings, got {strays[0]!r}")
    return tokens


def fold(text: str) -> str:
    """The form in which text and tokens are compared: lower case, decomposed, marks in their own order."""
    return "".join(normalize("NFD", character) for character in text.lower())
