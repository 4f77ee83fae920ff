from itertools import combinations

import numpy as np
import pytest
import torch

from harness.contract import Component
from harness.tasks.diffusion import components
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.sequences import encode
from harness.tasks.diffusion.likelihood import sampler_nll
from harness.tasks.diffusion.loss import masked_batch, training_losses
from harness.tasks.diffusion.masks import mask_counts
from harness.tasks.diffusion.networks.conv import Conv, Mix
from harness.tasks.diffusion.networks.parts import Input, Shape
from harness.tasks.diffusion.networks.transformer import Transformer
from harness.tasks.diffusion.schedules import tabulate
from harness.tasks.diffusion.validation import nelbo
from tests.support import arm_run

SCHEDULES = list(components.schedule)


def network_of(kind, length):
    """With a head that is not all zeros."""
    torch.manual_seed(0)
    network = kind(Shape(letters=4, length=length, width=32, depth=2, seed=0))
    torch.nn.init.normal_(network.head.weight, std=0.2)
    return network


def fractions(schedule):
    return tabulate(Component("schedule", schedule, components.schedule[schedule]), 4_096)


@pytest.mark.parametrize(
    ("built_for", "length"), [(8, 8), (8, 3), (32, 32), (60, 60), (60, 5), (96, 96), (200, 97), (512, 512)]
)
def test_the_mixing_is_a_depthwise_convolution(built_for, length):
    mix, source = Mix(Shape(4, built_for, 6, 1, 0), "mix"), torch.randn(6, 3, length)
    expected = torch.conv1d(source.transpose(0, 1), mix.taps[:, None], padding="same", groups=6).transpose(0, 1)
    torch.testing.assert_close(mix(source, source), source + expected)


def test_the_input_layer_is_a_convolution_of_one_hot_letters():
    layer, tokens = Input(Shape(4, 20, 6, 1, 0)), torch.randint(6, (3, 20))
    one_hot = torch.nn.functional.one_hot(tokens, 6)[..., :4].transpose(1, 2).float()
    expected = torch.conv1d(one_hot, layer.window.view(6, 4, 9), padding="same").transpose(0, 1) + layer.position
    torch.testing.assert_close(layer(tokens), expected)


@pytest.mark.parametrize("kind", [Conv, Transformer])
@pytest.mark.parametrize("longest", [24, 130])
def test_a_row_is_the_same_alone_and_in_a_padded_batch(kind, longest):
    network, lengths = network_of(kind, longest), [longest, 1, 7, longest - 1]
    rows = [torch.randint(5, (length,)) for length in lengths]
    together = network(torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=5))
    for row, logits in zip(rows, together, strict=True):
        torch.testing.assert_close(network(row[None])[0], logits[: len(row)], atol=1e-5, rtol=1e-4)


def test_one_seed_gives_equal_weights_wherever_shapes_agree():
    weights = [
        kind(Shape(4, 32, 32, depth, seed)).state_dict()
        for kind, depth, seed in [(Conv, 2, 1), (Transformer, 3, 1), (Conv, 2, 2)]
    ]
    for name in ("input.window", "blocks.1.mlp.up"):
        assert torch.equal(weights[0][name], weights[1][name])
        assert not torch.equal(weights[0][name], weights[2][name])


def exact_bound(network, text):
    """Σₖ 1/k · the mean, over all sets of k positions, of their summed cross-entropy."""
    truth, total = torch.tensor(encode([text], "ACGT", len(text)).tokens[0]).long(), 0.0
    for k in range(1, len(text) + 1):
        sets = [torch.tensor(chosen) for chosen in combinations(range(len(text)), k)]
        logits = network(torch.stack([truth.index_fill(0, chosen, 4) for chosen in sets])).detach()
        total += np.mean([-logits[n].log_softmax(-1)[chosen, truth[chosen]].sum() for n, chosen in enumerate(sets)]) / k
    return total


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_train_schedule_leaves_the_expected_loss_unchanged(schedule):
    network, texts = network_of(Conv, 6), ["ACGTTA", "GGC"]
    batch = encode(texts * 4_000, "ACGT", 6)
    batches = [masked_batch(batch, fractions(schedule), 0, step) for step in range(5)]
    with torch.no_grad():
        loss = training_losses(
            lambda rows, padded: torch.stack(list(map(network, rows))), batches, [arm_run()] * 5
        ).mean()
    assert loss.item() == pytest.approx(np.mean([exact_bound(network, text) for text in texts]), rel=0.02)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_every_mask_count_weighs_one_over_k(schedule):
    times = (np.arange(2_000_000) + 0.5) / 2_000_000
    counts, weights = mask_counts(times, np.full(len(times), 20), fractions(schedule))
    assert np.bincount(counts, weights)[1:] / len(times) == pytest.approx(1 / np.arange(1, 21), rel=1e-3)


def test_schedules_draw_different_counts():
    times = np.linspace(0, 1, 1_000, endpoint=False)
    means = [mask_counts(times, np.full(1_000, 20), fractions(s))[0].mean() for s in ("quadratic", "linear", "cosine")]
    assert means == pytest.approx([20 / 3 + 0.5, 10.5, 40 / np.pi + 0.5], abs=0.1)


def test_the_validation_bound_is_the_enumerated_one_and_is_frozen():
    network, held_out = network_of(Conv, 6), encode(["ACGTTA"] * 3_000, "ACGT", 6)
    data = Dataset(held_out, held_out, held_out)
    found = nelbo(network, data, held_out, 12_000)
    assert found.mean() == pytest.approx(exact_bound(network, "ACGTTA"), rel=0.01)
    assert np.array_equal(found, nelbo(network, data, held_out, 12_000))


def test_likelihoods_sum_to_one_over_all_lengths_whatever_the_padding():
    texts = [a + b + c for a in "ACGT" for b in "ACGT" for c in ["", *"ACGT"]] + list("ACGT")
    network, run, found = network_of(Conv, 9), arm_run(score="confidence", sample_steps=2), []
    for width in (3, 9):
        every = encode(texts, "ACGT", width)
        data = Dataset(every[::3], every, every)
        nll = sampler_nll(network, data, every, run).items
        found.append(nll - data.length_nll(every))
        assert np.exp(-nll).sum() == pytest.approx(data.length_probs[:4].sum(), abs=1e-5)
    assert found[0] == pytest.approx(found[1], abs=1e-5)
