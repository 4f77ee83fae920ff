import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import layer_norm, silu

from harness.tasks.designs import flow
from harness.tasks.designs.history import History
from harness.tasks.designs.network import PixelDiT
from harness.tasks.designs.priors import FlowPrior, GaussianPrior
from harness.tasks.designs.probes import square
from harness.tasks.designs.tensors import normal, tensor
from harness.tasks.muon import MuonStack, orthogonalised
from harness.tasks.runtime import device
from harness.tasks.stack import Member
from tests.designs.toys import blobs, covariance, shaken


@pytest.fixture(scope="module")
def gaussian():
    """A prior, one measurement, and the posterior's mean and precision from the textbook."""
    sigma, mean = covariance(4, (1, 2), floor=0.3), np.linspace(-0.5, 0.5, 16)
    history = History.empty(tensor(np.zeros((4, 4))))
    history = history.after(square((4, 4), 2)(tensor([1, 1.5])), tensor(np.full((4, 4), 0.8)))
    covered, y = (part.flatten().cpu().numpy() for part in (history.covered, history.y))
    precision = np.linalg.inv(sigma) + np.diag(covered**2) / 0.2**2
    pull = np.linalg.solve(sigma, mean) + covered * y / 0.2**2
    return GaussianPrior(tensor(mean), tensor(sigma), 0.2), history, precision, pull


@pytest.mark.parametrize("by", ["Matheron's rule", "the flow"])
def test_gaussian_samples_have_the_posteriors_moments(gaussian, monkeypatch, by):
    prior, history, precision, pull = gaussian
    draws = np.random.default_rng(0)
    if by == "the flow":
        monkeypatch.setattr(flow, "SMALLEST_DIVISOR", 0)  # Only runs of over 20 steps, like this, reach it.
        samples = flow.sample(lambda z, t: prior.estimate(z, t, history), normal(draws, 8_000, 4, 4), 100)
    else:
        samples = prior.sample(8_000, history, draws)
    samples = samples.flatten(1).cpu().numpy()
    assert samples.mean(0) == pytest.approx(np.linalg.solve(precision, pull), abs=0.04)
    assert np.cov(samples.T) == pytest.approx(np.linalg.inv(precision), abs=0.04, rel=0.08)


@pytest.mark.parametrize("t", [1, 0.7, 0.1])
def test_the_gaussians_estimate_is_the_conditional_mean(gaussian, t):
    prior, history, precision, pull = gaussian
    z = normal(np.random.default_rng(0), 1, 4, 4)
    expected = np.linalg.solve(
        precision + np.eye(16) * (1 - t) ** 2 / t**2, pull + (1 - t) / t**2 * z.flatten().cpu().numpy()
    )
    assert prior.estimate(z, t, history).flatten().tolist() == pytest.approx(expected, abs=1e-4)


def test_a_fitted_gaussian_has_the_images_moments():
    prior, pixels = GaussianPrior.fitted(blobs(2_100, (3, 2))), blobs(2_100, (3, 2)).reshape(-1, 6) / 127.5 - 1
    assert prior.mean.tolist() == pytest.approx(pixels.mean(0), abs=1e-6)
    assert (prior.axes * prior.variances @ prior.axes.T).cpu().numpy() == pytest.approx(np.cov(pixels.T), abs=1e-6)


@given(st.integers(1, 10))
def test_the_flow_ends_on_a_sure_estimate(steps):
    z = normal(np.random.default_rng(0), 2, 3, 3)
    assert flow.sample(lambda z, t: torch.full_like(z, 0.4), z, steps).cpu().numpy() == pytest.approx(0.4, abs=1e-5)


def test_the_loss_is_the_velocitys_error_except_past_black_or_white():
    x, e, estimate = torch.from_numpy(np.random.default_rng(0).uniform(-0.9, 0.9, (3, 1, 4, 4)))
    z = 0.7 * x + 0.3 * e
    assert flow.loss(estimate, x, torch.tensor([0.3])).item() == pytest.approx(
        ((z - estimate) / 0.3 - (e - x)).square().mean()
    )
    x, estimate = torch.tensor([[[-1, -1, 1, 1, 0.9]]]), torch.tensor([[[-1.5, -0.9, 1.5, 0.8, 1.2]]])
    assert flow.loss(estimate, x, torch.tensor([0.01])).item() == pytest.approx(
        (0.1**2 + 0.2**2 + 0.3**2) / 5 / 0.05**2
    )


