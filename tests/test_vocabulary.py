"""Token lists as tokenizers give them, read through `build_lattice`."""

from collections import Counter
from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripts import EVERY, texts
from speech import SENTENCE, VOCABULARY, say, tokens_of

from ctcdiac import InputError, Vocabulary, build_lattice, viterbi
from ctcdiac.orthography.arabic import ARABIC, DAMMA, FATHA

LEFTOVERS = ["<s>", "</s>", "[UNK]", "<0x0A>", "", " ", "\xa0", "\u200f", "'", "-", "?", "1", "e", "ﻻ", "ی", "ٱ", "ـ"]


def heard(text, said, vocabulary):
    """The best path, which must be the one that was said."""
    log_probs = say(said, vocabulary)
    result = viterbi(log_probs, build_lattice(text, vocabulary))
    assert result.score == pytest.approx(log_probs.max(1).sum(), abs=1e-3)
    return result.text


@settings(max_examples=40)
@given(st.randoms(), st.sampled_from(["|", "/", "_"]), st.booleans(), st.booleans())
def test_the_order_of_columns_and_unused_tokens_change_nothing(rng, delimiter, unnamed_blank, as_mapping):
    tokens = [delimiter, *VOCABULARY.tokens[2:], *rng.sample(LEFTOVERS, 8), *["[PAD]"] * (not unnamed_blank)]
    rng.shuffle(tokens)
    blank = len(tokens) if unnamed_blank else tokens.index("[PAD]")
    mapping = {token: tokens.index(token) for token in sorted(tokens)}
    vocabulary = Vocabulary(mapping if as_mapping else np.array(tokens), blank, delimiter)
    said = [delimiter if token == "|" else token for token in tokens_of(SENTENCE)]
    assert heard(ARABIC.strip(SENTENCE), said, vocabulary) == SENTENCE


@pytest.mark.parametrize("language", ["ar", "he", "tr", "vi", "hindi"])
@pytest.mark.parametrize("delimiter", ["|", "▁", "##", None])
@settings(max_examples=15)
@given(data=st.data())
def test_nothing_but_marks_changes_whatever_the_tokens(language, delimiter, data):
    orthography = EVERY[language]
    forms = "".join(form for forms in orthography.readings.values() for form in forms)
    characters = sorted(set(normalize(data.draw(st.sampled_from(["NFC", "NFD"])), forms)))
    subwords = [delimiter + character for character in characters] if delimiter in ("▁", "##") else []
    vocabulary = Vocabulary(["<pad>", "|", "▁", *characters, *subwords], 0, delimiter)
    text = data.draw(texts(orthography))
    logits = np.random.default_rng(0).normal(0, 3, (8 * len(text) + 1, len(vocabulary)))
    output = viterbi(logits, build_lattice(text, vocabulary, language=orthography)).text
    assert orthography.strip(output) == orthography.strip(text)
    typed, written = (Counter(filter(orthography.attaches, normalize("NFD", t))) for t in (text, output))
    assert typed <= written


def test_a_leftover_space_is_not_taken_for_the_delimiter():
    vocabulary = Vocabulary(["<pad>", " ", "|", "ب", FATHA])
    assert heard("ب ب", ["ب", "|", "ب", FATHA], vocabulary) == "ب بَ"


def test_each_column_of_a_repeated_delimiter_counts():
    vocabulary = Vocabulary(["<pad>", "|", "ب", FATHA, "|"])
    result = viterbi(20 * np.eye(5)[[2, 1, 2, 4, 2, 3]] - 20, build_lattice("ب ب ب", vocabulary))
    assert (result.text, result.score) == ("ب ب بَ", pytest.approx(0, abs=1e-3))


def test_a_model_may_write_a_letters_variant():
    vocabulary = Vocabulary([*VOCABULARY.tokens, "ٱ", "ک"])
    assert heard("اكل", ["ٱ", "ک", DAMMA, "ل"], vocabulary) == "اكُل"
    assert heard("ٱکل", ["ا", "ك", DAMMA, "ل"], vocabulary) == "ٱکُل"


def test_wordpiece_tokens_begin_a_word_unless_they_say_otherwise():
    vocabulary = Vocabulary(["[PAD]", "ب", "بَ", "##ب", "##" + DAMMA, "##تَ"], word_delimiter="##")
    assert heard("بت بب", ["ب", "##" + DAMMA, "##تَ", "بَ", "##ب"], vocabulary) == "بُتَ بَب"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([None], "got NoneType"),
        ([{"<pad>", "|"}], "column order"),
        ([[b"<pad>", b"|"]], "strings, got b'<pad>'"),
        ([{"ara": {"<pad>": 0, "|": 1}}], r"tokens\['ara'\]"),
        ([{"<pad>": [0], "|": [1]}], "ids must be"),
        ([["<pad>", "|"], None], "blank must be"),
        ([["<pad>", "|"], 1], "not among the tokens"),
        ([["<pad>", "|", " "], 0, 1], "not among the tokens"),
        ([["<pad>", "|", "▁a", "▁b"]], "pass word_delimiter='▁'"),
        ([["<pad>", "a", "##a", "##b"], 0, None], "pass word_delimiter='##'"),
        ([["ب", "|", FATHA]], "blank=0 is the token 'ب'.*perhaps 3 for an unnamed"),
        ([[FATHA, "|", "ب", "[PAD]"]], r"perhaps 3 for \[PAD\]"),
        ([["'", "|", "a", "<pad>"]], "perhaps 3 for <pad>"),
        ([["<unk>", "▁a", "b", "<blk>"], 0, "▁"], "perhaps 3 for <blk>"),
        ([["▁a", "▁b", "b"], 0, "▁"], "blank=0 is the token '▁a'"),
    ],
)
def test_tokens_that_cannot_be_read_say_why(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Vocabulary(*arguments)


@pytest.mark.parametrize("tokens", [["<unk>", "|"], ["<s>", "|", "<pad>"], ["_", "|", "<pad>"], ["ε", "|"], ["", "|"]])
def test_other_toolkits_blanks_are_accepted(tokens):
    assert heard("ب", ["ب", FATHA], Vocabulary([*tokens, "ب", FATHA])) == "بَ"


def test_buckwalters_madda_is_not_taken_for_the_delimiter():
    tokens = ["<pad>", *ARABIC.transliteration.values()]
    with pytest.raises(InputError, match=r"'\|' is a letter.*perhaps '/'"):
        build_lattice("آب ب", Vocabulary([*tokens, "/"]))
    assert heard("آب ب", [*"|b/ba"], Vocabulary([*tokens, "/"], word_delimiter="/")) == "آب بَ"
    assert heard("ب ب", [*"b|ba"], Vocabulary(tokens)) == "ب بَ"  # nothing else could be the delimiter
