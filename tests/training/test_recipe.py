import itertools
import json
import random
import shutil

import numpy as np
import pytest
import soundfile
import torch
from speech import BUILT_IN, VOCABULARY, say, tokens_of

from ctcdiac import Diacritizer, InputError, Orthography, TrainingError
from ctcdiac.acoustic.targets import Spelling, encode
from ctcdiac.acoustic.whisper import is_folder, read_folder, write_folder
from ctcdiac.cli import main
from ctcdiac.languages import get_language
from ctcdiac.languages.arabic import synthetic
from ctcdiac.manifest import read_manifest
from ctcdiac.orthography.arabic import ARABIC, CLASSES
from ctcdiac.training.data import Clip
from ctcdiac.training.recipe import Settings, splicing, train
from ctcdiac.training.recipe.augment import augmented_features
from ctcdiac.training.recipe.labels import WILDCARD, Labeller
from ctcdiac.training.recipe.learners import Criterion

WORDS = ["كَتَبَ", "كُتِبَ", "كُتُبٌ", "عَلِمَ", "عُلِمَ", "عِلْمٌ"]


def write_manifest(path, rows):
    path.write_text("".join(json.dumps({"audio": audio, "text": text}) + "\n" for audio, text in rows))
    return path


def stored_language(folder):
    return json.loads((folder / "acoustic.json").read_text())["language"]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    folder = tmp_path_factory.mktemp("speech")
    for number, word in enumerate(WORDS):
        soundfile.write(folder / f"{number}.wav", synthetic.speak(word), 16000)
    return write_manifest(folder / "train.jsonl", [(f"{n}.wav", word) for n, word in enumerate(WORDS)])


@pytest.mark.slow
@pytest.mark.network
def test_the_command_trains_a_head_that_tells_its_words_apart(manifest, tmp_path, capsys):
    command = ["train", str(manifest), "-o", str(tmp_path), "--epochs", "40", "--batch-seconds", "3"]
    assert main(command) == 0
    diacritizer = Diacritizer(tmp_path, prior=False)
    assert [diacritizer(row.audio, ARABIC.strip(row.text)).text for row in read_manifest(manifest)] == WORDS
    assert main(command) == 1
    assert "already holds a model" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.network
def test_any_spelling_can_be_trained(manifest, tmp_path):
    rows, spell = list(read_manifest(manifest)), Spelling(ARABIC, "fused").tokens
    report = train(rows, tmp_path, dev=rows, spell=spell, settings=Settings(epochs=30, batch_seconds=3))
    assert report.curve[-1].dev_error < 0.4 < report.curve[0].dev_error
    assert "كُ" in read_folder(tmp_path)[1].tokens
    assert stored_language(tmp_path) == "ar"


