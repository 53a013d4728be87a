"""Fine-tune a Hugging Face CTC checkpoint to write marks, as Marew, Keleg and Aldarmaki do."""

import logging
import math
import os
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from ...acoustic import chunks, huggingface
from ...errors import InputError, check_whole, require
from ...languages import get_language, get_orthography
from ...manifest import Row
from ...orthography import Orthography
from ...runtime.device import pick_device
from ..examples import TOO_FAST, check_marked, listed, readable, summarize
from ..folder import claim_folder, fingerprint, freed_on_failure
from ..guards import check_paths, check_positive
from ..targets import Speller, encode, frames_needed, fully_marked
from .checkpoint import make_tokenizer, read_checkpoint, with_vocabulary

require("accelerate", extra="train")
from .trainer import CTCTrainer, Example  # noqa: E402

UNKNOWN_MARKS = ("token", "lattice", "bare")
LONGEST = 40  # seconds; attention's memory grows with the square
MAX_STEPS_UNSAVED = 1000

logger = logging.getLogger(__name__)


class Summary(NamedTuple):
    kept: int
    dropped: Counter[str]  # rows, by reason
    dev_der: float | None  # of the saved model, which is the best on the dev set


def finetune(
    rows: Iterable[Row],
    output: str | os.PathLike,
    checkpoint: str | os.PathLike,
    *,
    dev: Iterable[Row] = (),
    language: str | Orthography = "ar",
    unknown_marks: str = "token",
    spelling: str = "class",
    epochs: float = 10,
    batch_size: int = 8,
    learning_rate: float = 1e-4,
    seed: int = 0,
    device: str | None = None,
    **training_arguments: Any,
) -> Summary:
    """Train into the folder `output`, which `Diacritizer` and transformers load. The same call resumes.

    Args:
        rows, dev: From `read_manifest`. Rows may be fully, partly or not at all marked.
        checkpoint: A hub name or folder that `AutoModelForCTC` loads, with or without a CTC head.
        unknown_marks: A bare letter in a partly marked row is taught as "token" `<unkdiac>`, as any reading
            in its "lattice", or as "bare".
        spelling: As for `Speller`.
        batch_size: Clips for each device.
        device: "cpu", or by default every GPU that the process sees.
        training_arguments: More for `transformers.TrainingArguments`, such as `gradient_accumulation_steps`.
    """
    if unknown_marks not in UNKNOWN_MARKS:
        raise InputError(f"unknown_marks must be one of {', '.join(UNKNOWN_MARKS)}, got {unknown_marks!r}")
    check_paths(output=output, checkpoint=checkpoint)
    check_positive(epochs=epochs, learning_rate=learning_rate)
    check_whole("batch_size", batch_size, least=1)
    check_whole("seed", seed)
    orthography, checkpoint = get_orthography(language), os.path.expanduser(checkpoint)
    speller = Speller(orthography, spelling, special_tokens=unknown_marks == "token")
    rows, dev = listed(rows, "rows"), listed(dev, "dev")
    settings = {
        "num_train_epochs": epochs,
        "per_device_train_batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
        **training_arguments,
    }
    arguments = _arguments(output, device, bool(dev), settings)
    recipe = {"checkpoint": checkpoint, "language": orthography.name, "spelling": spelling}
    data = {"unknown_marks": unknown_marks, "rows": fingerprint(rows), "dev": fingerprint(dev)}
    with arguments.main_process_first(local=False):
        claim_folder(output, recipe | data | settings | {"processes": arguments.world_size})

    transformers.set_seed(seed)
    network, extractor = read_checkpoint(checkpoint, get_language(language).mms_adapter)
    dropped, dev_dropped = Counter[str](), Counter[str]()
    clips = [(row, len(samples)) for row, samples in readable(rows, extractor.sampling_rate, dropped, LONGEST)]
    dev = [row for row, _ in readable(dev, extractor.sampling_rate, dev_dropped)]
    vocabulary = speller.vocabulary(row.text for row, _ in clips)
    tokenizer = make_tokenizer(vocabulary)
    network = with_vocabulary(network, vocabulary)
    acoustic = huggingface.HuggingFaceModel(network, extractor, tokenizer)
    examples = _examples(clips, speller, acoustic, dropped)
    summaries = [summarize(len(examples), dropped)]
    if dev or dev_dropped:
        summaries.append(summarize(len(dev), dev_dropped, "dev"))
    check_marked([example.row.text for example in examples], orthography, "training")
    check_marked([row.text for row in dev], orthography, "dev")
    if arguments.should_log:
        logger.info("\n".join(summaries))

    clips_a_step = arguments.train_batch_size * arguments.gradient_accumulation_steps * arguments.world_size
    if not training_arguments.keys() & {"save_steps", "eval_steps"}:
        interval = min(MAX_STEPS_UNSAVED, math.ceil(len(examples) / clips_a_step))
        arguments.save_steps = arguments.eval_steps = interval
    arguments.logging_steps = training_arguments.get("logging_steps", arguments.eval_steps)
    trainer = CTCTrainer(acoustic, tokenizer, arguments, examples, dev, orthography, unknown_marks == "lattice")
    with freed_on_failure(output) if arguments.should_save else nullcontext():
        trainer.train(_last_checkpoint(output))
        dev_der = trainer.evaluate().get("eval_der")
    trainer.save_model()
    return Summary(len(examples), dropped, dev_der)


