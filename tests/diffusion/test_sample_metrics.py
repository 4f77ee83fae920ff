import math
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

import harness
from harness.tasks.diffusion import sample_metrics as metrics
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.promoter import generate
from harness.tasks.diffusion.data.sequences import encode
from harness.tasks.diffusion.data.settings import DataSettings
from harness.tasks.diffusion.networks.references import Perfect
from harness.tasks.diffusion.sampling import blanks, sample
from tests.support import arm_run, frame


def texts(seed, count):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("ACGT"), rng.integers(3, 13), p=[0.4, 0.3, 0.2, 0.1])) for _ in range(count)]


@pytest.mark.parametrize("width", [12, 30])
def test_metrics_match_their_definitions_on_strings_whatever_the_padding(width):
    real = texts(1, 30)
    train, drawn = texts(2, 20), texts(0, 25) + texts(2, 3) + texts(0, 2)
    data = Dataset(*(encode(part, "ACGT", width) for part in (train, real, real)))
    samples = encode(drawn, "ACGT", width)

    counts = [Counter(text[at : at + 4] for text in part for at in range(len(text) - 3)) for part in (drawn, real)]
    vectors = [[count["".join(kmer)] for kmer in product("ACGT", repeat=4)] for count in counts]
    assert metrics.kmer_js(samples, data) == pytest.approx(jensenshannon(*vectors) ** 2)

    def kernel(a, b):
        distance = sum(x != y for x, y in zip(a, b, strict=False)) + abs(len(a) - len(b)) / 2
        return math.exp(-4 * distance / np.mean(list(map(len, real))))

    within = sum(np.mean([kernel(a, b) for a, b in permutations(part, 2)]) for part in (drawn, real))
    assert metrics.mmd(samples, data) == pytest.approx(
        within - 2 * np.mean([kernel(a, b) for a in drawn for b in real])
    )

    letters = Counter("".join(drawn))
    shares = np.array(list(letters.values())) / letters.total()
    assert metrics.gc_fraction(samples, data) == pytest.approx((letters["G"] + letters["C"]) / letters.total())
    assert metrics.token_entropy(samples, data) == pytest.approx(-(shares * np.log(shares)).sum())
    assert metrics.unique_fraction(samples, data) == len(set(drawn)) / 30 < 1
    assert metrics.novelty(samples, data) == sum(text not in train for text in drawn) / 30 < 1


@pytest.fixture(scope="module")
def promoters():
    return generate(DataSettings())


def test_motifs_count_only_when_exact_and_rightly_spaced(promoters):
    rows = [
        f"C{first}{'G' * spacer}TATAAT".ljust(32, "C")
        for first, spacer in [("TTGACA", 8), ("TTGACA", 10), ("TTGACA", 7), ("TTGACC", 9)]
    ]
    assert promoters.truth.has_motifs(encode(rows, "ACGT", 32).tokens).tolist() == [True, True, False, False]


def test_the_headline_metric_tells_few_steps_and_collapse_from_a_faithful_sampler(promoters):
    def drawn(seed, **settings):
        return sample(Perfect(promoters.truth), blanks(promoters, 512, seed), arm_run(seed, **settings)).sequences

    likeliest = promoters.train[np.full(512, promoters.truth.nll(promoters.train.tokens).argmin())]
    arms = {
        "faithful": [drawn(seed, sample_steps=32) for seed in range(5)],
        "four steps": [drawn(seed, sample_steps=4) for seed in range(5)],
        "cold": [drawn(seed, sample_steps=32, temperature=0.5) for seed in range(5)],
        "one sequence": [likeliest] * 5,
    }
    distances = frame({arm: [metrics.kmer_js(s, promoters) for s in sets] for arm, sets in arms.items()})
    assert harness.compare(distances, "faithful", {"loss": "min"})["verdict"].tolist() == ["loss"] * 3

    # The collapsed sampler has the lowest true_nll, and must not win by it.
    nlls = frame({arm: [metrics.true_nll(s, promoters) for s in sets] for arm, sets in arms.items()})
    assert nlls.groupby("arm")["loss"].mean().idxmin() == "one sequence"
    target = metrics.true_nll(promoters.validation, promoters)
    assert harness.compare(nlls, "faithful", {"loss": target})["verdict"].iloc[-1] == "loss"
