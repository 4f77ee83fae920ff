"""On a linear-Gaussian problem, EIG(ξ) = ½ log det(I + mΣm/σ²)."""

import math

import numpy as np
import pytest
import torch

from harness.tasks.designs.contrastive import contrastive
from harness.tasks.designs.history import History
from harness.tasks.designs.information import contrast, log_likelihoods, moment_gain, nested_gain
from harness.tasks.designs.placements import exhaustive, variance
from harness.tasks.designs.places import places_of
from harness.tasks.designs.priors import GaussianPrior
from harness.tasks.designs.probes import Probe, square
from harness.tasks.designs.tensors import tensor
from tests.designs.toys import belief_of, covariance, exact_gain, square_mask

SIDE, SIZE, NOISE = 5, 2, 0.8
SIGMA = covariance(SIDE, (3.5, 0.5))
CENTRES = [(2.1, 1.95), (1.93, 2.88), (2.85, 2.05)]


def closed_form(centre, noise=NOISE):
    def gain(at):
        return exact_gain(square_mask(SIDE, SIZE, at), SIGMA, noise)

    return gain(centre), np.array([gain(centre + step) - gain(centre - step) for step in 1e-5 * np.eye(2)]) / 2e-5


def estimated(estimate, centre):
    design = torch.tensor(centre, dtype=torch.float64, requires_grad=True)
    value = estimate(square((SIDE, SIDE), SIZE)(design).flatten())
    return value.item(), torch.autograd.grad(value, design)[0].numpy()


def drawn(draws, count, sigma=SIGMA):
    return torch.from_numpy(draws.multivariate_normal(np.zeros(SIDE**2), sigma, count))


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("noise", [0.1, NOISE])
@pytest.mark.parametrize("centre", CENTRES)
def test_the_moment_estimate_and_its_gradient_match_the_closed_form(centre, noise):
    images = drawn(np.random.default_rng(0), 20_000) + 3
    value, gradient = estimated(lambda mask: moment_gain(mask * images, noise), centre)
    assert value == pytest.approx(closed_form(centre, noise)[0], rel=0.01)
    assert relative_error(gradient, closed_form(centre, noise)[1]) < 0.02


def test_fewer_particles_than_pixels_give_the_gain_of_their_own_covariance():
    images = drawn(np.random.default_rng(0), 6)
    assert moment_gain(images, 0.1).item() == pytest.approx(exact_gain(np.ones(SIDE**2), np.cov(images.T), 0.1))


@pytest.mark.parametrize("centre", CENTRES)
def test_the_nested_estimate_matches_the_closed_form(centre):
    draws = np.random.default_rng(0)
    images, errors = (drawn(draws, (8, 1_000), sigma) for sigma in (SIGMA, np.eye(SIDE**2)))
    seen = torch.from_numpy(square_mask(SIDE, SIZE, centre)) * images
    assert nested_gain(seen, errors, NOISE).mean().item() == pytest.approx(closed_form(centre)[0], abs=0.04)


def test_the_nested_estimate_saturates_where_the_moments_do_not():
    draws = np.random.default_rng(0)
    images, errors = drawn(draws, 16), drawn(draws, 16, np.eye(SIDE**2))
    assert [nested_gain(k * images, errors, 0.1).item() for k in (1, 2)] == pytest.approx([math.log(16)] * 2)
    assert moment_gain(2 * images, 0.1) > moment_gain(images, 0.1) + 5


def contrastive_gradient(centre, rivals, pooled, repeats=8, count=1_000):
    """`rivals` are exact draws from the pooled posterior, or each from the posterior of its own outcome."""
    draws, mask = np.random.default_rng(0), square_mask(SIDE, SIZE, centre)
    posterior = np.linalg.inv(np.linalg.inv(SIGMA) + np.diag(mask**2) / NOISE**2)
    images, errors, spread = (drawn(draws, (repeats, count), s) for s in (SIGMA, np.eye(SIDE**2), posterior))
    outcomes = torch.from_numpy(mask) * images + NOISE * errors
    given = outcomes.mean(1, keepdim=True) if rivals == "pooled" else outcomes
    others = given @ torch.from_numpy(mask[:, None] * posterior) / NOISE**2 + spread
    return estimated(lambda m: contrast(m * images, m * others, errors, NOISE, pooled).mean(), centre)[1]