def _arguments(output: str | os.PathLike, device: str | None, has_dev: bool, settings: dict[str, Any]) -> Any:
    chosen = pick_device(device)
    on_gpu = chosen.type == "cuda"
    if device is not None and ":" in str(device):
        raise InputError(f"choose GPUs for training with CUDA_VISIBLE_DEVICES, not with device {device!r}")
    interval = settings.get("save_steps") or settings.get("eval_steps") or MAX_STEPS_UNSAVED
    defaults: dict[str, Any] = {
        "use_cpu": chosen.type == "cpu",
        "bf16": on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        "dataloader_num_workers": min(4, (os.cpu_count() or 1) - 1) if on_gpu else 0,
        "dataloader_pin_memory": on_gpu,
        "warmup_steps": 0.1,
        "eval_strategy": "steps",
        "eval_steps": interval,
        "save_steps": interval,
        "save_total_limit": 2,
        "load_best_model_at_end": has_dev,
        "metric_for_best_model": "der" if has_dev else None,
        "greater_is_better": False,
        "ddp_find_unused_parameters": True,  # LayerDrop skips layers
        "remove_unused_columns": False,
        "disable_tqdm": not sys.stderr.isatty(),
        "report_to": "none",
    }
    try:
        return transformers.TrainingArguments(os.fspath(output), **defaults | settings)
    except (TypeError, ValueError) as error:
        raise InputError(f"bad training arguments: {error}") from error


def _examples(
    clips: list[tuple[Row, int]],
    speller: Speller,
    acoustic: huggingface.HuggingFaceModel,
    dropped: Counter[str],
) -> list[Example]:
    rate = acoustic.sampling_rate
    hop = round(acoustic.frame_duration * rate)
    lost_frames = 25 - len(acoustic(np.zeros(25 * hop, np.float32)))  # to the model's first window
    complete = fully_marked((row.text for row, _ in clips), speller.orthography)
    examples = []
    for (row, length), is_complete in zip(clips, complete, strict=True):
        target = encode(speller.tokens(row.text, complete=is_complete), acoustic.vocabulary)
        if length < chunks.SHORTEST * rate:
            dropped[f"shorter than {chunks.SHORTEST} s"] += 1
        elif frames_needed(target) > length // hop - lost_frames:
            dropped[TOO_FAST] += 1
        else:
            examples.append(Example(row, length, is_complete, target))
    return examples


def _last_checkpoint(output: str | os.PathLike) -> str | None:
    """The newest that was saved whole: its state file is written last."""
    whole = [path.parent for path in Path(output).glob("checkpoint-*/trainer_state.json") if path.stat().st_size]
    return str(max(whole, key=lambda folder: int(folder.name.rpartition("-")[2]))) if whole else None
