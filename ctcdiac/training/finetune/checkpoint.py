"""A Hugging Face checkpoint, given a new vocabulary to be fine-tuned on."""

import copy
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers

from ...acoustic import huggingface
from ...acoustic.hub import loading
from ...acoustic.targets import BLANK, DELIMITER
from ...errors import ModelError
from ...vocabulary import Vocabulary

HEADS = ("lm_head", "ctc_head")


def read_checkpoint(name: str, adapter: str | None) -> tuple[Any, Any]:
    """The network and its feature extractor. Only the head may be missing."""
    with loading(name), huggingface.quietly():
        network, missing = huggingface.read_network(name, adapter)
        if missing := [key for key in missing if not key.startswith(HEADS)]:
            raise ModelError(f"{name} is incomplete: it has no weights for {missing[0]}")
        return network, huggingface.read_extractor(network.name_or_path)


def with_vocabulary(network: Any, vocabulary: Vocabulary) -> Any:
    """`network` with a head for `vocabulary`. The tokens that it already wrote keep their weights."""
    config = copy.deepcopy(network.config)
    for part in (config, getattr(config, "encoder_config", None)):  # Granite's encoder predicts tokens too
        if hasattr(part, "vocab_size"):
            part.vocab_size = len(vocabulary)  # type: ignore[union-attr]
    for name in ("pad_token_id", "blank_token_id"):
        if hasattr(config, name):
            setattr(config, name, vocabulary.blank)
    setattr(config, huggingface.FORMAT_KEY, huggingface.FORMAT_VERSION)

    known, old_head = _known_tokens(network), copy.deepcopy(_head(network))
    body = {name: tensor for name, tensor in network.state_dict().items() if not name.startswith(HEADS)}
    network = huggingface.rebuild(type(network), config, body, torch.float32)
    head = _head(network)
    with torch.no_grad():
        head.weight.normal_(0, 0.02)
        head.bias.zero_()
        for column, token in enumerate(vocabulary.tokens):
            if token in known:
                head.weight[column] = old_head.weight[known[token]]
                head.bias[column] = old_head.bias[known[token]]
    if hasattr(network, "freeze_feature_encoder"):
        network.freeze_feature_encoder()
    return network


def make_tokenizer(vocabulary: Vocabulary) -> Any:
    """The tokenizer with which plain transformers reads the model's output."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vocab.json")
        path.write_text(json.dumps({token: column for column, token in enumerate(vocabulary.tokens)}))
        return transformers.Wav2Vec2CTCTokenizer(
            path,
            pad_token=vocabulary.tokens[vocabulary.blank],
            word_delimiter_token=vocabulary.word_delimiter,
            bos_token=None,
            eos_token=None,
        )


def _head(network: Any) -> Any:
    return next(getattr(network, name) for name in HEADS if hasattr(network, name))


def _known_tokens(network: Any) -> dict[str, int]:
    """The old head's columns, under the names that our vocabularies give them."""
    with suppress(ModelError):  # a checkpoint that was only pre-trained has no tokenizer
        with loading(network.name_or_path), huggingface.quietly():
            tokenizer = huggingface.read_processor(network)[1]
        old = huggingface.read_vocabulary(tokenizer, network.config, len(_head(network).weight))
        known = {DELIMITER if t == old.word_delimiter else t.lower(): i for i, t in enumerate(old.tokens)}
        return known | {BLANK: old.blank}
    return {}
