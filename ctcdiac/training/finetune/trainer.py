"""transformers' Trainer, with our losses, dev score and guards."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from accelerate.utils import broadcast_object_list
from transformers.trainer_pt_utils import get_length_grouped_indices

from ...acoustic import chunks
from ...acoustic.huggingface import HuggingFaceModel, count_frames, extract, quietly
from ...lattice import build_lattice
from ...manifest import Row
from ...orthography import Orthography
from ..examples import read_samples
from ..guards import PROBED_CLIPS, check_loss, check_not_blank, check_not_nan
from ..loss import lattice_loss
from ..scoring import dev_der


@dataclass(frozen=True)
class Example:
    row: Row
    length: int  # in samples
    complete: bool  # its bare letters are known to be bare
    target: list[int]


class CTCTrainer(transformers.Trainer):
    """Trains `acoustic.network` on `examples`, and scores it on `dev` by DER."""

    loss_is_scaled_for_ga = False

    def __init__(
        self,
        acoustic: HuggingFaceModel,
        tokenizer: Any,
        arguments: transformers.TrainingArguments,
        examples: list[Example],
        dev: list[Row],
        orthography: Orthography,
        use_lattice: bool,
    ) -> None:
        self.probed = dev or [example.row for example in examples[:PROBED_CLIPS]]
        super().__init__(
            acoustic.network,
            arguments,
            data_collator=functools.partial(_collate, acoustic.extractor),
            train_dataset=examples,
            eval_dataset=self.probed,
            processing_class=tokenizer,
        )
        self.acoustic, self.examples, self.dev = acoustic, examples, dev
        self.orthography, self.use_lattice = orthography, use_lattice

    def compute_loss(self, model: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> torch.Tensor:
        """The batch's negative log-likelihood for each target token."""
        batch: list[Example] = inputs.pop("examples")
        frames = count_frames(self.acoustic.network, inputs, [example.length for example in batch])
        log_probs = model(**inputs).logits.float().log_softmax(-1)
        vocabulary, sizes = self.acoustic.vocabulary, [len(example.target) for example in batch]
        if self.use_lattice:
            lattices = [
                build_lattice(example.row.text, vocabulary, language=self.orthography, complete=example.complete)
                for example in batch
            ]
            total = lattice_loss(log_probs, lattices, frames).sum()
        else:
            targets = torch.tensor([column for example in batch for column in example.target])
            total = torch.nn.functional.ctc_loss(
                log_probs.transpose(0, 1), targets, frames, torch.tensor(sizes), vocabulary.blank, "sum"
            )
        check_loss(total.item(), self.state.global_step + 1)
        return total / sum(sizes)

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        """Each clip runs alone, as it will in use: padding would change its frames."""
        rows, acoustic = self.probed, self.acoustic
        outputs = [chunks.log_probs(acoustic, read_samples(row, acoustic.sampling_rate)) for row in rows]
        check_not_nan(outputs)
        if 2 * self.state.global_step > self.state.max_steps:
            check_not_blank(outputs, acoustic.vocabulary.blank)
        scores = {}
        if self.dev:
            scores["eval_der"] = dev_der([row.text for row in rows], outputs, acoustic.vocabulary, self.orthography)
        [scores] = broadcast_object_list([scores])  # every process must pick the same best checkpoint
        if scores:
            self.log(scores)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, scores)
        return scores

    def save_model(self, output_dir: str | None = None, *args: Any, **options: Any) -> None:
        with quietly():
            super().save_model(output_dir, *args, **options)
        if self.args.should_save:
            self.acoustic.extractor.save_pretrained(output_dir or self.args.output_dir)

    def _get_train_sampler(self, *_: Any) -> torch.utils.data.Sampler:
        return _SimilarLengths([example.length for example in self.examples], self.args)


class _SimilarLengths(torch.utils.data.Sampler):
    """Batches of clips of like length. Seed and epoch fix the order, so a resumed run repeats it."""

    def __init__(self, lengths: list[int], arguments: transformers.TrainingArguments) -> None:
        self.lengths, self.batch_size, self.seed = lengths, arguments.train_batch_size, arguments.seed
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.seed + self.epoch)
        return iter(get_length_grouped_indices(self.lengths, self.batch_size, generator=generator))


def _collate(extractor: Any, batch: Sequence[Example]) -> dict[str, Any]:
    clips = [read_samples(example.row, extractor.sampling_rate) for example in batch]
    return {**extract(extractor, clips), "examples": list(batch)}
