"""Each sampler against its Markov chain at length 4, enumerated in plain Python from the formulas."""

import math
from collections import Counter, defaultdict
from itertools import permutations, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from harness.contract import NotApplicable
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.sequences import encode
from harness.tasks.diffusion.likelihood import sampler_nll
from harness.tasks.diffusion.sampling import sample
from tests.support import arm_run

ALPHABET, MASK, LENGTH = "ABC", 3, 4
POSITIONS = range(LENGTH)
LOGITS = 1.2 * torch.randn(*[MASK + 1] * LENGTH, LENGTH, MASK, generator=torch.Generator().manual_seed(0))
EVERY = encode(map("".join, product(ALPHABET, repeat=LENGTH)), ALPHABET, LENGTH)
FRACTION = {"linear": lambda t: t, "cosine": lambda t: math.sin(math.pi * t / 2), "sqrt": math.sqrt}


def denoiser(tokens):
    """Arbitrary predictions for every state, so that each order gives another distribution."""
    return LOGITS[tuple(tokens.T)]


def entropy(p):
    return -sum(q * math.log(q) for q in p)


def choices(s, tokens, stored, probs, drawn, before, after):
    """Each set of positions that may be masked after a step, with its chance."""
    masked = [i for i in POSITIONS if tokens[i] == MASK]
    visible = [i for i in POSITIONS if tokens[i] != MASK]
    target = round(LENGTH * after)
    if s.sampler == "p2":
        value = [
            math.log(probs[i][drawn[i]]) if i in masked else s.visible_weight * math.log(probs[i][tokens[i]])
            for i in POSITIONS
        ]
        yield set(sorted(POSITIONS, key=value.__getitem__)[:target]), 1.0
    elif s.sampler == "remdm":
        sigma = min(s.remask_cap, after / (1 - before)) if before < 1 else 0
        stays = 1 - ((1 - after) - (1 - sigma) * (1 - before)) / before
        for flags in product([True, False], repeat=LENGTH):
            chances = [stays if i in masked else sigma for i in POSITIONS]
            yield (
                {i for i in POSITIONS if flags[i]},
                math.prod(c if f else 1 - c for c, f in zip(chances, flags, strict=True)),
            )
    else:
        noises = list(permutations(POSITIONS)) if "random" in (s.score, s.remask_by) else [POSITIONS]
        for noise in noises:
            score = {
                "random": noise,
                "confidence": [max(p) for p in probs],
                "entropy": [-entropy(p) for p in probs],
                "margin": [max(p) - sorted(p)[-2] for p in probs],
                "left_to_right": [-i for i in POSITIONS],
                "sampled": [probs[i][drawn[i] or 0] for i in POSITIONS],
            }[s.score]
            ranked = sorted(masked, key=score.__getitem__, reverse=True)
            if s.sampler == "entropy_bound":
                h = [entropy(probs[i]) for i in ranked]
                taken = max([n for n in range(1, len(h) + 1) if sum(h[:n]) - max(h[:n]) <= s.gamma], default=0)
                yield set(ranked[taken:]), 1 / len(noises)
                continue
            back = min(s.remask, len(visible), target)
            support = {"token": {i: probs[i][tokens[i]] for i in visible}, "stored": stored, "random": noise}.get(
                s.remask_by, score
            )
            yield (
                {*ranked[len(masked) - target + back :], *sorted(visible, key=support.__getitem__)[:back]},
                1 / len(noises),
            )


def enumerated(s):
    steps = s.sample_steps or LENGTH
    fraction = FRACTION[s.schedule or "linear"]
    states = {((MASK,) * LENGTH, (0,) * LENGTH): 1.0}
    for step in range(steps, 0, -1):
        following = defaultdict(float)
        for (tokens, stored), weight in states.items():
            probs = (LOGITS[tokens].double() / s.temperature).softmax(-1).tolist()
            letters = [range(MASK) if tokens[i] == MASK or s.score == "sampled" else [None] for i in POSITIONS]
            for drawn in product(*letters):
                chance = weight * math.prod(probs[i][d] for i, d in enumerate(drawn) if d is not None)
                for hidden, share in choices(
                    s, tokens, stored, probs, drawn, fraction(step / steps), fraction((step - 1) / steps)
                ):
                    new = tuple(
                        MASK if i in hidden else drawn[i] if tokens[i] == MASK else tokens[i] for i in POSITIONS
                    )
                    kept = tuple(
                        0
                        if i in hidden or s.remask_by != "stored"
                        else probs[i][new[i]]
                        if tokens[i] == MASK
                        else stored[i]
                        for i in POSITIONS
                    )
                    following[new, kept] += chance * share
        states = {state: weight for state, weight in following.items() if weight > 1e-15}
    ends = Counter()
    for (tokens, _), weight in states.items():
        ends[tokens] += weight
    return np.array([ends[tokens] for tokens in product(range(MASK), repeat=LENGTH)])


