"""The errors that bad input raises."""

import importlib
from typing import Any


class Error(Exception):
    """Base of every error that ctcdiac raises for bad input."""


class InputError(Error, ValueError):
    """A text, array, option or manifest is not valid."""


class AudioError(Error):
    """Audio is missing, empty or cannot be decoded."""


class ModelError(Error):
    """A model cannot be loaded, or cannot spell the language's letters and marks."""


class AlignmentError(Error):
    """The text does not fit the audio, or is not what was said."""


class TrainingError(Error):
    """A training run cannot go on."""


def require(module: str, *, extra: str) -> Any:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Error(f"this needs the '{extra}' extra: pip install 'ctcdiac[{extra}]' ({error})") from error
