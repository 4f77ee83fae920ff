"""The published worked examples, and the perfect denoiser's known distances to the truth."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from harness.tasks.diffusion import samplers, weightings
from harness.tasks.diffusion.data.promoter import generate
from harness.tasks.diffusion.data.sequences import encode
from harness.tasks.diffusion.data.settings import DataSettings
from harness.tasks.diffusion.likelihood import path_log_probs, sampler_nll
from harness.tasks.diffusion.loss import Lesson
from harness.tasks.diffusion.networks.references import Perfect
from harness.tasks.diffusion.sampling import sample
from harness.tasks.diffusion.walk import Move, walk
from harness.tasks.streams import stream
from tests.support import arm_run


@pytest.fixture(scope="module")
def promoters():
    return generate(DataSettings(train_size=2, test_size=32_768))


def test_the_worked_selection():
    tokens = torch.tensor([[4, 0, 4, 4, 0, 4]])
    scores = torch.tensor([[0.42, 0.88, 0.91, 0.55, 0.31, 0.78]])
    free = torch.ones(1, 6, dtype=torch.bool)
    move = Move(tokens, 4, arm_run(remask=1).settings, None, None, free, None, 4 / 6, 3 / 6, lambda _: scores)
    after = samplers.planner(move)
    assert ((move.masked & ~after).nonzero()[:, 1] + 1).tolist() == [3, 6]
    assert ((after & ~move.masked).nonzero()[:, 1] + 1).tolist() == [5]


def lesson(probs, **settings):
    tokens = torch.tensor([[2, 2, 2, 2, 0]])
    log_probs = torch.tensor([[[p, 1 - p] for p in [*probs, 0.9]]]).log()
    settings = SimpleNamespace(**{"strength": 1.0, "weight_temperature": 1.0} | settings)
    return Lesson(tokens, 2, settings, lambda _: log_probs, None, torch.zeros_like(tokens), lambda _: log_probs[..., 0])


def test_the_worked_weights():
    weights = weightings.score(lesson([0.10, 0.50, 0.15, 0.25]))[0, :4]
    cross_entropies = torch.tensor([1.2, 0.3, 0.9, 0.5])
    assert weights.tolist() == pytest.approx([0.4, 2, 0.6, 1])
    assert float(weights @ cross_entropies) == pytest.approx(2.12)
    plain = weightings.score(lesson([0.10, 0.50, 0.15, 0.25], strength=0))[0, :4]
    assert float(plain @ cross_entropies) == pytest.approx(2.90)


def test_a_weight_is_never_negative():
    assert weightings.score(lesson([0.10, 0.50, 0.15, 0.25], strength=2))[0, :4].tolist() == pytest.approx(
        [0, 3, 0.2, 1]
    )


def test_papl_weights_follow_the_true_letters_probability():
    weights = weightings.papl(lesson([0.2, 0.4, 0.1, 0.1], strength=2, weight_temperature=0.5))[0, :4]
    assert weights.tolist() == pytest.approx(1 + 2 * np.array([4, 16, 1, 1]) / 22)


@pytest.mark.parametrize("t", [0.5, 0.25])
def test_both_corrector_fluxes_are_one(t):
    """In a step of 1/32, a flux of 1 moves 1/32 of the positions: 2 of 64, each way."""

    def moved(remask):
        run, blank = arm_run(remask=remask, sample_steps=32), torch.full((1, 64), 4)
        steps = walk(lambda x: torch.zeros(*x.shape, 4), blank, 4, run, lambda step, name: stream(0, name, step))
        step = next(step for step in steps if step.move.fraction_before == t)
        return np.array([step.revealed.sum(), step.remasked.sum()]) / 64 * 32

    assert moved(0).tolist() == [1, 0]
    assert (moved(2) - moved(0)).tolist() == [1, 1]


def distance(data, count, **settings):
    test = data.test[:count]
    return (
        sampler_nll(Perfect(data.truth), data, test, arm_run(**settings)).items.mean()
        - data.truth.nll(test.tokens).mean()
    )


@pytest.mark.parametrize("score", ["random", "confidence", "entropy", "margin", "left_to_right"])
def test_one_reveal_a_step_loses_nothing(promoters, score):
    assert distance(promoters, 64, score=score, sample_steps=32, orders=2) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("steps", "confidence", "one_order", "sixteen"), [(8, 1.70, 0.69, 0.22), (4, 4.20, 1.65, 0.73)]
)
def test_the_perfect_denoisers_distances(promoters, steps, confidence, one_order, sixteen):
    assert distance(promoters, 32_768, score="confidence", sample_steps=steps) == pytest.approx(confidence, abs=0.07)
    path, noisy = path_log_probs(Perfect(promoters.truth), promoters.test, arm_run(sample_steps=steps), order=0)
    assert noisy
    assert -path.mean() - promoters.truth.nll(promoters.test.tokens).mean() == pytest.approx(one_order, abs=0.05)
    assert distance(promoters, 2_048, sample_steps=steps, orders=16) == pytest.approx(sixteen, abs=0.07)
    allowed = {8: 0.25, 4: 0.4}[steps]
    assert distance(promoters, 512, score="confidence", sample_steps=steps) == pytest.approx(confidence, abs=allowed)


def test_the_promoter_data_is_as_described(promoters):
    assert len(promoters.truth.places) == 36
    assert promoters.truth.nll(promoters.test.tokens).mean() == pytest.approx(32.9, abs=0.1)
    assert promoters.truth.has_motifs(promoters.test.tokens).mean() == pytest.approx(0.97**12, abs=0.01)


def test_the_truth_and_the_perfect_denoiser_match_the_dense_mixture(promoters):
    theta = []
    for spacer in (8, 9, 10):
        for offset in range(32 - 12 - spacer + 1):
            layout = ("." * offset + "TTGACA" + "." * spacer + "TATAAT").ljust(32, ".")
            theta.append(
                [[0.2, 0.3, 0.3, 0.2] if c == "." else [0.97 if c == b else 0.01 for b in "ACGT"] for c in layout]
            )
    theta, rng = np.array(theta), np.random.default_rng(0)
    for row in promoters.test.tokens[:8]:
        held = theta[:, np.arange(32), row]
        assert promoters.truth.nll(row[None])[0] == pytest.approx(-np.log(held.prod(1).mean()))
        masked = rng.random(32) < rng.random()
        found = Perfect(promoters.truth)(torch.tensor(np.where(masked, 4, row)[None]).long()).softmax(-1)[0]
        for position in range(32):
            weights = held[:, ~masked & (np.arange(32) != position)].prod(1)
            assert found[position].numpy() == pytest.approx(weights @ theta[:, position] / weights.sum(), abs=1e-9)


def test_precision_does_not_choose_the_path(promoters):
    perfect, run = Perfect(promoters.truth), arm_run(score="confidence")
    double, _ = path_log_probs(perfect, promoters.test[:512], run, 0)
    single, _ = path_log_probs(lambda tokens: perfect(tokens).float(), promoters.test[:512], run, 0)
    assert np.isclose(double, single, atol=1e-4).mean() > 0.95


@pytest.mark.parametrize(("score", "share"), [("confidence", 0.70), ("random", 0.70), ("sampled", 0.98)])
def test_only_the_sampled_score_is_biased(score, share):
    logits = torch.tensor([0.7, 0.1, 0.1, 0.1]).log()
    blank = encode(["_" * 16] * 4_096, "ACGT", 16)
    drawn = sample(lambda tokens: logits.expand(*tokens.shape, 4), blank, arm_run(score=score, sample_steps=16))
    assert (drawn.sequences.tokens == 0).mean() == pytest.approx(share, abs=0.008)


@pytest.mark.parametrize(
    ("schedule", "masks"),
    [("linear", [24, 16, 8]), ("cosine", [30, 23, 12]), ("quadratic", [18, 8, 2]), ("sqrt", [28, 23, 16])],
)
@pytest.mark.parametrize("remask", [0, 3])
def test_the_masked_count_follows_the_schedule(schedule, masks, remask):
    run = arm_run(schedule=schedule, remask=remask, sample_steps=4)
    steps = list(
        walk(
            lambda x: torch.zeros(*x.shape, 4), torch.full((5, 32), 4), 4, run, lambda step, name: stream(0, name, step)
        )
    )
    counts = [32, *masks, 0]
    for step, (before, after) in zip(steps, pairwise(counts), strict=True):
        assert (step.tokens == 4).sum(1).tolist() == [after] * 5
        assert step.remasked.sum(1).tolist() == [min(remask, 32 - before, after)] * 5