@pytest.mark.parametrize(("rivals", "pooled"), [("pooled", True), ("own", False)])
@pytest.mark.parametrize("centre", CENTRES)
def test_the_contrastive_gradient_matches_the_closed_form(centre, rivals, pooled):
    assert relative_error(contrastive_gradient(centre, rivals, pooled), closed_form(centre)[1]) < 0.1


def test_pooled_weights_on_rivals_with_their_own_outcomes_overstate_the_gradient():
    found, expected = contrastive_gradient(CENTRES[0], "own", True), closed_form(CENTRES[0])[1]
    assert np.linalg.norm(found) > 1.5 * np.linalg.norm(expected)
    assert found @ expected > 0.9 * np.linalg.norm(found) * np.linalg.norm(expected)


def test_the_likelihoods_are_the_formulas():
    images, rivals, errors = torch.from_numpy(np.random.default_rng(0).normal(size=(3, 4, 7)))
    expected = [[-((x - r + 0.3 * e) ** 2).sum() / 0.18 for r in rivals] for x, e in zip(images, errors, strict=True)]
    assert log_likelihoods(images, rivals, errors, 0.3).numpy() == pytest.approx(np.array(expected))


@pytest.fixture(scope="module")
def field():
    sigma = covariance(12, (7.6, 4.2))
    return sigma, GaussianPrior(tensor(np.zeros(144)), tensor(sigma), noise=0.01), square((12, 12), 4)


def gains_everywhere(sigma, probe, covered=0):
    places = places_of(probe, 1.0).designs.tolist()
    return {tuple(at): exact_gain(square_mask(12, 4, at) * (1 - covered), sigma, 0.1) for at in places}


def test_exhaustive_takes_the_best_place_and_then_the_best_given_that_one(field):
    sigma, prior, probe = field
    first = exhaustive(belief_of(prior, probe, 12, particles=1_000))
    gains = gains_everywhere(sigma, probe)
    assert gains[tuple(first.tolist())] == max(gains.values())

    mask = square_mask(12, 4, first.tolist())
    posterior = np.linalg.inv(np.linalg.inv(sigma) + np.diag(mask**2) / 0.01**2)
    history = History.empty(tensor(np.zeros((12, 12)))).after(probe(first), tensor(np.ones((12, 12))))
    second = exhaustive(belief_of(prior, probe, 12, history=history, particles=1_000))
    gains = gains_everywhere(posterior, probe, mask)
    assert gains[tuple(second.tolist())] > 0.97 * max(gains.values())


def test_variance_and_the_nested_estimate_take_the_most_uncertain_place(field):
    _, prior, probe = field
    assert variance(belief_of(prior, probe, 12, particles=1_000)).tolist() == [8, 4]
    nested = exhaustive(belief_of(prior, probe, 12, particles=400, estimator="nested", noise=1.5))
    assert math.dist(nested.tolist(), (7.6, 4.2)) < 1


@pytest.mark.parametrize("weights", ["pooled", "plain"])
def test_the_single_loop_finds_the_best_design_of_a_smooth_probe(field, weights):
    sigma, prior, _ = field

    def spot(centres):
        across, down = ((torch.arange(12).to(centres) - centres[:, k, None]) ** 2 for k in (0, 1))
        return torch.exp(-(across[:, None] + down[:, :, None]) / 6)

    probe, settings = Probe(spot, (4, 2), (9, 7)), {"particles": 32, "trajectories": 5, "weights": weights, "noise": 1}
    places = places_of(probe, 0.5).designs
    best = max(exact_gain(mask, sigma, 1) for mask in probe(places).flatten(1).cpu().numpy())
    for seed in range(4):
        design = contrastive(belief := belief_of(prior, probe, 12, seed, **settings))
        assert exact_gain(probe(design).flatten().cpu().numpy(), sigma, 1) > 0.9 * best
        assert belief.calls == 2 * 32 * 5 * 6


def test_the_single_loop_moves_the_square_to_where_the_image_varies(field):
    """Its gain has a local peak between any two pixels, so the loop ends near the best place, not on it."""
    _, prior, probe = field
    ends = [contrastive(belief_of(prior, probe, 12, seed, particles=32, noise=1)).tolist() for seed in range(5)]
    starts = [probe.random(np.random.default_rng(seed)) for seed in range(5)]
    before, after = (np.median([math.dist(at, (7.6, 4.2)) for at in designs]) for designs in (starts, ends))
    assert after < 2 < before
