import numpy as np
import pytest
import torch
from brute_force import BEH, VOCABULARIES, random_log_probs, scores
from speech import VOCABULARY, random_text, tokens_of

from ctcdiac import InputError, build_lattice
from ctcdiac.training.loss import lattice_loss


@pytest.mark.parametrize(("blank_bias", "sharpness"), [(0, 1), (12, 1), (0, 60)])
def test_it_is_ctc_loss_on_fully_marked_text(blank_bias, sharpness):
    texts, lengths = [random_text(40, seed=0), "بب مَلَلٌ", "بَ"], [700, 40, 2]
    torch.manual_seed(0)
    logits = torch.randn(3, 700, len(VOCABULARY), dtype=torch.float64) * sharpness
    logits[..., 0] += blank_bias  # early in training, a model writes only blanks
    log_probs = logits.requires_grad_().log_softmax(-1)
    targets = [[VOCABULARY.tokens.index(token) for token in tokens_of(text)] for text in texts]
    flat = torch.tensor([token for target in targets for token in target])
    expected = torch.ctc_loss(log_probs.transpose(0, 1), flat, lengths, list(map(len, targets)), 0, 0)

    losses = lattice_loss(log_probs, [build_lattice(text, VOCABULARY, complete=True) for text in texts], lengths)
    torch.testing.assert_close(losses, expected)
    gradients = [torch.autograd.grad(loss.sum(), logits, retain_graph=True)[0] for loss in (losses, expected)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("name", VOCABULARIES)
def test_it_sums_over_unknown_marks_and_passes_a_gradient_check(name):
    vocabulary = VOCABULARIES[name]
    log_probs = random_log_probs(0, 6, vocabulary, sharpness=1)
    total = np.logaddexp.reduce([score for score, _ in scores(log_probs, BEH * 2, vocabulary, np.logaddexp).values()])
    batch = torch.tensor(np.stack([log_probs] * 2), dtype=torch.float64, requires_grad=True)
    lattices = [build_lattice(text, vocabulary) for text in (BEH * 2, f"{BEH} 7")]
    assert lattice_loss(batch, lattices, [6, 5])[0].item() == pytest.approx(-total)
    assert torch.autograd.gradcheck(lambda x: lattice_loss(x, lattices, [6, 5]), batch)


def test_text_that_cannot_fit_has_an_infinite_loss_and_no_gradient():
    log_probs = torch.zeros(1, 2, len(VOCABULARY), requires_grad=True)
    loss = lattice_loss(log_probs, [build_lattice("كتب", VOCABULARY)], [2])
    loss.sum().backward()
    assert loss.item() == np.inf
    assert not log_probs.grad.any()


@pytest.mark.parametrize(("shape", "lengths"), [((2, 9, 52), [9]), ((1, 9, 51), [9]), ((1, 9, 52), [10])])
def test_shapes_are_checked(shape, lengths):
    with pytest.raises(InputError, match="log_probs"):
        lattice_loss(torch.zeros(shape), [build_lattice("كتب", VOCABULARY)], lengths)
