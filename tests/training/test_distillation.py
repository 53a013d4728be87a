"""Other encoders, and a teacher with its student, on tiny random Whispers. The speech is bands of noise."""

import json
import shutil

import numpy as np
import pytest
import soundfile
import torch
import transformers

from ctcdiac import Diacritizer, InputError, ModelError, Vocabulary
from ctcdiac.acoustic.features import RATE, features
from ctcdiac.acoustic.network import Network, Shape
from ctcdiac.acoustic.whisper import WhisperCTC
from ctcdiac.cli import main
from ctcdiac.orthography.arabic import ARABIC
from ctcdiac.training.recipe import augment, learners
from ctcdiac.training.recipe.learners import as_teacher

WORDS = ["كَتَبَ", "كُتِبَ", "بَتَكَ", "تُبِكَ"]


def whisper(mels=80, layers=2, heads=1):
    torch.manual_seed(0)
    sizes = {"d_model": 64, "encoder_ffn_dim": 64, "decoder_ffn_dim": 8, "decoder_layers": 1, "init_std": 0.1}
    tokens = {"vocab_size": 4, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1, "decoder_start_token_id": 1}
    attention = {"encoder_layers": layers, "encoder_attention_heads": heads, "decoder_attention_heads": 1}
    config = transformers.WhisperConfig(num_mel_bins=mels, **sizes, **tokens, **attention)
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.model.encoder.conv2.weight.data *= 10  # so that the sound outweighs its position
    return model


@pytest.mark.slow
def test_a_sharded_half_precision_encoder_with_128_bands_is_whispers_own(tmp_path):
    model = whisper(mels=128).half()
    model.save_pretrained(tmp_path, max_shard_size="100KB")
    assert not (tmp_path / "model.safetensors").exists()
    samples = np.random.default_rng(0).normal(0, 0.1, 30 * RATE).astype("f4")
    theirs = transformers.WhisperFeatureExtractor(feature_size=128)(samples, sampling_rate=RATE, return_tensors="pt")
    theirs, ours = theirs.input_features, features(torch.from_numpy(samples)[None], 128)
    assert (ours - theirs.mT)[0, 2:].std() < 1e-3  # but for the level, and the padding of the first window
    encoder = Network(Shape.of(str(tmp_path)).frozen(), 3).encoder.eval()
    expected = model.float().model.encoder(theirs).last_hidden_state
    assert torch.allclose(encoder(theirs.mT)[..., 64:], expected, atol=1e-3)


@pytest.mark.slow
def test_a_large_encoder_is_cut_short_and_others_are_refused(tmp_path):
    whisper(layers=32).save_pretrained(tmp_path / "large")
    assert Shape.of(str(tmp_path / "large")) == Shape(str(tmp_path / "large"), None, 24, 6, True, 16, 384, 3)
    whisper(heads=2).save_pretrained(tmp_path / "narrow")
    transformers.Wav2Vec2Config().save_pretrained(tmp_path / "other")
    for name, message in {"narrow": "not a Whisper", "other": "not a Whisper", "gone": "no such folder"}.items():
        with pytest.raises(ModelError, match=message):
            Shape.of(str(tmp_path / name))
    shape = Shape.of(str(tmp_path / "large"))
    shutil.rmtree(tmp_path / "large")
    with pytest.raises(ModelError, match=r"there is no .*large.model\.safetensors$"):
        Network(shape, 3)


@pytest.mark.slow
@pytest.mark.network
def test_a_hub_encoder_is_pinned_to_its_revision():
    shape = Shape.of("openai/whisper-tiny")
    assert (len(shape.revision), shape.layers) == (40, 4)
    assert Network(shape, 3)(torch.zeros(1, 10, 80)).shape == (1, 5, 3)


