"""Each token's own frames, words whose letters come later, and texts with nothing to restore."""

import copy
import dataclasses
import math
import pickle
from string import ascii_uppercase
from unicodedata import normalize

import numpy as np
import pytest
from speech import BARE, SENTENCE, VOCABULARY, every_search, say, tokens_of

from ctcdiac import AlignmentError, Diacritizer, Token, Vocabulary, build_lattice, viterbi
from ctcdiac.orthography.arabic import FATHA

ENGLISH = Vocabulary(["<pad>", "<s>", "</s>", "<unk>", "|", *ascii_uppercase, "'"])


@every_search
@pytest.mark.parametrize("tolerant", [False, True])
def test_each_token_has_its_frames_times_and_score(search, tolerant):
    log_probs = say(SENTENCE).repeat(2, axis=0)
    result = search(log_probs, build_lattice(BARE, VOCABULARY, tolerant=tolerant), frame_duration=0.04)
    expected = [
        Token(text, id_, round(0.16 * at, 4), round(0.16 * at + 0.08, 4), 4 * at, 4 * at + 2, pytest.approx(score))
        for at, text in enumerate(tokens_of(SENTENCE))
        for id_, score in [(VOCABULARY.tokens.index(text), 2 * log_probs[4 * at].max())]
    ]
    assert result.tokens == expected
    assert pickle.loads(pickle.dumps(result)).tokens == expected
    assert result.to_dict()["spoken"] == result.spoken == result.text
    assert result.to_dict()["tokens"][1] == dataclasses.asdict(result.tokens[1])


@every_search
def test_a_subword_is_one_token_and_a_filler_is_none(search):
    vocabulary = Vocabulary(["▁كت", "▁ب", "ب", FATHA, "ن", "▁"], blank=6, word_delimiter="▁")
    log_probs = say(["ن"] * 8 + ["▁كت", FATHA, "ب"], vocabulary)
    result = search(log_probs, build_lattice("كتب", vocabulary, tolerant=True))
    assert [(token.text, token.start_frame) for token in result.tokens] == [("▁كت", 16), (FATHA, 18), ("ب", 20)]


def test_a_word_is_plain_data_before_its_letters_are_read():
    def first_word():
        return viterbi(say(SENTENCE), build_lattice(BARE, VOCABULARY)).words[0]

    word = first_word()
    assert word.letters is word.letters and "".join(letter.text for letter in word.letters) == word.text
    assert first_word() == pickle.loads(pickle.dumps(first_word())) == copy.deepcopy(first_word()) == word
    assert dataclasses.asdict(first_word())["letters"][0]["text"] == word.letters[0].text
    word.letters = []
    assert word.letters == []


@every_search
@pytest.mark.parametrize("tolerant", [False, True])
def test_english_keeps_its_spelling_and_gets_times(search, tolerant):
    text, said = "“Don’t,” said well-read Zoë.", "DON'T|SAID|WELL|READ|ZOE"
    result = search(say([*said], ENGLISH), build_lattice(text, ENGLISH, language="en", tolerant=tolerant))
    assert result.text == text and "".join(token.text for token in result.tokens) == said
    assert [(word.start, word.end) for word in result.words] == [(0, 0.18), (0.24, 0.38), (0.44, 0.78), (0.84, 0.94)]
    assert result.confidence > 0.99


@every_search
def test_a_plain_letter_is_as_sure_as_its_token(search):
    log_probs = say([*"THE|CAT"], ENGLISH, margin=30)
    log_probs[10, [ENGLISH.tokens.index("A"), ENGLISH.tokens.index("U")]] = np.log([0.3, 0.7])
    the, cat = search(log_probs, build_lattice("the cat", ENGLISH, language="en")).words
    assert [letter.confidence for letter in cat.letters] == pytest.approx([1, 0.3, 1], abs=1e-3)
    assert (the.confidence, cat.confidence) == pytest.approx((1, 0.3), abs=1e-3)


@every_search
@pytest.mark.parametrize(
    "text", ["Привет мир", "नमस्ते दुनिया", "안녕 세상", "你好 世界", "كَتَبَ الولد", normalize("NFD", "Été là")]
)
def test_plain_text_may_be_in_any_script(search, text):
    said = [*normalize("NFC", text).lower().replace(" ", "|")]
    vocabulary = Vocabulary(["<pad>", *sorted({*said})])
    result = search(say(said, vocabulary), build_lattice(text, vocabulary, language="plain"))
    assert result.text == text and [token.text for token in result.tokens] == said
    assert all(word.heard and 0.99 < word.confidence < 1 for word in result.words)


def test_a_heap_of_marks_is_carried_through():
    text = "a" + "\u0301\u0302\u0303" * 500
    assert viterbi(say(["A"], ENGLISH), build_lattice(text, ENGLISH, language="plain")).words[0].end == 0.02


def test_a_diacritizer_aligns_english():
    class Model:
        vocabulary, sampling_rate, frame_duration = ENGLISH, 16000, 0.02

        def __call__(self, samples):
            return say([*"IT'S|A|FINE|MORNING"], ENGLISH, margin=20)

    result = Diacritizer(Model(), language="en").decode(Model()(None), "It's a fine morning!")
    assert result.text == "It's a fine morning!" and result.match == 1 and len(result.tokens) == 19
    assert math.isclose(result.words[-1].end, 0.74)


@every_search
def test_a_tokens_score_is_that_of_its_own_frames(search):
    for seed in range(10):
        log_probs = say(SENTENCE, margin=6, noise=1.5, seed=seed).repeat(2, axis=0)
        for token in search(log_probs, build_lattice(BARE, VOCABULARY)).tokens:
            own = log_probs[token.start_frame : token.end_frame, token.id]
            assert token.score == pytest.approx(own.sum(), abs=1e-3)


def test_a_ligature_is_heard_as_its_letters():
    result = viterbi(say([*"FIVE"], ENGLISH), build_lattice("\ufb01ve", ENGLISH, language="en"))
    assert (result.text, [token.text for token in result.tokens]) == ("\ufb01ve", [*"FIVE"])


@pytest.mark.parametrize("language", ["en", "plain"])
def test_a_model_that_has_none_of_a_plain_texts_letters_is_refused(language):
    with pytest.raises(AlignmentError, match="another script"):
        build_lattice("hi there", VOCABULARY, language=language)
    assert viterbi(say(["A"], ENGLISH), build_lattice("a Ω", ENGLISH, language=language)).text == "a Ω"
