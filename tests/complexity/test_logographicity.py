import numpy as np
import pytest
import torch

from ctcdiac import InputError
from ctcdiac.complexity import Logographicity, WordAttention, logographicity
from ctcdiac.complexity.attention import draw_words
from ctcdiac.complexity.seq2seq import Seq2Seq


def test_the_papers_mask_spares_the_last_row():
    source = ("[START]", "<TARG>", "x", "y", "</TARG>", "[END]")
    attention = np.array([[0, 0, 1, 0, 0, 0], [0, 0.25, 0, 0.5, 0.25, 0], [0, 0, 0, 1, 0, 0]])
    word = WordAttention("ab", source, attention, correct=True)
    assert (word.s_w(), word.s_w(every_row=True)) == pytest.approx((1.5 / 3, 0.5 / 3))

    result = Logographicity([word, WordAttention("a", source, attention[::2], correct=False)])
    assert (result.s_token(), result.s_token(every_row=True)) == pytest.approx((0.5, 1 / 12))
    assert (result.floor, result.accuracy) == pytest.approx((5 / 12, 0.5))


def test_words_with_a_whole_context_come_first_and_unreadable_sentences_never():
    long, short = ([(word, tuple(word)) for word in text.split()] for text in ("a b c dd e f g", "x y"))
    sentences = [short, long, [("z", ("z",)), ("?", ())]]
    ((word, source),) = draw_words(sentences, 1, seed=0)
    assert word == "dd"
    assert " ".join(source) == "[START] a [SEP] b [SEP] c <TARG> d d </TARG> e [SEP] f [SEP] g [END]"
    assert {word for word, _ in draw_words(sentences, 100, seed=0)} == {word for word, _ in long + short}


@torch.no_grad()
def test_padding_changes_nothing():
    torch.manual_seed(0)
    model, written = Seq2Seq(9, 9), torch.tensor([[1, 2]])
    logits, attention = model(torch.tensor([[3, 4, 5]]), written)
    padded_logits, padded_attention = model(torch.tensor([[3, 4, 5, 0, 0]]), written)
    torch.testing.assert_close(padded_logits, logits)
    torch.testing.assert_close(padded_attention[..., :3], attention)


@pytest.mark.slow
def test_the_model_learns_to_spell_from_sound():
    lines = [word + "!" * count for word in ("ma", "to", "pes", "luk") for count in range(10)]
    result = logographicity([*lines, "line 1"], "cs", epochs=25)
    assert {word.word for word in result.words} <= {"ma", "to", "pes", "luk"}
    assert (len(result.words), result.accuracy) == (8, 1)
    assert result.floor <= result.s_token() <= 1
    for word in result.words:
        assert word.attention.shape == (len(word.word) + 1, len(word.source))
        np.testing.assert_allclose(word.attention.sum(1), 1, atol=1e-5)


def test_too_little_text_is_refused():
    with pytest.raises(InputError, match="at least 5 words"):
        logographicity(["one two", "line 1 has a digit in it"], "en")