@pytest.mark.slow
def test_a_teacher_speaks_in_its_students_columns(tmp_path):
    whisper().save_pretrained(tmp_path)
    own, cpu = Vocabulary(["<pad>", "|", *"abcdefghijk"]), torch.device("cpu")
    network, x = Network(Shape.of(str(tmp_path)), len(own)).eval(), torch.randn(1, 10, 80)
    before = network(x)
    after = as_teacher(network, own, Vocabulary(["<pad>", "|", "z", *"abcdefghij"]), cpu)(x)
    assert torch.allclose(after[..., 3:], before[..., 2:-1], atol=1e-5)
    assert after.softmax(-1)[..., 2].max() < 1e-9
    with pytest.raises(InputError, match="spells otherwise"):
        as_teacher(network, own, Vocabulary(["<pad>", "|", *"xyz"]), cpu)


def speak(text, rng):
    """Noise in a band of its own for each letter and each mark."""
    edges, hertz = [0, 500, 1000, 1700, 2800, 4700, 8000], np.fft.rfftfreq(1000, 1 / RATE)
    bands = ((edges[i] < hertz) & (hertz < edges[i + 1]) for i in map("كَتُبِ".index, text))
    sounds = [np.fft.irfft(band * np.exp(2j * np.pi * rng.random(len(hertz)))) * np.hanning(1000) for band in bands]
    return np.pad(np.concatenate(sounds), 1000).astype("f4")


def tune(rng, seconds=6):
    """Chords, which this language lacks."""
    time = np.arange(RATE // 4) / RATE
    chords = (np.sin(2 * np.pi * rng.uniform(200, 600) * np.outer([1, 3, 9], time)).mean(0) for _ in range(4 * seconds))
    return np.concatenate(list(chords)).astype("f4")


@pytest.mark.slow
def test_a_student_learns_from_its_teacher_the_marks_that_its_texts_lack(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for damage in (
        "_change_voice",
        "_reverberate",
        "_add_noise",
        "_transmit",
        "_mask",
    ):  # they would turn one band into another
        monkeypatch.setattr(augment, damage, lambda batch: batch)
    monkeypatch.setattr(learners.splicing, "LONGEST", RATE)  # short utterances are aligned sooner
    rng = np.random.default_rng(0)
    whisper(mels=128).save_pretrained("big")
    whisper().save_pretrained("small")
    for folder in ("music", "voices"):
        (tmp_path / folder).mkdir()
    soundfile.write("music/tune.wav", tune(rng, 20), RATE)
    soundfile.write(
        "voices/long.wav", np.concatenate([speak(rng.permutation(list("كَتُبِ")), rng) for _ in range(40)]), RATE
    )
    for number, word in enumerate(WORDS * 4):
        soundfile.write(f"{number}.wav", speak(word, rng), RATE)
    for name, spell in {"marked": str, "bare": ARABIC.strip}.items():
        rows = ({"audio": f"{number}.wav", "text": spell(word)} for number, word in enumerate(WORDS * 4))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    common = "--music music --batch-seconds 4 --epochs 130 --learning-rate 0.002"
    assert main(f"train marked.jsonl -o teacher --dev marked.jsonl --encoder big {common}".split()) == 0

    heard, batches = [], learners.splicing.batches

    def watched(clips, *arguments):
        for batch in batches(clips, *arguments):
            heard.append(clips[0].text)
            yield batch

    monkeypatch.setattr(learners.splicing, "batches", watched)
    student = "train bare.jsonl -o student --encoder small --teacher teacher --untranscribed voices --dev bare.jsonl"
    assert main(f"{student} {common}".split()) == 0
    assert 0.05 < heard.count("") / len(heard) < 0.3  # the batches that only the teacher labels
    assert "dev letters wrong 0.00%" in caplog.messages[-1]

    monkeypatch.chdir(tmp_path / "music")  # the encoder is found from anywhere
    for name, mels in ("teacher", 128), ("student", 80):
        model = WhisperCTC.load(tmp_path / name)
        assert model.network.encoder.mels == mels
        diacritizer = Diacritizer(model, prior=False)
        assert [diacritizer(speak(word, rng), ARABIC.strip(word), RATE).text for word in WORDS] == WORDS
        assert (model(tune(rng)).argmax(1) > 1).sum() <= 1