@pytest.mark.slow
@pytest.mark.network
def test_a_folder_stores_its_language_and_goes_on_in_no_other(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("ctcdiac.training.recipe.run.check_not_blank", lambda *_: None)
    audio, own = str(next(read_manifest(manifest)).audio), Orthography("Mine", {"a": ("a", "á")})
    rows, settings = list(read_manifest(write_manifest(tmp_path / "a.jsonl", [(audio, "má")]))), Settings(epochs=1)
    for name, options in {"cs": {"language": "cs"}, "own": {"language": own}, "spelled": {"spell": list}}.items():
        train(rows, tmp_path / name, settings=settings, **options)
        train(rows, tmp_path / f"{name}-further", start=tmp_path / name, settings=settings, **options)
        assert stored_language(tmp_path / f"{name}-further") == ("cs" if name == "cs" else None)
    for start, language in ("cs", "es"), ("cs", own), ("own", "cs"):
        with pytest.raises(InputError, match="is a model for"):
            train(rows, tmp_path / "refused", start=tmp_path / start, language=language)
    assert not (tmp_path / "refused").exists()


def test_a_second_run_on_one_folder_is_refused(manifest, tmp_path, monkeypatch):
    rows = list(read_manifest(manifest))

    def start_another(*_):
        with pytest.raises(InputError, match="another job is writing"):
            train(rows, tmp_path, settings=Settings(seed=1))
        raise KeyboardInterrupt

    monkeypatch.setattr("ctcdiac.training.recipe.run._Run", start_another)
    with pytest.raises(KeyboardInterrupt):
        train(rows, tmp_path)
    assert [json.loads(path.read_text())["seed"] for path in tmp_path.iterdir()] == [0]


@pytest.mark.slow
@pytest.mark.network
def test_adapting_counts_and_drops_the_pairs_that_cannot_align(manifest, tmp_path):
    good = [(str(row.audio), row.text) for row in read_manifest(manifest)]
    audio = good[0][0]
    bad = [
        (audio, "سَافَرَ صَدِيقِي"),
        (audio, "كَتَبَ " * 30),
        ("gone.wav", "كَتَبَ"),
        (audio, "كَتَبَ 12"),
        (audio, "word"),
    ]
    rows = read_manifest(write_manifest(tmp_path / "mixed.jsonl", good + bad))
    report = train(rows, tmp_path / "model", start=BUILT_IN, settings=Settings(epochs=1))
    assert (report.kept, list(report.dropped.values())) == (len(good), [1] * len(bad))
    assert "text is not what was said" in report.dropped
    assert Diacritizer(tmp_path / "model", prior=False)(good[1][0], "كتب").text == "كُتِبَ"


@pytest.mark.slow
@pytest.mark.network
def test_tuning_the_encoder_changes_its_adapters(manifest, tmp_path):
    settings = Settings(epochs=0.1, batch_seconds=1, learning_rate=1e-4, tune_encoder=True, synthetic=2)
    train(read_manifest(manifest), tmp_path, start=BUILT_IN, settings=settings)
    before, after = (read_folder(folder)[0].encoder.conv1.bias for folder in (BUILT_IN, tmp_path))
    assert 0 < (after - before).abs().max() < 1e-3


@pytest.mark.slow
@pytest.mark.network
def test_a_run_that_diverges_stops(manifest, tmp_path):
    with pytest.raises(TrainingError, match="loss is nan"):
        train(read_manifest(manifest), tmp_path, settings=Settings(batch_seconds=2, learning_rate=1e20))


@pytest.mark.slow
@pytest.mark.network
def test_a_run_that_ends_in_blanks_stops_and_frees_its_folder(manifest, tmp_path):
    network, vocabulary = read_folder(BUILT_IN)
    network.head[-1].bias.data[vocabulary.blank] = 100
    write_folder(tmp_path / "mute", network, vocabulary, "ar")
    rows, output = list(read_manifest(manifest)), tmp_path / "out"
    for aside in ("failed-1", "failed-2"):
        with pytest.raises(TrainingError, match=f"only blanks.*{aside}"):
            train(rows, output, start=tmp_path / "mute", settings=Settings(epochs=1))
        assert (is_folder(output), is_folder(output / aside)) == (False, True)
    train(rows, output, start="built-in", settings=Settings(epochs=1))
    assert is_folder(output)


def test_transcripts_without_the_languages_marks_are_refused(manifest, tmp_path):
    marked = list(read_manifest(manifest))
    for text in ("كتب", "Tiếng Việt"):
        unmarked = list(read_manifest(write_manifest(tmp_path / "rows.jsonl", [(str(marked[0].audio), text)])))
        for name, rows, dev in (("training", unmarked, []), ("dev", marked, unmarked)):
            with pytest.raises(TrainingError, match=f"no {name} transcript has any Arabic marks"):
                train(rows, tmp_path / "model", dev=dev)


def test_bad_settings_are_refused(manifest, tmp_path, capsys):
    for options in (
        {"rows": str(manifest)},
        {"dev": None},
        {"output": None},
        {"start": "hub/id"},
        {"settings": {"seed": 1}},
    ):
        with pytest.raises(InputError, match=f"{next(iter(options))} must"):
            train(**{"rows": read_manifest(manifest), "output": tmp_path} | options)
    for options in ({"epochs": 0}, {"epochs": None}, {"learning_rate": float("nan")}, {"synthetic": 5}, {"seed": "1"}):
        with pytest.raises(InputError, match=next(iter(options))):
            Settings(**options)
    assert main(["train", str(manifest), "-o", str(tmp_path), "--unknown-marks", "bare"]) == 1
    assert "--unknown-marks needs --checkpoint" in capsys.readouterr().err


def test_a_wildcard_sums_over_every_mark_and_has_the_right_gradient():
    criterion, letter = Criterion(VOCABULARY, ARABIC.marks), VOCABULARY.tokens.index("ب")
    logits = torch.randn(2, 5, len(VOCABULARY), dtype=float, generator=torch.Generator().manual_seed(0))
    first, second = logits[0, :2].softmax(-1)
    expected = -(first[letter] * second[[0, *encode(CLASSES[1:], VOCABULARY)]].sum()).log() / 2
    assert criterion(logits[:1].log_softmax(-1), [2], [[[letter, WILDCARD]]]) == pytest.approx(expected)
    words = [[[letter, WILDCARD], [letter]], []]
    assert torch.autograd.gradcheck(
        lambda x: criterion(x.log_softmax(-1), [5, 3], words), logits.requires_grad_(), fast_mode=True
    )


def test_doubtful_marks_are_wildcards_until_they_are_heard():
    labeller, said = Labeller(get_language("ar"), VOCABULARY, as_said=True), "كَتَبَ الْوَلَدْ"
    log_probs = say(said)
    clip = Clip(torch.zeros(0), len(log_probs) / 50, "كَتبَ الوَلَدُ.")
    assert [word.count(WILDCARD) for word in labeller.written(clip)] == [1, 1]
    heard, misfit = labeller.heard(clip, log_probs)
    assert heard.words == [encode(tokens_of(word), VOCABULARY) for word in said.split()]
    assert heard.cuts == (0, 4000, len(log_probs) * 320)
    assert misfit == pytest.approx(0, abs=1e-4)


def test_spliced_audio_keeps_its_words():
    audio = torch.arange(1, 9).repeat_interleave(8000)  # each word's samples are its number
    clip = Clip(audio, 4.0, "", words=[[number] for number in range(1, 9)], cuts=tuple(range(0, 64001, 8000)))
    for batch in itertools.islice(splicing.batches([clip], [], 20, random.Random(0)), 30):
        for samples, length, words in zip(batch.samples, batch.lengths, batch.words, strict=True):
            speech = samples[:length][samples[:length] > 0]
            assert speech[::8000].tolist() == [number for (number,) in words]
            assert len(speech) == 8000 * len(words)


def test_augmented_views_differ_but_keep_their_timing():
    torch.manual_seed(0)
    samples = torch.zeros(12, 24000)  # the last clip stays silent
    samples[:-1, 8000:12000] = torch.randn(4000) / 4
    features = augmented_features(samples, torch.full((12,), 20000), frames=100, views=2)
    assert features.shape == (24, 100, 80)
    assert features.isfinite().all()
    assert not torch.allclose(features[0], features[12], atol=0.1)
    loud = features.mean((0, 2)) > features.mean((0, 2)).max() - 0.15
    assert 35 <= np.flatnonzero(loud)[0] < np.flatnonzero(loud)[-1] <= 65


def test_synthetic_phrases_vary_only_the_marks():
    phrases = itertools.islice(synthetic.phrases(["كَتَبَ الدَّرْسَ، بدون"], random.Random(0)), 100)
    words = {word for phrase in phrases for word in phrase.split()}
    assert {ARABIC.strip(word) for word in words} == {"كتب", "الدرس"}
    assert {"كَتَبَ", "كَتَبْ"} < words
    assert len(words) > 50
