"""What stops a training run."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import TrainingError
from ..orthography import Orthography

RUN_FILE = "run.json"
FORMAT_VERSION = 1


def check_marked(texts: Sequence[str], orthography: Orthography, name: str) -> None:
    """Texts without a mark teach none, and as a dev set they would score a DER of 0."""
    if texts and all(orthography.strip(text) == text for text in texts):
        raise TrainingError(f"no {name} transcript has any {orthography.name} marks: check the language")


def check_loss(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise TrainingError(f"the loss is {loss} at step {step}: the run has diverged; lower the learning rate")


def check_not_blank(log_probs: Sequence[np.ndarray], blank: int) -> None:
    """Refuse a model that writes nothing for these clips. All start so: call it late in a run."""
    frames = np.concatenate(log_probs)
    if np.isnan(frames).any():
        raise TrainingError("the model's output is NaN: the run has diverged; lower the learning rate")
    written = np.delete(np.bincount(frames.argmax(axis=1), minlength=frames.shape[1]), blank)
    if written.sum() - written.max() <= 0.001 * len(frames):  # a collapsed model may still write delimiters
        raise TrainingError(
            "the model writes only blanks: train for longer or on more speech, try another learning rate, "
            "and check that the transcripts match the audio"
        )


def claim_folder(folder: str | os.PathLike, settings: Mapping[str, Any]) -> None:
    """Make `folder` this run's. It must be new, empty, or left by a run with the same `settings`."""
    folder, record = Path(folder), Path(folder, RUN_FILE)
    run = json.loads(json.dumps({"format_version": FORMAT_VERSION, **settings}, default=str))
    if folder.exists() and not folder.is_dir():
        raise TrainingError(f"{folder} is a file: name a new folder for the model")
    folder.mkdir(parents=True, exist_ok=True)
    earlier, contents = _read_record(record), set(folder.iterdir())
    if earlier == run:
        return
    if earlier is None and contents:
        raise TrainingError(f"{folder} is not empty, and is not from a training run: name a new folder")
    if earlier is not None and contents != {record}:  # a run that saved nothing has nothing to lose
        changed = ", ".join(sorted(key for key in run | earlier if run.get(key) != earlier.get(key)))
        raise TrainingError(f"{folder} holds a run that differs in {changed}: name a new folder")
    record.write_text(json.dumps(run, indent=1) + "\n")


def _read_record(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and "format_version" in record else None
