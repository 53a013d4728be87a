"""Train the Arabic text prior on marked text, which may be partly marked and in any common spelling."""

import argparse
import lzma
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from torch import Tensor

from ..errors import Error, InputError, TrainingError
from ..languages.arabic.prior_network import NAME, Network, load_network, save_network
from ..manifest import open_manifest
from ..orthography.conventions import POSSIBLE, UNKNOWN
from ..runtime import storage
from ..runtime.device import pick_device
from .fragments import Corpus, batches, encode_corpus, join
from .guards import check_loss, check_positive


def train_prior(
    corpora: Sequence[Corpus],
    dev: Mapping[str, Corpus],
    output: Path,
    *,
    seconds: float,
    batch_size: int,
    learning_rate: float = 3e-3,
    start: Path | None = None,
    width: int = 512,
) -> None:
    """Train for a fixed time, on a GPU if there is one, and write a folder for `load_prior`.

    A corpus that is listed several times counts that much more. `dev` sets the temperature.
    `start` is an earlier run's folder to go on from.
    """
    if storage.holds(output, NAME):
        raise TrainingError(f"{output} already holds a prior: name a new folder, and to go on, start from this one")
    torch.manual_seed(0)
    device = pick_device()
    on_gpu = device.type == "cuda"
    corpus, possible = join(corpora).to(device), torch.from_numpy(POSSIBLE).to(device)
    network = (load_network(start) if start else Network(width)).to(device)
    optimizers, scaler = _optimizers(network, on_gpu), torch.amp.GradScaler(enabled=on_gpu)
    output.mkdir(parents=True, exist_ok=True)  # a bad path fails now, not after the training

    began, progress, step = monotonic(), 0.0, 0
    while progress < 1:
        total, letters = torch.zeros(2, device=device)
        for batch in batches(corpus, batch_size, augment=True):
            with torch.autocast("cuda", enabled=on_gpu):
                logits = network(batch.symbols, batch.typed, batch.words)
            loss = _loss(logits.float(), possible[batch.labels])
            network.zero_grad()
            scaler.scale(loss / batch_size).backward()
            for optimizer in optimizers:
                scaler.unscale_(optimizer)
                optimizer.param_groups[0]["lr"] = learning_rate * min(step / 100, 1) * (1 - progress)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            for optimizer in optimizers:
                scaler.step(optimizer)
            scaler.update()
            total, letters, step = total + loss.detach(), letters + (batch.labels != UNKNOWN).sum(), step + 1
            if (progress := (monotonic() - began) / seconds) >= 1:
                break
        check_loss(float(total), step)
        print(f"step {step}: {letters:,.0f} more letters, {total / letters:.4f} nats each", flush=True)
        save_network(network, output)
    if dev:
        _calibrate(network, {name: part.to(device) for name, part in dev.items()})
        save_network(network, output)


def _optimizers(network: Network, on_gpu: bool) -> list[torch.optim.Optimizer]:
    inner = [*network.letters.parameters(), *network.words.parameters(), *network.readings.parameters()]
    matrices = [parameter for parameter in inner if parameter.ndim == 2]
    others = [parameter for parameter in network.parameters() if all(parameter is not m for m in matrices)]
    adam = partial(torch.optim.AdamW, betas=(0.9, 0.98), fused=True)
    # Muon learns more from a step, but it multiplies in bfloat16, which is very slow on most CPUs.
    first = partial(torch.optim.Muon, adjust_lr_fn="match_rms_adamw") if on_gpu else adam
    return [first(matrices, weight_decay=0.1), adam(others, weight_decay=0.0)]


def _loss(logits: Tensor, possible: Tensor) -> Tensor:
    """The summed negative log-probability of the possible readings: nothing, where all are possible."""
    return (logits.logsumexp(-1) - logits.masked_fill(~possible, -1e4).logsumexp(-1)).sum()


@torch.no_grad()
def _predict(network: Network, corpus: Corpus) -> tuple[Tensor, Tensor]:
    """The logits and the label of each letter whose reading is known."""
    logits, labels = [], []
    for batch in batches(corpus, 20_000, augment=False):
        known = batch.labels < UNKNOWN
        logits.append(network.eval()(batch.symbols, batch.typed, batch.words)[known])
        labels.append(batch.labels[known])
    return torch.cat(logits), torch.cat(labels)


def _calibrate(network: Network, dev: Mapping[str, Corpus]) -> None:
    """Fold into the network the temperature that is best on average over the dev sets, and report on each."""
    predictions = {name: _predict(network, corpus) for name, corpus in dev.items()}
    entropy = torch.nn.functional.cross_entropy
    temperature = min(
        np.arange(0.8, 2.5, 0.05),
        key=lambda t: sum(float(entropy(x / t, y)) for x, y in predictions.values()),
    )
    for parameter in network.head.parameters():
        parameter.data /= temperature
    print(f"temperature {temperature:.2f}")
    for name, (logits, labels) in predictions.items():
        errors = (logits.argmax(1) != labels).float().mean()
        print(f"{name}: {errors:.2%} of known letters wrong, {entropy(logits / temperature, labels):.4f} nats")


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, which may be compressed with xz, or the transcripts of a .jsonl manifest."""
    if path.suffix == ".jsonl":
        return list(dict.fromkeys(row.text for row in open_manifest(path)))
    try:
        with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return file.read().splitlines()
    except (lzma.LZMAError, EOFError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text, plain or in xz: {error}") from error


def hold_out(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """Lines to train on, and lines to calibrate on: every 40th run of 20, up to 1,000."""
    parts: tuple[list[str], list[str]] = [], []
    for index, line in enumerate(lines):
        parts[index // 20 % 40 == 39 and index < 40_000].append(line)
    return parts


def _encode_marked(lines: list[str], path: Path) -> Corpus:
    corpus = encode_corpus(lines or [""])
    if not ((corpus.labels > 0) & (corpus.labels < UNKNOWN)).any():
        raise InputError(f"{path} has no marked Arabic text")
    return corpus


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m ctcdiac.training.prior", description=__doc__)
    parser.add_argument("texts", nargs="+", metavar="FILE[:REPEATS]", help="UTF-8 text, .xz, or a .jsonl manifest")
    parser.add_argument("--dev", nargs="*", type=Path, default=[], help="more files to calibrate on")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder for the prior")
    parser.add_argument("--seconds", type=float, required=True, help="how long to train")
    parser.add_argument("--batch-size", type=int, default=4000, help="characters a step; on a GPU, 32000 or more")
    parser.add_argument("--learning-rate", type=float, default=3e-3, help="its peak; to adapt a prior, try 2e-4")
    parser.add_argument("--start", type=Path, help="a prior's folder to go on from")
    args = parser.parse_args(argv)
    options = {name: getattr(args, name) for name in ("seconds", "batch_size", "learning_rate")}
    check_positive(**options)

    corpora, dev = [], {str(path): _encode_marked(read_lines(path), path) for path in args.dev}
    for text in args.texts:
        name, _, repeats = text.rpartition(":")
        path, count = (Path(name), int(repeats)) if repeats.isdecimal() and int(repeats) else (Path(text), 1)
        lines, held = hold_out(read_lines(path))
        corpora += [_encode_marked(lines, path)] * count
        if held:
            dev[f"held out of {path}"] = _encode_marked(held, path)
    train_prior(corpora, dev, args.output, start=args.start, **options)


if __name__ == "__main__":
    try:
        main()
    except (Error, OSError) as error:
        sys.exit(f"ctcdiac: {error}")
