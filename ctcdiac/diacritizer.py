"""Audio and text in, marked text out."""

import os
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .acoustic import chunks
from .acoustic.loading import load_model
from .audio import load_audio
from .errors import InputError, check_number
from .languages import get_language, get_orthography, language_for
from .lattice import Prior, build_lattice
from .lattice.prior import check_prior
from .lattice.spelling import get_speller
from .orthography import Orthography
from .result import Result
from .search import posterior_decode
from .search.inputs import as_matrix, normalize
from .search.pruning import frames_needed
from .vocabulary import fold

ACOUSTIC_SCALE = 0.65  # CTC models are too sure of themselves
PRIOR_WEIGHT = 0.75
LEAST_HEARD = 0.5  # the share of the text's letters that must be found in the audio


class Diacritizer:
    """Restores a transcript's marks from its recording. It pickles, and threads can share it.

    Args:
        model: None for the built-in Arabic model; a Hugging Face CTC model as a hub name, a folder or a loaded
            object; a folder from `ctcdiac train`; or your own `AcousticModel`.
        language: A language code, or an `Orthography`. By default a trained folder's own, or else Arabic.
        prior: True for the language's built-in text prior, if it has one; False to let the audio alone
            decide; or your own `Prior`.
        pausal: Write Arabic endings as they were said, rather than as the grammar has them.
        device: Where the acoustic model runs; by default a GPU if there is one.
        prior_weight: How much the prior counts against the audio.
        min_confidence: Letters less certain than this get no new marks.
    """

    def __init__(
        self,
        model: Any = None,
        language: str | Orthography | None = None,
        prior: bool | Prior | None = True,
        pausal: bool = False,
        device: Any = None,
        *,
        prior_weight: float = PRIOR_WEIGHT,
        min_confidence: float = 0.0,
    ) -> None:
        language = language_for(model, language)
        self.language = get_language(language)
        self.orthography = self.language.orthography
        if not (prior is None or isinstance(prior, bool) or callable(prior)):
            raise InputError(f"prior must be True, False or a function of the text, got {prior!r}")
        if pausal not in (True, False):
            raise InputError(f"pausal must be True or False, got {pausal!r}")
        if pausal and not self.language.rules:
            raise InputError(f"pausal endings are not known for {self.orthography.name}")
        check_number("prior_weight", prior_weight)
        check_number("min_confidence", min_confidence, most=1)
        self.pausal, self.prior_weight, self.min_confidence = pausal, prior_weight, min_confidence
        self.model = load_model(model, language=language, device=device)
        # A model that writes another language's marks would find nothing to mark, and say nothing.
        if any(map(self.orthography.attaches, fold("".join(self.model.vocabulary.tokens)))):
            get_speller(self.model.vocabulary, self.orthography).check_marks()
        if prior is True and self.language.prior:
            prior = self.language.prior()
        self.prior: Any = prior if callable(prior) and prior_weight else None

    def __call__(self, audio: Any, text: str, sampling_rate: int | None = None) -> Result:
        """Mark `text` as it is spoken in `audio`: a path, bytes, a file, or samples with their `sampling_rate`."""
        build_lattice(text, self.model.vocabulary, language=self.orthography)  # fail before listening
        return self.decode(self.log_probs(audio, sampling_rate), text)

    def log_probs(self, audio: Any, sampling_rate: int | None = None) -> np.ndarray:
        """The acoustic model's output, [frames, tokens]."""
        samples = load_audio(audio, self.model.sampling_rate, sampling_rate=sampling_rate)
        return chunks.log_probs(self.model, samples)

    def decode(self, log_probs: np.ndarray, text: str) -> Result:
        """Mark `text`, given the acoustic model's output."""
        build = partial(build_lattice, text, self.model.vocabulary, language=self.orthography, tolerant=True)
        lattice, frame_duration = build(), self.model.frame_duration
        scaled = normalize(as_matrix(log_probs, lattice, frame_duration), ACOUSTIC_SCALE)
        search = partial(posterior_decode, scaled, frame_duration=frame_duration, min_heard=LEAST_HEARD)
        if frames_needed(lattice.graph.arcs) > len(scaled):
            search(lattice)  # the audio alone decides on a refusal, and the prior is slow on a long text
        weights, revise = self._weights(text) if self.prior else None, None
        if self.language.rules:
            ask = self._weights if getattr(self.prior, "heeds_marks", False) else None
            rules = self.language.rules(text, weights, self.pausal, ask)
            weights, revise = rules.weights, rules.revise
        if weights is not None:
            lattice = build(prior=weights)
        return search(lattice, min_confidence=self.min_confidence, revise=revise)

    def _weights(self, text: str) -> np.ndarray:
        return self.prior_weight * check_prior(self.prior(text), len(self.orthography.slots(text)), self.orthography)


def diacritize(audio: Any, text: str, sampling_rate: int | None = None, *, model: Any = None, **options: Any) -> str:
    """`text` with the marks that are spoken in `audio`. It takes `Diacritizer`'s options, and loads a model once."""
    if isinstance(model, str | os.PathLike | None):
        options["language"] = get_orthography(language_for(model, options.get("language")))
        model = _load_once(model, language=options["language"], device=options.get("device"))
    return Diacritizer(model, **options)(audio, text, sampling_rate).text


_load_once: Any = lru_cache(maxsize=2)(load_model)