EXACT = [
    *({"score": score, "sample_steps": 2} for score in ("confidence", "entropy", "margin", "left_to_right")),
    {"score": "confidence", "sample_steps": 3, "schedule": "cosine", "temperature": 1.7},
    {"sampler": "entropy_bound", "score": "entropy", "gamma": 0.8},
    {"sampler": "entropy_bound", "score": "confidence", "gamma": 0},
]
BOUNDS = [{"sample_steps": 2}, {"sampler": "remdm", "remask_cap": 0, "sample_steps": 3}]
INTRACTABLE = [
    {"score": "sampled", "sample_steps": 3},
    {"score": "random", "remask": 1, "sample_steps": 4},
    *(
        {"score": "confidence", "remask": 1, "remask_by": by, "sample_steps": 4}
        for by in ("score", "token", "stored", "random")
    ),
    {"score": "entropy", "remask": 2, "sample_steps": 5, "schedule": "sqrt"},
    {"sampler": "p2", "sample_steps": 4},
    {"sampler": "p2", "sample_steps": 3, "visible_weight": 2.5},
    {"sampler": "remdm", "remask_cap": 0.6, "sample_steps": 4},
]


def likelihood(settings):
    return sampler_nll(denoiser, Dataset(EVERY, EVERY, EVERY), EVERY, arm_run(**settings))


@pytest.mark.parametrize("settings", EXACT + BOUNDS + INTRACTABLE, ids=str)
def test_frequencies_match_the_chain(settings):
    run, count = arm_run(**settings), 60_000
    expected = enumerated(run.settings)
    assert expected.sum() == pytest.approx(1)
    drawn = Counter(sample(denoiser, encode(["____"] * count, ALPHABET, LENGTH), run).sequences)
    observed, rare = np.array([drawn[text] for text in EVERY]), expected * count < 10
    pooled = [np.append(x[~rare], x[rare].sum() + 1e-9) for x in (observed, count * expected)]
    assert chisquare(*pooled).pvalue > 1e-3


@pytest.mark.parametrize("settings", EXACT, ids=str)
def test_exact_likelihoods_are_the_chains_and_sum_to_one(settings):
    found = likelihood(settings)
    assert found.slack is None
    assert np.exp(-found.items).sum() == pytest.approx(1, abs=1e-5)
    assert np.exp(-found.items) == pytest.approx(enumerated(arm_run(**settings).settings), rel=1e-4)


@pytest.mark.parametrize("settings", BOUNDS, ids=str)
def test_a_bound_tightens_towards_the_chain_by_less_than_its_slack(settings):
    true = -np.log(enumerated(arm_run(**settings).settings)).mean()
    loose, tight = (likelihood(settings | {"orders": orders}) for orders in (4, 256))
    assert true < loose.items.mean() < true + loose.slack
    assert tight.items.mean() == pytest.approx(true, abs=0.04)


@pytest.mark.parametrize("settings", INTRACTABLE, ids=str)
def test_no_likelihood_is_claimed_where_there_is_none(settings):
    with pytest.raises(NotApplicable):
        likelihood(settings)


@given(
    sampler=st.sampled_from(["planner", "p2", "remdm", "entropy_bound"]),
    score=st.sampled_from(["random", "confidence", "entropy", "margin", "left_to_right", "sampled"]),
    schedule=st.sampled_from(["linear", "cosine", "quadratic", "sqrt"]),
    lengths=st.lists(st.integers(1, 40), min_size=1, max_size=4),
    sample_steps=st.integers(1, 50),
    remask=st.integers(0, 50),
    remask_cap=st.floats(0, 1),
    gamma=st.floats(0, 5),
    scale=st.sampled_from([0, 1, 1000]),
)
def test_no_mask_is_ever_left(lengths, scale, **settings):
    """A scale of 0 gives uniform logits, and 1000 gives certainty."""
    calls = []

    def network(tokens):
        calls.append(1)
        return scale * (tokens.cumsum(1)[..., None] * torch.arange(1, 5)).sin()

    run = arm_run(**settings)
    drawn = sample(network, encode(["_" * length for length in lengths], "ACGT", 40), run)
    assert [len(text) for text in drawn.sequences] == lengths
    assert set("".join(drawn.sequences)) <= set("ACGT")
    assert drawn.calls.max() <= len(calls) <= (run.settings.sample_steps or max(lengths))


@pytest.mark.parametrize("settings", [{"remask": 3}, {"sampler": "p2"}, {"sampler": "remdm", "remask_cap": 1}], ids=str)
def test_a_templates_letters_are_never_remasked(settings):
    drawn = sample(denoiser, encode(["_B_A"] * 200, ALPHABET, LENGTH), arm_run(sample_steps=4, **settings))
    assert {text[1::2] for text in drawn.sequences} == {"BA"}
    assert len(set(drawn.sequences)) > 1


def test_a_rare_letter_appears_at_its_rate():
    logits = torch.tensor([0.6, 1e-4, 0.4 - 2e-4, 1e-4]).log()
    blank = encode(["_" * 100] * 40_000, "ACGT", 100)
    drawn = sample(
        lambda tokens: logits.expand(*tokens.shape, 4), blank, arm_run(sample_steps=1, score="left_to_right")
    )
    assert np.bincount(drawn.sequences.tokens.ravel())[[1, 3]] == pytest.approx([400, 400], abs=3.5 * 20)
