"""Everything that depends on the language. To add one, write its orthography here and list it in `registry.py`."""

from .language import Language
from .registry import LANGUAGES, get_language, get_orthography, load_prior
from .stored import language_for

__all__ = ["LANGUAGES", "Language", "get_language", "get_orthography", "language_for", "load_prior"]