@pytest.fixture(scope="module")
def network():
    return shaken(PixelDiT((12, 16), 32, 2, 2, seed=0)).requires_grad_(False).to(device())


def test_a_block_is_its_formula(network):
    block, hidden = network.blocks[0], normal(np.random.default_rng(0), 12, 32)
    source = layer_norm(hidden, [32])

    def head(patch, number):
        vector = block.query_key(source[patch]).view(4, 16)[number]
        vector = vector / vector.square().mean().sqrt() * block.gain[number]
        angles = tensor([1.6 / 2**k * place for place in divmod(patch, 4) for k in range(4)])
        even, odd = vector[0::2], vector[1::2]
        return torch.cat([even * angles.cos() - odd * angles.sin(), even * angles.sin() + odd * angles.cos()])

    mixed = []
    for number, values in enumerate(block.value(source).split(16, dim=1)):
        queries, keys = (torch.stack([head(patch, n) for patch in range(12)]) for n in (number, number + 2))
        mixed.append((queries @ keys.T / 4).softmax(1) @ values)
    expected = hidden + block.attention_out(torch.cat(mixed, dim=1))
    source = layer_norm(expected, [32])
    expected += block.mlp_out(silu(block.gate(source)) * block.up(source))
    torch.testing.assert_close(block(hidden[None], network.turns)[0], expected, atol=1e-4, rtol=1e-4)


def test_samples_keep_what_was_measured_stay_in_range_and_do_not_depend_on_their_batch(network):
    truth = tensor(np.random.default_rng(0).uniform(-1, 1, (12, 16)))
    history = History.empty(truth).after(square((12, 16), 6)(tensor([7, 5])), truth)
    samples, alone = (FlowPrior(network, 6).sample(n, history, np.random.default_rng(1)) for n in (5, 1))
    torch.testing.assert_close(samples[:, 2:9, 4:11], truth[2:9, 4:11].expand(5, -1, -1))
    torch.testing.assert_close(samples[:1], alone, atol=1e-3, rtol=0)
    assert samples.abs().max() <= 1 + 1e-6 and samples[:, 10:].std(0).mean() > 0.01


def test_sharing_the_first_estimate_changes_nothing(network):
    z, history = normal(np.random.default_rng(0), 3, 12, 16), History.empty(tensor(np.zeros((12, 16))))
    each = network(z, tensor([1, 1, 1]), history).clamp(-1, 1)
    torch.testing.assert_close(FlowPrior(network, 6).estimate(z, 1, history), each, atol=1e-4, rtol=0)


def test_one_seed_gives_equal_weights_wherever_shapes_agree():
    shallow, deep, other = (
        PixelDiT((12, 12), 16, depth, 2, seed).state_dict() for depth, seed in ((1, 0), (2, 0), (1, 1))
    )
    assert all(torch.equal(weight, deep[name]) for name, weight in shallow.items())
    assert not torch.equal(shallow["position"], other["position"])


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    matrix = torch.from_numpy(np.random.default_rng(0).normal(size=shape))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(values, values.diag().diag())
    assert values.diag().min() > 0.6 and values.diag().max() < 1.25


def test_muon_steps_as_torchs_own_does():
    torch.manual_seed(0)
    ours, theirs, x = torch.nn.Linear(12, 20), torch.nn.Linear(12, 20), torch.randn(64, 12)
    theirs.load_state_dict(ours.state_dict())
    start = ours.weight.detach().clone()
    stack = MuonStack([Member(ours, 0.01, 0.1)], lambda name: True)
    muon = torch.optim.Muon([theirs.weight], 0.01, 0.1, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    adamw = torch.optim.AdamW([theirs.bias], 0.01, (0.9, 0.95), weight_decay=0.1)
    for step in range(1, 9):
        stack.descend(ours(x).square().mean()[None], step, 1.0)
        theirs.zero_grad()
        theirs(x).square().mean().backward()
        muon.step(), adamw.step()
    assert (ours.weight - theirs.weight).norm() < 0.03 * (ours.weight - start).norm()
    torch.testing.assert_close(ours.bias, theirs.bias, atol=1e-3, rtol=0)
