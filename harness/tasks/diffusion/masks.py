"""Drawing masks, and the weight that makes a masked cross-entropy a bound on −log p(x).

    −log p(x) ≤ Σₖ 1/k · E[ Σ over k masked positions of −log p(xᵢ | visible) ]

This is the 1/t loss of MDLM with t integrated out. One k is drawn from q, and weighed by 1/(k·q(k)).
"""

import numpy as np

UNIFORM = np.array([0.0, 1.0])


def mask_counts(times: np.ndarray, lengths: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """k = ⌈length · fraction(t)⌉ for uniform times t, and 1/(k·q(k)). `fractions` tabulates the schedule."""
    grid = np.linspace(0, 1, len(fractions))
    counts = np.ceil(lengths * np.interp(times, grid, fractions)).clip(1, lengths).astype(int)
    below = np.where(counts > 1, np.interp((counts - 1) / lengths, fractions, grid), 0)
    return counts, 1 / (counts * (np.interp(counts / lengths, fractions, grid) - below))


def stratified(rng: np.random.Generator, count: int) -> np.ndarray:
    """Uniform numbers, one in each of `count` equal parts of [0, 1), in random order."""
    return (rng.permutation(count) + rng.random(count)) / count


def choose_positions(rng: np.random.Generator, present: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[B, L]: in each row, `counts` of its present positions, all sets being equally likely."""
    keys = np.where(present, rng.random(present.shape), 2.0)
    return keys <= np.take_along_axis(np.sort(keys, axis=1), counts[:, None] - 1, axis=1)
