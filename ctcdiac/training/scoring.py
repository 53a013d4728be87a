"""How well a model in training does on the dev set."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from .. import metrics
from ..errors import AlignmentError, require
from ..lattice import build_lattice
from ..orthography import Orthography
from ..search import viterbi
from ..vocabulary import Vocabulary
from .targets import fully_marked


def dev_der(
    texts: Sequence[str], outputs: Iterable[np.ndarray], vocabulary: Vocabulary, orthography: Orthography
) -> float:
    """The DER of the audio alone. A text's bare letters count only if it is fully marked."""
    errors = total = 0
    for text, complete, log_probs in zip(texts, fully_marked(texts, orthography), outputs, strict=True):
        restored = orthography.strip(text)
        with suppress(AlignmentError):  # a text too long for its audio stays bare
            restored = viterbi(log_probs, build_lattice(restored, vocabulary, language=orthography)).text
        counts = metrics.compare([text], [restored], language=orthography).der(no_diacritic=complete)
        errors, total = errors + int(counts.part.sum()), total + int(counts.whole.sum())
    return errors / max(total, 1)


def token_error_rate(targets: Sequence[Sequence[str]], outputs: Iterable[np.ndarray], vocabulary: Vocabulary) -> float:
    """That of the model's free output."""
    distance = require("rapidfuzz.distance", extra="align").Levenshtein.distance
    paths = ((column for column, _ in itertools.groupby(log_probs.argmax(1))) for log_probs in outputs)
    written = ([vocabulary.tokens[column] for column in path if column != vocabulary.blank] for path in paths)
    return sum(map(distance, targets, written)) / max(sum(map(len, targets)), 1)
