"""Restore diacritics from speech: keep the transcript's letters, and listen for its marks."""

from .errors import AlignmentError, AudioError, Error, InputError, ModelError, TrainingError
from .orthography import Orthography
from .vocabulary import Vocabulary

__all__ = [
    "AlignmentError",
    "AudioError",
    "Error",
    "InputError",
    "ModelError",
    "Orthography",
    "TrainingError",
    "Vocabulary",
]
