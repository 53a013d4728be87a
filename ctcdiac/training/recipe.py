"""The recipe behind the built-in model: manifest rows in, a folder for `Diacritizer(model=folder)` out."""

import itertools
import logging
import math
import os
import random
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..acoustic.features import RATE
from ..acoustic.network import STRIDE, Network, Shape
from ..acoustic.whisper import is_folder, read_folder, write_folder
from ..device import pick_device
from ..errors import InputError, TrainingError, require
from ..manifest import Row
from ..orthography import Orthography, get_orthography
from ..orthography.arabic import ARABIC
from ..vocabulary import Vocabulary
from . import synthetic
from .examples import HAS_DIGITS, TOO_FAST, readable, summarize
from .guards import check_marked, check_not_blank, claim_folder
from .labels import Clip, Labeller
from .learners import Criterion, FullLearner, HeadLearner
from .loop import optimize
from .scoring import dev_der
from .targets import BLANK, DELIMITER, Speller, encode, frames_needed, fully_marked

log = logging.getLogger("ctcdiac")

LONGEST = 30  # seconds: Whisper's limit
FIRST_EPOCHS = 40  # at most, with wildcards, before the model labels the clips
REPORTS = 10  # in a run; each saves the model
FROZEN = Shape(tap=4, pooled=False, rank=0)  # the encoder as Whisper was trained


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
        for name in ("epochs", "batch_seconds", "learning_rate"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be above 0, got {value}")
        if self.synthetic < 0 or (self.synthetic and not self.tune_encoder):
            raise InputError("synthetic must be 0, or a number of phrases together with tune_encoder")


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
    spell: Callable[[str], list[str]] | None = None,
    start: str | os.PathLike | None = None,
    settings: Settings | None = None,
    device: str | None = None,
) -> Report:
    """Train a CTC model on Whisper's encoder, and save it in `output`.

    Args:
        rows, dev: Manifest rows. Their texts may be fully or partly marked.
        spell: Your own text -> tokens, with "|" between words. The texts are then taught as they stand.
        start: A folder to go on from, such as `ctcdiac.acoustic.whisper.BUILT_IN`. None trains from scratch.

    Raises:
        TrainingError: Most rows cannot be used, none has marks, the loss is NaN, or the model writes only blanks.
    """
    settings, orthography, report = settings or Settings(), get_orthography(language), Report()
    if settings.synthetic and (spell or orthography is not ARABIC):
        raise InputError("synthetic speech is for Arabic, in the built-in spelling")
    if is_folder(output):
        raise TrainingError(f"{output} already holds a model: name a new folder, and to go on, start from this one")
    place, rows, dev = pick_device(device), list(rows), list(dev)
    started = None if start is None else read_folder(start)
    corpus = sorted(Counter(str(row.manifest.path.resolve()) for row in rows).items())
    claim_folder(output, {"corpus": corpus, "language": orthography.name, "start": start, **asdict(settings)})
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
            return _token_error_rate([spell(text) for text in references], outputs, vocabulary)
        return dev_der(references, outputs, vocabulary, orthography)

    def run(epochs: float) -> None:
        done = report.curve[-1].epoch if report.curve else 0
        steps = math.ceil(epochs * sum(clip.seconds for clip in clips) / settings.batch_seconds)
        losses = learner.losses(clips, settings.batch_seconds, rng)
        groups = learner.parameter_groups(settings.learning_rate or (3e-4 if started else 2e-3))
        reports = math.ceil(REPORTS * epochs / settings.epochs)
        for share, loss in optimize(network, groups, losses, steps, reports):
            epoch, error = done + share * epochs, dev_error() if dev else None
            report.curve.append(Point(epoch, loss, error))
            log.info(f"epoch {epoch:.1f}: loss {loss:.4f}" + (f", dev error {error:.2%}" if dev else ""))
            write_folder(output, network, vocabulary)

    first = 0 if spell or start is not None else min(FIRST_EPOCHS, settings.epochs / 2)
    if first:
        run(first)
    if not spell:
        clips = _relabelled(clips, learner.log_probs(clips), labeller, report.dropped)
    report.kept = len(clips)
    log.info(summarize(report.kept, report.dropped))
    run(settings.epochs - first)
    check_not_blank(learner.log_probs(clips[:100]), vocabulary.blank)
    return report


