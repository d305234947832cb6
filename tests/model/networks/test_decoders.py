"""Each decoder against its paper's equation, written out for one triple at a time."""

from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.nn import functional

from kgbrain_model.networks.architecture import MASKED, Architecture
from kgbrain_model.networks.decoders import DECODERS
from kgbrain_model.networks.dropout import kept_among
from kgbrain_training.embeddings import triple_scores
from kgbrain_training.embeddings.triple_scores import SHARED_CANDIDATES, own_scores, training_scores
from tests.model.networks.literal import scrambled

WIDTH, CHANNELS, KERNEL, PERMUTATIONS = 10, 3, 3, 2
SHAPE = Architecture(width=WIDTH, channels=CHANNELS, kernel=KERNEL, permutations=PERMUTATIONS)


def normalised(norm, values, at=slice(None)):
    deviation = (norm.running_var[at] + norm.eps).sqrt()
    return (values - norm.running_mean[at]) / deviation * norm.weight[at] + norm.bias[at]


def literal_conv_trans(decoder, h, r, t):
    """Eq. 8 of Song et al., before the sigmoid."""
    seen = []
    with decoder.drop_input.register_forward_pre_hook(lambda _, given: seen.extend(given)):
        decoder.query(h[None], r[None])
    scale = seen[0][0, 0, 1] / r[0]  # the relation is brought to the subject's size
    h = decoder.project(h) if hasattr(decoder, "project") else h
    stacked = torch.stack([normalised(decoder.norm_subjects, h), scale * r])
    omega = decoder.filters.weight.view(CHANNELS, KERNEL, 2).transpose(1, 2)
    maps = functional.conv1d(stacked, omega, decoder.filters.bias, padding="same").relu()
    w_c = decoder.dense.weight.view(WIDTH, WIDTH, CHANNELS)
    hidden = torch.stack([(row * maps.T).sum() for row in w_c])
    return normalised(decoder.norm_hidden, hidden).relu() @ t


def literal_interacte(decoder, h, r, t):
    joined, features = normalised(decoder.norm_input, torch.cat([h, r])), []
    for number, (wrapped, channel) in enumerate(product(decoder.boards, range(CHANNELS))):
        board = wrapped[1:-1, 1:-1]
        rows, columns = board.shape
        assert sorted(board.flatten().tolist()) == list(range(2 * WIDTH))
        for i, j in product(range(rows), range(columns)):
            assert (board[i, j] < WIDTH) == ((i + j) % 2 == 0)  # a chequerboard
            circular = sum(
                joined[board[(i + down - 1) % rows, (j + across - 1) % columns]]
                * decoder.filters.weight[channel, 0, down, across]
                for down, across in product(range(KERNEL), repeat=2)
            )
            features.append(normalised(decoder.norm_features, circular, number).relu())
    return normalised(decoder.norm_hidden, decoder.dense(torch.stack(features))).relu() @ t


def literal_convolutions(*heights):
    """Eq. 21 of Ji et al.; ConvKB is its second term."""

    def score(decoder, h, r, t):
        matrix = torch.stack([h, r, t], dim=1)
        features = [
            ((matrix[top : top + rows] * bank.weight[:, :, k].T).sum() + bank.bias[k]).relu()
            for rows, bank in zip(heights, decoder.banks, strict=True)
            for top in range(WIDTH - rows + 1)
            for k in range(CHANNELS)
        ]
        return torch.stack(features) @ decoder.out

    return score


LITERAL = {
    "conv-transr": literal_conv_trans,
    "conv-transe": literal_conv_trans,
    "interacte": literal_interacte,
    "lsa-conv": literal_convolutions(3, 1),
    "convkb": literal_convolutions(1),
}


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_computes_its_equation(name):
    decoder = scrambled(DECODERS[name](SHAPE))
    subjects, relations, candidates = torch.randn(8, WIDTH).split([2, 2, 4])
    expected = torch.tensor(
        [
            [LITERAL[name](decoder, h, r, t) for t in candidates]
            for h, r in zip(subjects, relations, strict=True)
        ]
    )
    assert expected.unique().numel() == expected.numel()
    close = {"atol": 1e-4, "rtol": 1e-4}
    torch.testing.assert_close(decoder(subjects, relations, candidates), expected, **close)
    own = torch.stack([candidates[:2], candidates[2:]])
    diagonal = torch.stack([expected[0, :2], expected[1, 2:]])
    torch.testing.assert_close(decoder.each(subjects, relations, own), diagonal, **close)


def test_a_step_scores_each_target_and_a_sample_that_stands_for_the_other_candidates():
    decoder, count = scrambled(DECODERS["lsa-conv"](SHAPE)), 4 * SHARED_CANDIDATES
    subjects, relations, candidates = torch.randn(140 + count, WIDTH).split([70, 70, count])
    targets = torch.randint(count, (70,))
    scores = training_scores(decoder, subjects, relations, candidates, targets)
    excess = scores - decoder(subjects, relations, candidates)
    is_target = functional.one_hot(targets, count).bool()
    sampled = (scores != MASKED) & ~is_target
    assert sampled.sum(1).min() >= SHARED_CANDIDATES - 1
    assert excess[is_target].abs().max() < 1e-4
    assert (excess[sampled].exp() - 4).abs().max() < 1e-3


@pytest.mark.parametrize("dropped", [0.01, 0.2, 0.5])
def test_each_feature_is_dropped_with_the_stated_chance(dropped):
    torch.manual_seed(0)
    kept = kept_among(torch.empty(100_001, 3, 4), dropped).flatten(0, 1)
    assert kept.unique().tolist() == [0, 1]
    # Each of the four parts of a random number is as good as the others.
    torch.testing.assert_close(1 - kept.mean(0), torch.full((4,), dropped), atol=0.003, rtol=0)


def test_dropped_features_leave_the_mean_and_pass_no_gradient():
    shape = replace(SHAPE, input_dropout=0.0, feature_dropout=0.4, hidden_dropout=0.0)
    decoder, hidden = scrambled(DECODERS["conv-transe"](shape)), []
    subject, relation = torch.randn(2, 1, WIDTH)
    with decoder.drop_hidden.register_forward_pre_hook(lambda _, given: hidden.extend(given)):
        decoder.query(subject, relation)
        decoder.training = True  # and not its batch norms
        decoder.query(subject.expand(20_000, -1), relation.expand(20_000, -1))
    whole, thinned = hidden
    assert thinned.std(0).min() > 0
    assert ((thinned.mean(0) - whole[0]).abs() < 0.03 * thinned.std(0)).all()

    torch.manual_seed(1)
    decoder.query(subject, relation.requires_grad_()).sum().backward()
    step, ends = torch.randn_like(relation) * 1e-4, []
    for nudged in (relation + step, relation - step):
        torch.manual_seed(1)
        ends.append(decoder.query(subject, nudged).sum().item())
    assert (ends[0] - ends[1]) / 2 == pytest.approx((relation.grad * step).sum().item(), rel=0.02)


def test_questions_scored_a_few_at_a_time_get_the_same_scores(monkeypatch):
    decoder = scrambled(DECODERS["lsa-conv"](SHAPE))
    monkeypatch.setattr(triple_scores, "FEATURES_AT_ONCE", 2 * 3 * len(decoder.out))
    asked = torch.randn(7, WIDTH), torch.randn(7, WIDTH), torch.randn(7, 3, WIDTH)
    torch.testing.assert_close(own_scores(decoder, *asked), decoder.each(*asked))
