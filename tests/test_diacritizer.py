"""`Diacritizer` around a model that says what it is told to."""

import pickle
import tracemalloc

import numpy as np
import pytest
from speech import BARE, SENTENCE, VOCABULARY, random_text, say

import ctcdiac
from ctcdiac import AlignmentError, Diacritizer, InputError, ModelError, Vocabulary
from ctcdiac.orthography.arabic import ARABIC
from ctcdiac.orthography.table import tabulate

AUDIO = np.zeros(16000)


class Scripted:
    sampling_rate, frame_duration = 16000, 0.02

    def __init__(self, log_probs, vocabulary=VOCABULARY):
        self.log_probs, self.vocabulary = log_probs, vocabulary

    def __call__(self, samples):
        return self.log_probs


def restore(log_probs, text, **options):
    return ctcdiac.diacritize(AUDIO, text, 16000, model=Scripted(log_probs), **{"prior": False} | options)


def test_it_restores_a_sentence_and_pickles():
    diacritizer = Diacritizer(Scripted(say(SENTENCE)), prior=False)
    result = diacritizer(AUDIO, BARE, 16000)
    assert result.text == SENTENCE
    assert pickle.loads(pickle.dumps(diacritizer))(AUDIO, BARE, 16000) == result
    assert diacritizer.decode([(say(SENTENCE) + 5).tolist()], BARE).confidence == pytest.approx(result.confidence)


@pytest.mark.parametrize("text", ["", " \n", "hello, 42"])
@pytest.mark.parametrize("options", [{}, {"prior": True}, {"pausal": True}])
def test_text_with_nothing_to_mark_comes_back(text, options):
    assert restore(say(SENTENCE), text, **options) == text


@pytest.mark.parametrize(
    ("log_probs", "error", "message"),
    [
        (say(random_text(12, seed=0)), AlignmentError, "most of the text is not in the audio: . of its 34 letters"),
        (say(["<pad>"] * 100), AlignmentError, "heard no speech"),
        (say(SENTENCE)[:20], AlignmentError, "needs 34 frames, and there are 20"),
        (np.exp(say(SENTENCE)), InputError, "plain probabilities"),
        (np.full((50, 52), np.nan), InputError, "NaN"),
    ],
)
def test_the_wrong_audio_gives_no_answer(log_probs, error, message):
    with pytest.raises(error, match=message):
        restore(log_probs, BARE)


def test_a_model_that_is_unsure_of_everything_has_heard_nothing():
    with pytest.raises(AlignmentError, match="heard no speech"):
        restore(say(["<pad>"] * 100, margin=1), "لا")


def test_a_model_for_another_script_fails_before_the_audio_is_read():
    with pytest.raises(ModelError, match="another script"):
        ctcdiac.diacritize("missing.wav", BARE, model=Scripted(None, Vocabulary(["_", "|", "A"])), prior=False)


def test_a_model_for_another_language_needs_its_language():
    vocabulary = Vocabulary(["_", "|", "e", "ê", "t"])
    model = Scripted(say([*"tête"], vocabulary), vocabulary)
    assert ctcdiac.diacritize(AUDIO, "tete", 16000, model=model, language="fr") == "tête"
    with pytest.raises(ModelError, match=r"no Arabic letters.*the text's language"):
        ctcdiac.diacritize(AUDIO, "tete", 16000, model=model)


def test_the_priors_weight():
    def damma(text):
        return np.where(np.arange(15) == 2, 0, -3.0) * np.ones((len(text), 1))

    assert restore(say("كَتَبَ"), "كتب", prior=damma) == "كَتَبَ"
    assert restore(say("كَتَبَ"), "كتب", prior=damma, prior_weight=4) == "كُتُبُ"
    assert restore(say("كَتَبَ"), "كتب", prior=damma, prior_weight=1000) == "كُتُبُ"


def test_pausal_endings_need_no_prior():
    assert restore(say("جَاءَ الْوَلَد"), "جاء غنم الولد") == "جَاءَ غنم الْوَلَدْ"
    assert restore(say("جَاءَ الْوَلَد"), "جاء غنم الولد", pausal=True) == "جَاءَ غنم الْوَلَدْ"
    assert restore(say("جَاءَ الْوَلَدُ"), "جاء الولد", pausal=True) == "جَاءَ الْوَلَدُ"


@pytest.mark.parametrize(
    "options",
    [
        {"prior": "ar"},
        {"prior_weight": -1},
        {"prior_weight": None},
        {"min_confidence": 2},
        {"pausal": "no"},
        {"language": "fr", "pausal": True},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=[*options][-1]):
        Diacritizer(Scripted(None), **options)


@pytest.mark.parametrize("text", ["", "hello there", "??? ????"])
def test_a_text_with_no_letter_has_no_confidence(text):
    assert Diacritizer(Scripted(None), prior=False).decode(say(SENTENCE), text).confidence == 0


@pytest.mark.parametrize("repeats", [6, 5000])
def test_a_text_that_cannot_fit_never_reaches_the_prior(repeats):
    with pytest.raises(AlignmentError, match="too long for its audio"):
        restore(say(SENTENCE), f"{BARE} " * repeats, prior=lambda text: pytest.fail("the prior ran"))


def test_a_text_whose_end_was_not_read_need_not_fit():
    log_probs, text = say(ARABIC.strip(SENTENCE), pause=0), f"{BARE} غضنفر شقيق"
    assert len(log_probs) < len(text)
    result = Diacritizer(Scripted(None), prior=lambda text: np.zeros((43, 15))).decode(log_probs, text)
    assert [word.heard for word in result.words] == [True] * 9 + [False] * 2


def test_a_pickled_orthography_is_still_its_language():
    diacritizer = Diacritizer(Scripted(None), pickle.loads(pickle.dumps(ARABIC)), pausal=True)
    assert diacritizer.prior is ctcdiac.load_prior("ar")


@pytest.mark.parametrize("run", ["\u064e\u0651", "\u0640", "\u0670\u0323"], ids=["marks", "tatweel", "other marks"])
def test_a_long_run_on_one_letter_takes_linear_memory(run):
    text = f"{BARE} ب{run * 20_000} ب{run * 40}"
    diacritizer = Diacritizer(Scripted(None))
    diacritizer.decode(say(SENTENCE), f"{BARE} ب")
    tracemalloc.start()
    try:
        result, peak = diacritizer.decode(say(SENTENCE), text), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1000 * len(text) and ARABIC.strip(result.text) == ARABIC.strip(text)
    units, index, _ = tabulate(text, ARABIC)
    assert [units[kind] for kind in index] == ARABIC.split(text)