def read_clips(
    rows: Iterable[Row], orthography: Orthography, device: torch.device, dropped: Counter[str]
) -> list[Clip]:
    """The rows that can be read, with their samples on `device` and no targets yet."""
    clips = []
    for row, samples in readable(rows, RATE, dropped):
        if len(samples) > LONGEST * RATE:
            dropped[f"longer than {LONGEST} s"] += 1
        else:
            clips.append(Clip(_stored(samples, device), len(samples) / RATE, row.text, [], str(row.get("speaker"))))
    complete = fully_marked([clip.text for clip in clips], orthography)
    return [replace(clip, complete=flag) for clip, flag in zip(clips, complete, strict=True)]


def _stored(samples: np.ndarray, device: torch.device) -> Tensor:
    return (torch.from_numpy(samples).to(device) / max(np.abs(samples).max(), 1e-4)).half()


def _vocabulary(texts: Iterable[str], spell: Callable[[str], list[str]]) -> Vocabulary:
    tokens = {token for text in texts for token in spell(text)}
    return Vocabulary([BLANK, DELIMITER, *sorted(tokens - {BLANK, DELIMITER})])


def _spelled(
    clips: Iterable[Clip],
    labeller: Labeller,
    spell: Callable[[str], list[str]] | None,
    criterion: Criterion,
    dropped: Counter[str],
) -> Iterator[Clip]:
    for clip in clips:
        try:
            words = [encode(spell(clip.text), labeller.vocabulary)] if spell else labeller.written(clip)
        except KeyError:
            dropped["letters that the model has no token for"] += 1
            continue
        if not spell and any(map(str.isdigit, clip.text)):
            dropped[HAS_DIGITS] += 1
        elif not any(words):
            dropped["no letters in the text"] += 1
        elif frames_needed(criterion.target(words)) > len(clip.audio) / STRIDE:
            dropped[TOO_FAST] += 1
        else:
            yield replace(clip, words=words)


def _synthesize(
    texts: Sequence[str], count: int, labeller: Labeller, device: torch.device, rng: random.Random
) -> list[Clip]:
    phrases = list(itertools.islice(synthetic.phrases(texts, rng), count))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return [
            Clip(_stored(samples, device), len(samples) / RATE, phrase, labeller.verbatim(phrase))
            for phrase, samples in zip(phrases, pool.map(synthetic.speak_at_random, phrases), strict=True)
        ]


def _relabelled(
    clips: Sequence[Clip], log_probs: Sequence[np.ndarray], labeller: Labeller, dropped: Counter[str]
) -> list[Clip]:
    """The clips as the model hears them, without those that fit their text far worse than most."""
    heard = [labeller.heard(clip, frames) for clip, frames in zip(clips, log_probs, strict=True)]
    limit = 1 + 4 * statistics.median(misfit for _, misfit in heard)
    dropped.update("text is not what was said" for _, misfit in heard if misfit > limit)
    return [clip for clip, misfit in heard if misfit <= limit]


def _token_error_rate(targets: Sequence[list[str]], outputs: Sequence[np.ndarray], vocabulary: Vocabulary) -> float:
    distance = require("rapidfuzz.distance", extra="align").Levenshtein.distance
    paths = ((column for column, _ in itertools.groupby(log_probs.argmax(1))) for log_probs in outputs)
    written = ([vocabulary.tokens[column] for column in path if column != vocabulary.blank] for path in paths)
    return sum(map(distance, targets, written)) / max(sum(map(len, targets)), 1)
