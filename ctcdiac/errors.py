"""The errors that bad input raises."""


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
