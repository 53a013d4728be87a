"""The recipe behind the built-in model: manifest rows in, a folder for `Diacritizer(model=folder)` out."""

import logging
import math
import os
import random
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...acoustic.features import RATE
from ...acoustic.loading import built_in_folder
from ...acoustic.network import STRIDE, Network, Shape
from ...acoustic.whisper import is_folder, read_folder, write_folder
from ...errors import InputError, TrainingError, check_whole
from ...languages import get_language, get_orthography
from ...manifest import Row
from ...orthography import Orthography
from ...runtime.device import pick_device
from ...vocabulary import Vocabulary
from ..examples import TOO_FAST, check_marked, listed, readable, summarize
from ..folder import claim_folder, fingerprint, freed_on_failure
from ..guards import PROBED_CLIPS, check_not_blank, check_not_nan, check_paths, check_positive
from ..scoring import dev_der, token_error_rate
from ..targets import BLANK, DELIMITER, Speller, encode, frames_needed, fully_marked
from .labels import Clip, Labeller
from .learners import Criterion, FullLearner, HeadLearner, optimize

log = logging.getLogger("ctcdiac")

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


class Point(NamedTuple):
    """`dev_error` is the DER of the audio alone or, with `spell`, the greedy token error rate."""

    epoch: float
    loss: float
    dev_error: float | None


@dataclass
class Report:
    kept: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    curve: list[Point] = field(default_factory=list)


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
    settings, orthography, report = settings or Settings(), get_orthography(language), Report()
    _check_options(settings, orthography, spell)
    place, rows, dev = pick_device(device), listed(rows, "rows"), listed(dev, "dev")
    check_paths(output=output)
    started = None if start is None else _read_start(start, orthography)
    claim_folder(output, {"rows": fingerprint(rows), "language": orthography.name, "start": start, **asdict(settings)})
    if is_folder(output):
        raise TrainingError(f"{output} already holds a model: name a new folder, and to go on, start from this one")
    torch.manual_seed(settings.seed)
    rng = random.Random(settings.seed)

    dev_dropped: Counter[str] = Counter()
    clips = read_clips(rows, orthography, place, report.dropped)
    held_out = read_clips(dev, orthography, place, dev_dropped)
    summarize(len(clips), report.dropped)
    if dev:
        log.info(summarize(len(held_out), dev_dropped, "dev"))
    texts = [clip.text for clip in clips]
    if not spell:
        check_marked(texts, orthography, "training")
        check_marked([clip.text for clip in held_out], orthography, "dev")
    if started is None:
        vocabulary = _vocabulary(texts, spell) if spell else Speller(orthography).vocabulary(texts)
        shape = Shape() if settings.tune_encoder else FROZEN
        network = Network(shape, len(vocabulary))
    else:
        network, vocabulary = started
    network.to(place).eval()

    labeller = Labeller(orthography, vocabulary, as_said=start is not None or settings.synthetic > 0)
    criterion = Criterion(vocabulary, orthography.marks)
    clips = list(_spelled(clips, labeller, spell, criterion, report.dropped))
    summarize(len(clips), report.dropped)
    learner: HeadLearner | FullLearner = HeadLearner(network, criterion)
    if settings.tune_encoder:
        extra = _synthesize(texts, settings.synthetic, labeller, place, rng)
        learner = FullLearner(network, criterion, extra)
    clips, held_out = learner.prepare(clips), learner.prepare(held_out)

    def dev_error() -> float:
        references, outputs = [clip.text for clip in held_out], learner.log_probs(held_out)
        if spell:
            return token_error_rate([spell(text) for text in references], outputs, vocabulary)
        return dev_der(references, outputs, vocabulary, orthography)

    def run(epochs: float) -> None:
        done = report.curve[-1].epoch if report.curve else 0
        steps = math.ceil(epochs * sum(clip.seconds for clip in clips) / settings.batch_seconds)
        losses = learner.losses(clips, settings.batch_seconds, rng)
        groups = learner.parameter_groups(settings.learning_rate or (3e-4 if started else 2e-3))
        reports = math.ceil(REPORTS * epochs / settings.epochs)
        for share, loss in optimize(network, groups, losses, steps, reports):
            check_not_nan(learner.log_probs(clips[:1]))
            epoch, error = done + share * epochs, dev_error() if dev else None
            report.curve.append(Point(epoch, loss, error))
            log.info(f"epoch {epoch:.1f}: loss {loss:.4f}" + (f", dev error {error:.2%}" if dev else ""))
            write_folder(output, network, vocabulary)

    if started and dev:
        log.info(f"before training: dev error {dev_error():.2%}")
    first = 0 if spell or started else min(FIRST_EPOCHS, settings.epochs / 2)
    with freed_on_failure(output):
        if first:
            run(first)
        if not spell:
            clips = _relabelled(clips, learner.log_probs(clips), labeller, report.dropped)
        report.kept = len(clips)
        log.info(summarize(report.kept, report.dropped))
        run(settings.epochs - first)
        check_not_blank(learner.log_probs(clips[:PROBED_CLIPS]), vocabulary.blank)
    return report


