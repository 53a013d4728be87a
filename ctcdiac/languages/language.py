"""What the general layers may ask of a language."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ..orthography import Orthography
from .forms import Ways


@dataclass(frozen=True)
class Language:
    """An orthography, and whatever else is known of its language.

    Attributes:
        code: What users pass as `language`. None for an orthography of their own.
        mms_adapter: Its adapter in Meta's MMS models.
        model: The folder of its built-in acoustic model.
        prior: Loads its built-in text prior.
        rules: `rules(text, weights, pausal, ask, typed)` knows its endings and its spelling; see `arabic/rules.py`.
        standardize: Brings a marked text to the spelling that its models write.
        spoken_forms: `spoken_forms(words)` gives the `Ways` in which each of a text's words may be said.
        spelling_weights: `spelling_weights(text)` lists the ways to mark a spelling, as weights [units, readings].
        respell: Mends those letters of a marked, standard word that its marks decide.
        prefixes: What may be joined before a lexicon's word, its letters that this hides, and any that must follow.
        word_count: How often a bare word occurs. A common one is not taken for a prefix and a rarer word.
        own_letters: Those of the orthography's variants that make another word in a lexicon.
        label_weights: `label_weights(text, as_said, prior=None)` tells training which readings a transcript allows.
        synthetic_speech: `synthetic_speech(texts, count, rng)` gives marked phrases with their samples.
    """

    orthography: Orthography
    code: str | None = None
    mms_adapter: str | None = None
    model: Path | None = None
    prior: Callable[[], Any] | None = None
    rules: Callable[..., Any] | None = None
    standardize: Callable[[str], str] = str
    spoken_forms: Callable[[list[str]], list[Ways]] | None = None
    spelling_weights: Callable[[str], Any] | None = None
    respell: Callable[[str], str] = str
    prefixes: tuple[tuple[str, str, str], ...] = (("", "", ""),)
    word_count: Callable[[str], float] | None = None
    own_letters: str = ""
    label_weights: Callable[..., Any] | None = None
    synthetic_speech: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Lazy:
    """A function that is imported when it is first called, so that naming a language does not load torch."""

    module: str
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return getattr(import_module(self.module), self.name)(*arguments)
