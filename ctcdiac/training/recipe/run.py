"""One run of the recipe: read the clips, label them, train, and save."""

import math
import os
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch

from ...acoustic import whisper
from ...acoustic.features import RATE
from ...acoustic.loading import built_in_folder
from ...acoustic.network import STRIDE, Network, Shape
from ...acoustic.targets import BLANK, DELIMITER, Spelling, encode, has_marks
from ...errors import InputError, TrainingError, check_whole
from ...languages import Language, get_language
from ...manifest import Row
from ...orthography import Orthography
from ...runtime import storage
from ...runtime.device import pick_device
from ...vocabulary import Vocabulary
from ..data import Clip, Point, Report, listed, log, read_clips, transcripts, with_targets
from ..folder import claimed, fingerprint, freed_on_failure
from ..guards import PROBED_CLIPS, check_not_blank, check_not_nan, check_paths, check_positive
from ..scoring import dev_der, token_error_rate
from .labels import Labeller
from .learners import Criterion, FullLearner, HeadLearner, optimize

LONGEST = 30  # seconds: Whisper's limit
FIRST_EPOCHS = 40  # at most, with wildcards, before the model labels the clips
REPORTS = 10  # in a run; each saves the model
FROZEN = Shape(tap=4, pooled=False, rank=0)  # the encoder as Whisper was trained

Spell = Callable[[str], Sequence[str]]  # a text's tokens


@dataclass(frozen=True)
class Settings:
    """How to train. The defaults train the head alone, which takes minutes on a CPU.

    Attributes:
        epochs: How many times its own length of speech the model is shown.
        batch_seconds: The speech in one step.
        learning_rate: The head's, at its peak. None is 2e-3 from scratch, and 3e-4 for a trained model.
        tune_encoder: Train the encoder's adapters too, on spliced and augmented speech. It wants a GPU.
        synthetic: With `tune_encoder` and Arabic, how many phrases of espeak-ng speech to add.
    """

    epochs: float = 10
    batch_seconds: float = 30
    learning_rate: float | None = None
    tune_encoder: bool = False
    synthetic: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        check_positive(epochs=self.epochs, batch_seconds=self.batch_seconds)
        if self.learning_rate is not None:
            check_positive(learning_rate=self.learning_rate)
        check_whole("synthetic", self.synthetic)
        check_whole("seed", self.seed)
        if self.synthetic and not self.tune_encoder:
            raise InputError("synthetic speech needs tune_encoder")


def train(
    rows: Iterable[Row],
    output: str | os.PathLike,
    *,
    dev: Iterable[Row] = (),
    language: str | Orthography = "ar",
    spell: Spell | None = None,
    start: str | os.PathLike | None = None,
    settings: Settings | None = None,
    device: str | None = None,
) -> Report:
    """Train a CTC model on Whisper's encoder, and save it in `output`.

    Args:
        rows, dev: Manifest rows. Their texts may be fully or partly marked.
        spell: Your own text -> tokens, with "|" between words. The texts are then taught as they stand.
        start: A folder to go on from, or "built-in". None trains from scratch.

    Raises:
        TrainingError: Most rows cannot be used, none has marks, the loss is NaN, or the model writes only blanks.
    """
    settings, record = settings or Settings(), get_language(language)
    _check_options(settings, record, spell)
    check_paths(output=output)
    place, rows, dev = pick_device(device), listed(rows, "rows"), listed(dev, "dev")
    # A spelling of the caller's own may be for any language.
    code = record.code if not spell or has_marks(transcripts(rows), record.orthography) else None
    started = None if start is None else _read_start(start, record, code)
    description = {"rows": fingerprint(rows), "language": record.orthography.name, "start": start}
    with claimed(output, description | asdict(settings)):
        if whisper.is_folder(output):
            raise TrainingError(f"{output} already holds a model: name a new folder, and to go on, start from this one")
        run = _Run(rows, dev, record, spell, started, settings, place)
        with freed_on_failure(output):
            for _ in run.train():
                whisper.write_folder(output, run.network, run.vocabulary, code)
    return run.report


