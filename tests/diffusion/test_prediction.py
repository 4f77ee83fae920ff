"""Every short cut gives what one full forward pass would, and really spares the work."""

import numpy as np
import pytest
import torch

from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.networks.conv import Conv
from harness.tasks.diffusion.networks.parts import Shape
from harness.tasks.diffusion.networks.transformer import Transformer
from harness.tasks.diffusion.prediction import Predictor, predict_at
from harness.tasks.diffusion.sampling import sample
from tests.support import arm_run


def network_of(kind, length=40):
    torch.manual_seed(0)
    network = kind(Shape(letters=4, length=length, width=32, depth=2, seed=0)).double().requires_grad_(False)
    torch.nn.init.normal_(network.head.weight, std=0.2)
    return network


@pytest.mark.parametrize("kind", [Conv, Transformer])
def test_some_positions_are_those_of_all(kind):
    network, tokens = network_of(kind), torch.randint(5, (500, 40))
    tokens[::3, 30:] = 5
    # The later chunks are not wanted at all.
    where = (torch.rand(500, 40) < 0.1) & (torch.arange(500) < 250)[:, None]
    expected = (network(tokens) / 0.7).log_softmax(-1)[where]
    torch.testing.assert_close(predict_at(network, tokens, where, 0.7), expected)


def test_equal_and_unchanged_rows_cost_nothing():
    network, asked = network_of(Conv), []
    predictor = Predictor(lambda rows: (asked.append(len(rows)), network(rows))[1], 1.0)
    first = torch.randint(5, (3, 40)).repeat(20, 1)
    second = torch.cat([torch.randint(5, (7, 40)), first[7:]])
    for tokens in (first, second, second.clone()):
        torch.testing.assert_close(predictor(tokens), network(tokens).log_softmax(-1))
    assert asked == [3, 7]


@pytest.mark.parametrize(
    "arm",
    [
        {"score": "random", "remask": 2, "remask_by": "stored"},
        {"score": "confidence"},
        {"score": "margin", "remask": 1},
        {"score": "sampled", "sample_steps": 100},
        {"sampler": "entropy_bound", "score": "entropy", "gamma": 3},
        {"sampler": "remdm", "sample_steps": 100},
        {"sampler": "p2"},
    ],
    ids=str,
)
def test_samples_are_those_of_full_passes(monkeypatch, arm):
    network, run = network_of(Conv), arm_run(**arm)
    blank = Sequences(4 + (np.arange(40) >= np.arange(64)[:, None] % 3 * 15 + 10).astype(np.uint8), "ACGT")
    quick = sample(network, blank, run)
    monkeypatch.setattr(Predictor, "__call__", lambda _, tokens: network(tokens).log_softmax(-1))
    monkeypatch.setattr(Predictor, "at", lambda _, tokens, where: network(tokens).log_softmax(-1)[where])
    assert list(quick.sequences) == list(sample(network, blank, run).sequences)
