from unicodedata import normalize

import numpy as np
import pytest

from ctcdiac import InputError, build_lattice, viterbi
from ctcdiac.languages import get_orthography
from ctcdiac.training.targets import SPELLINGS, Speller, encode, frames_needed, fully_marked

ARABIC, CZECH, POLISH, VIETNAMESE = map(get_orthography, ["ar", "cs", "pl", "vi"])
A, U, SHADDA = "\N{ARABIC FATHA}", "\N{ARABIC DAMMA}", "\N{ARABIC SHADDA}"


@pytest.mark.parametrize("marks", [A + SHADDA, SHADDA + A])
def test_three_spellings(marks):
    text = f"ر{A}د{marks}، ل{A}ا"
    assert Speller(ARABIC, "mark").tokens(text) == ["ر", A, "د", A, SHADDA, "|", "ل", A, "ا"]
    assert Speller(ARABIC, "class").tokens(text) == ["ر", A, "د", A + SHADDA, "|", "ل", A, "ا"]
    assert Speller(ARABIC, "fused").tokens(text) == [f"ر{A}", f"د{A}{SHADDA}", "|", f"ل{A}", "ا"]


def test_special_tokens_for_fully_partly_and_unmarked_text():
    tokens = Speller(ARABIC, special_tokens=True).tokens
    assert tokens(f"م{A}ا") == ["م", A, "ا", "<nodiac>"]
    assert tokens(f"م{A}ا", complete=False) == ["م", A, "ا", "<unkdiac>"]
    assert tokens("ما", complete=False) == ["م", "<unkdiac>", "ا", "<unkdiac>"]
    assert tokens(f"د{SHADDA}") == ["د", SHADDA]
    assert tokens(f"د{SHADDA}", complete=False) == ["د", "<unkdiac>"]  # its vowel may be missing


def test_what_is_not_spoken_is_left_out():
    tokens = Speller(ARABIC).tokens
    assert tokens(" «هٰـذا» ... ـ \n\u200fﻻ | ") == tokens("هذا لا") == [*"هذا|لا"]
    assert tokens("کی") == tokens("كي")
    assert tokens("شُكْراً") == tokens("شُكْرًا")
    assert tokens("؟ 😀") == []


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_latin_scripts(form):
    assert Speller(VIETNAMESE).tokens(normalize(form, "Đế")) == ["đ", "e", "\u0302\u0301"]
    assert Speller(POLISH, "fused").tokens(normalize(form, "Żółw")) == [*"żółw"]
    assert Speller(CZECH, special_tokens=True).tokens(normalize(form, "Být")) == [
        "b",
        "y",
        "\u0301",
        "t",
        "<nodiac>",
    ]


def test_the_vocabulary_spells_unseen_marks_and_seen_foreign_letters():
    vocabulary = Speller(ARABIC, special_tokens=True).vocabulary(["ما OK!"])
    assert vocabulary.tokens[:4] == ("<pad>", "|", "<nodiac>", "<unkdiac>")
    assert len(vocabulary) == 4 + 36 + 14 + len("ok")
    assert len(Speller(ARABIC, "mark").vocabulary()) == 2 + 36 + 8
    assert len(Speller(ARABIC, "fused").vocabulary([f"م{A} م{U} م{A}"])) == 2 + 36 + 2


@pytest.mark.parametrize("special_tokens", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ar", "إِنَّ الْأَمْرَ سَهْلٌ جِدًّا، آمَنَّا بِالسُّؤَالِ"),
        ("he", "שָׁלוֹם עֲלֵיכֶם הַשַּׁבָּת"),
        ("vi", "Đường về nhà rất đẹp"),
        ("pl", "Zażółć gęślą jaźń"),
        ("tr", "Işık İzmir'de çoğalır"),
        ("yo", "Ẹ̀kọ́ ṣe pàtàkì"),
    ],
)
def test_a_model_that_writes_its_targets_is_decoded_to_the_text(language, text, spelling, special_tokens):
    text, orthography = normalize("NFC", text), get_orthography(language)
    speller = Speller(orthography, spelling, special_tokens)
    vocabulary = speller.vocabulary([text])
    path = [column for target in encode(speller.tokens(text), vocabulary) for column in (target, 0)]
    lattice = build_lattice(orthography.strip(text), vocabulary, language=language)
    assert viterbi(20 * np.eye(len(vocabulary))[path] - 20, lattice).text == text


def test_equal_neighbours_need_a_blank_between_them():
    assert [frames_needed(target) for target in ("", "ab", "aab", "aaa")] == [0, 2, 4, 5]


def test_fully_marked_rows_are_told_from_the_rest():
    assert fully_marked(["كَتَبَ الْوَلَدُ", "كُتب الولدُ", "كتب الولد"], ARABIC) == [True, False, False]
    long = "Hôm nay trời rất đẹp và chúng tôi sẽ đi dạo ở công viên gần nhà"
    assert fully_marked([long, "Xin chao", VIETNAMESE.strip(long)], VIETNAMESE) == [True, True, False]


def test_an_unknown_spelling_is_refused():
    with pytest.raises(InputError, match="class, mark, fused"):
        Speller(ARABIC, "letters")