class _Run:
    """A network with the clips that it learns from."""

    def __init__(
        self,
        rows: list[Row],
        dev: list[Row],
        language: Language,
        spell: Spell | None,
        started: tuple[Network, Vocabulary] | None,
        settings: Settings,
        device: torch.device,
    ) -> None:
        self.orthography, self.spell, self.settings = language.orthography, spell, settings
        self.from_scratch, self.rng = not started, random.Random(settings.seed)
        torch.manual_seed(settings.seed)

        def keep(samples: np.ndarray) -> torch.Tensor:
            return (torch.from_numpy(samples).to(device) / max(np.abs(samples).max(), 1e-4)).half()

        (clips, self.report), (held_out, _) = (
            read_clips(part, name, None if spell else self.orthography, RATE, LONGEST, keep)
            for part, name in ((rows, "training"), (dev, "dev"))
        )
        texts = [clip.text for clip in clips]
        self.network, self.vocabulary = started or self._new_model(texts)
        self.network.to(device).eval()
        self.labeller = Labeller(language, self.vocabulary, as_said=bool(started or settings.synthetic))
        clips = with_targets(clips, self._target, lambda clip: len(clip.audio) / STRIDE, self.report)

        speak, criterion = language.synthetic_speech, Criterion(self.vocabulary, self.orthography.marks)
        synthetic = [
            Clip(keep(samples), len(samples) / RATE, phrase, words=self.labeller.targets(phrase))
            for phrase, samples in (speak(texts, settings.synthetic, self.rng) if speak and settings.synthetic else ())
        ]
        self.learner = (
            FullLearner(self.network, criterion, synthetic)
            if settings.tune_encoder
            else HeadLearner(self.network, criterion)
        )
        self.clips, self.dev = self.learner.prepare(clips), self.learner.prepare(held_out)

    def train(self) -> Iterator[None]:
        """Stops whenever the model is to be saved."""
        if self.dev and not self.from_scratch:
            log.info(f"before training: dev error {self._dev_error():.2%}")
        first = min(FIRST_EPOCHS, self.settings.epochs / 2) if self.from_scratch and not self.spell else 0
        if first:
            yield from self._fit(0, first)
        if not self.spell:
            self.clips = self.labeller.relabelled(self.clips, self.learner.log_probs(self.clips), self.report)
        log.info(self.report.account(len(self.clips)))
        yield from self._fit(first, self.settings.epochs - first)
        check_not_blank(self.learner.log_probs(self.clips[:PROBED_CLIPS]), self.vocabulary.blank)

    def _fit(self, done: float, epochs: float) -> Iterator[None]:
        settings, learner = self.settings, self.learner
        steps = math.ceil(epochs * sum(clip.seconds for clip in self.clips) / settings.batch_seconds)
        losses = learner.losses(self.clips, settings.batch_seconds, self.rng)
        groups = learner.parameter_groups(settings.learning_rate or (2e-3 if self.from_scratch else 3e-4))
        for share, loss in optimize(self.network, groups, losses, steps, math.ceil(REPORTS * epochs / settings.epochs)):
            check_not_nan(learner.log_probs(self.clips[:1]))
            epoch, error = done + share * epochs, self._dev_error() if self.dev else None
            self.report.curve.append(Point(epoch, loss, error))
            self.report.dev_der = None if self.spell else error
            log.info(f"epoch {epoch:.1f}: loss {loss:.4f}" + (f", dev error {error:.2%}" if self.dev else ""))
            yield

    def _new_model(self, texts: list[str]) -> tuple[Network, Vocabulary]:
        if self.spell:
            tokens = {token for text in texts for token in self.spell(text)}
            vocabulary = Vocabulary([BLANK, DELIMITER, *sorted(tokens - {BLANK, DELIMITER})])
        else:
            vocabulary = Spelling(self.orthography).vocabulary(texts)
        return Network(Shape() if self.settings.tune_encoder else FROZEN, len(vocabulary)), vocabulary

    def _target(self, clip: Clip) -> list[list[int]]:
        return [encode(self.spell(clip.text), self.vocabulary)] if self.spell else self.labeller.written(clip)

    def _dev_error(self) -> float:
        texts, outputs = [clip.text for clip in self.dev], self.learner.log_probs(self.dev)
        if self.spell:
            return token_error_rate([self.spell(text) for text in texts], outputs, self.vocabulary)
        return dev_der(texts, outputs, self.vocabulary, self.orthography)


def _read_start(start: str | os.PathLike, language: Language, code: str | None) -> tuple[Network, Vocabulary]:
    check_paths(start=start)
    folder = built_in_folder(language.orthography) if start == "built-in" else start
    if not whisper.is_folder(folder):
        raise InputError(
            f"start must be 'built-in' or a folder that this recipe wrote, got {start}. "
            "A Hugging Face model is fine-tuned as a checkpoint"
        )
    if (stored := storage.read_settings(folder, whisper.NAME).get("language", code)) != code:
        stored, asked = (repr(name) if name else "an orthography of your own" for name in (stored, code))
        raise InputError(f"{start} is a model for {stored}, and the language is {asked}: name the model's language")
    return whisper.read_folder(folder)


def _check_options(settings: Settings, language: Language, spell: Spell | None) -> None:
    if not isinstance(settings, Settings):
        raise InputError(f"settings must be a Settings, got {settings!r}")
    if not (spell is None or callable(spell)):
        raise InputError(f"spell must be a function from a text to its tokens, got {spell!r}")
    if settings.synthetic and (spell or not language.synthetic_speech):
        raise InputError("synthetic speech is for Arabic, in the built-in spelling")
