import pytest

from ctcdiac import InputError
from ctcdiac.complexity import phonemize, respell


@pytest.mark.parametrize(
    ("spelling", "text", "expected"),
    [
        ("kana", "東京へ行きます", "トウキョウヘイキマス"),
        ("kana", "学校 で コーヒー", "ガッコウ デ コーヒー"),
        ("romaji", "学校へ行った", "gakkou e itta"),
        ("romaji", "寿司とコーヒー", "sushi to koohii"),
        ("jamo", "한글 é", "\u1112\u1161\u11ab\u1100\u1173\u11af é"),
        ("zhuyin", "中国的银行", "ㄓㄨㄥ ㄍㄨㄛˊ ㄉㄜ˙ ㄧㄣˊ ㄏㄤˊ"),
        ("pinyin", "银行 行走 女 abc", "yín háng xíng zǒu nǚ abc"),
    ],
)
def test_known_words_are_respelled(spelling, text, expected):
    assert respell(text, spelling) == expected
    assert respell("", spelling) == ""


@pytest.mark.parametrize(
    ("language", "line", "expected"),
    [
        ("en", "Knight, night!", {"knight": "n aɪ t", "night": "n aɪ t"}),
        ("fr", "Eau chaude", {"eau": "o", "chaude": "ʃ o d"}),
        ("de", "Schule", {"schule": "ʃ uː l ə"}),
        ("cs", "čaj", {"čaj": "tʃ a j"}),
        ("ar", "كَتَبَ", {"كَتَبَ": "k a t a b a"}),
        ("ko", "나무", {"나무": "n ɐ m u"}),
        ("ja", "木は彁", {"木": "k i", "は": "w ä", "彁": ""}),
        ("zh-CN", "中国的 abc", {"中国": "ㄓ ㄨ ㄥ ㄍ ㄨ ㄛ ˊ", "的": "ㄉ ㄜ ˙", "abc": ""}),
        ("th", "จดหมายมากๆ", {"จดหมาย": "ch o t m a i", "มาก": "m a k", "ๆ": "m a k"}),
    ],
)
def test_known_words_are_phonemized(language, line, expected):
    words, nothing = phonemize([line, "..."], language)
    assert [(word, " ".join(phonemes)) for word, phonemes in words] == list(expected.items())
    assert nothing == []
    assert phonemize(f"{line}\n...", language) == [words, nothing]


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="kana, romaji"):
        respell("a", "runes")
    with pytest.raises(InputError, match="no phonemizer for 'xx'"):
        phonemize(["a"], "xx")
