"""Metrics of a set of sequences: `metric(samples, data)`. Each can be recomputed from the stored FASTA."""

from functools import lru_cache

import numpy as np
from scipy.special import entr

from harness.contract import NotApplicable
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.sequences import Sequences

MMD_SEQUENCES = 2_048


def kmer_js(samples: Sequences, data: Dataset) -> float:
    """The Jensen-Shannon divergence (not its root) between the k-mers of the samples and of the test set.

    k is small enough for the counts to be dense. With sparse counts, a sampler gains by collapsing.
    """
    k = min(4 if samples.letters <= 5 else 2, int(np.median(data.test.lengths)))
    p, q = _kmer_frequencies(samples, k), _kmer_frequencies(data.test, k)
    return float((entr((p + q) / 2) - (entr(p) + entr(q)) / 2).sum())


@lru_cache(maxsize=2)
def _kmer_frequencies(sequences: Sequences, k: int) -> np.ndarray:
    starts = sequences.tokens.shape[1] - k + 1
    codes = np.zeros((len(sequences), starts), np.int32)
    for offset in range(k):
        codes = codes * sequences.letters + sequences.tokens[:, offset : offset + starts]
    counts = np.bincount(codes[sequences.present[:, k - 1 :]], minlength=sequences.letters**k)
    return counts / max(counts.sum(), 1)


def mmd(samples: Sequences, data: Dataset) -> float:
    """The unbiased squared MMD to the test set, with the kernel exp(−4 · Hamming distance / mean length)."""
    scale = float(data.test.lengths.mean()) / 4
    within = _mean_kernel(samples, samples, scale) + _mean_kernel(data.test, data.test, scale)
    return within - 2 * _mean_kernel(samples, data.test, scale)


@lru_cache(maxsize=4)
def _mean_kernel(first: Sequences, second: Sequences, scale: float) -> float:
    """Over pairs of different rows. A position that only one of the two has counts as half a mismatch."""
    a, b = first[:MMD_SEQUENCES], second[:MMD_SEQUENCES]
    matches = np.zeros((len(a), len(b)), np.float32)
    for letter in range(a.letters):
        matches += (a.tokens == letter).astype(np.float32) @ (b.tokens == letter).astype(np.float32).T
    kernel = np.exp((matches - (a.lengths[:, None] + b.lengths) / 2) / scale)
    return float((kernel.sum() - len(a)) / (len(a) * (len(a) - 1)) if first is second else kernel.mean())


def true_nll(samples: Sequences, data: Dataset) -> float:
    return float(data.known_truth.nll(samples.tokens).mean())


def motif_fraction(samples: Sequences, data: Dataset) -> float:
    return float(data.known_truth.has_motifs(samples.tokens).mean())


def gc_fraction(samples: Sequences, data: Dataset) -> float:
    if samples.letters > 5:
        raise NotApplicable("the data is not DNA or RNA")
    counts = _letter_counts(samples)
    return float(counts[1:3].sum() / counts[:4].sum())


def token_entropy(samples: Sequences, data: Dataset) -> float:
    counts = _letter_counts(samples)
    return float(entr(counts / counts.sum()).sum())


def _letter_counts(samples: Sequences) -> np.ndarray:
    return np.bincount(samples.tokens[samples.present], minlength=samples.letters)


def unique_fraction(samples: Sequences, data: Dataset) -> float:
    return len(set(samples)) / len(samples)


def novelty(samples: Sequences, data: Dataset) -> float:
    seen = _as_set(data.train)
    return sum(text not in seen for text in samples) / len(samples)


@lru_cache(maxsize=1)
def _as_set(sequences: Sequences) -> frozenset[str]:
    return frozenset(sequences)