def read_clips(
    rows: Iterable[Row], orthography: Orthography, device: torch.device, dropped: Counter[str]
) -> list[Clip]:
    """The rows that can be read, with their samples on `device` and no targets yet."""
    clips = [
        Clip(_stored(samples, device), len(samples) / RATE, row.text, [], str(row.get("speaker")))
        for row, samples in readable(rows, RATE, dropped, LONGEST)
    ]
    complete = fully_marked([clip.text for clip in clips], orthography)
    return [replace(clip, complete=flag) for clip, flag in zip(clips, complete, strict=True)]


def _read_start(start: str | os.PathLike, orthography: Orthography) -> tuple[Network, Vocabulary]:
    check_paths(start=start)
    if start != "built-in" and not is_folder(start):
        raise InputError(
            f"start must be 'built-in' or a folder that this recipe wrote, got {start}. "
            "A Hugging Face model is fine-tuned as a checkpoint"
        )
    return read_folder(built_in_folder(orthography) if start == "built-in" else start)


def _check_options(settings: Settings, orthography: Orthography, spell: Spell | None) -> None:
    if not isinstance(settings, Settings):
        raise InputError(f"settings must be a Settings, got {settings!r}")
    if not (spell is None or callable(spell)):
        raise InputError(f"spell must be a function from a text to its tokens, got {spell!r}")
    if settings.synthetic and (spell or not get_language(orthography).synthetic_speech):
        raise InputError("synthetic speech is for Arabic, in the built-in spelling")


def _stored(samples: np.ndarray, device: torch.device) -> Tensor:
    return (torch.from_numpy(samples).to(device) / max(np.abs(samples).max(), 1e-4)).half()


def _vocabulary(texts: Iterable[str], spell: Spell) -> Vocabulary:
    tokens = {token for text in texts for token in spell(text)}
    return Vocabulary([BLANK, DELIMITER, *sorted(tokens - {BLANK, DELIMITER})])


def _spelled(
    clips: Iterable[Clip],
    labeller: Labeller,
    spell: Spell | None,
    criterion: Criterion,
    dropped: Counter[str],
) -> Iterator[Clip]:
    for clip in clips:
        try:
            words = [encode(spell(clip.text), labeller.vocabulary)] if spell else labeller.written(clip)
        except KeyError:
            dropped["letters that the model has no token for"] += 1
            continue
        if not any(words):
            dropped["no letters in the text"] += 1
        elif frames_needed(criterion.target(words)) > len(clip.audio) / STRIDE:
            dropped[TOO_FAST] += 1
        else:
            yield replace(clip, words=words)


def _synthesize(
    texts: Sequence[str], count: int, labeller: Labeller, device: torch.device, rng: random.Random
) -> list[Clip]:
    speech = get_language(labeller.orthography).synthetic_speech
    return [
        Clip(_stored(samples, device), len(samples) / RATE, phrase, labeller.verbatim(phrase))
        for phrase, samples in (speech(texts, count, rng) if speech and count else ())
    ]


def _relabelled(
    clips: Sequence[Clip], log_probs: Sequence[np.ndarray], labeller: Labeller, dropped: Counter[str]
) -> list[Clip]:
    """The clips as the model hears them, without those that fit their text far worse than most."""
    heard = [labeller.heard(clip, frames) for clip, frames in zip(clips, log_probs, strict=True)]
    limit = 1 + 4 * statistics.median(misfit for _, misfit in heard)
    dropped.update("text is not what was said" for _, misfit in heard if misfit > limit)
    return [clip for clip, misfit in heard if misfit <= limit]
