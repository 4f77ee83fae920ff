"""How often the verdict rule finds what is not there, and how often it finds what is.

    python -m benchmarks.calibration [STUDIES]

Simulated studies go through the product's own rule. Beside it stand the protocol's noise-floor rule
(at equal k and without a BIC gate) and Holm-corrected paired t tests.
"""

import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp

from harness.stats.gaps import Gaps
from harness.stats.scores import Scores, Spec, lay_out
from harness.stats.verdicts import ALPHA, compare_pairs, holm, verdict

SPREADS = {
    "equal": lambda rng, arms: np.ones(arms),
    "log-normal": lambda rng, arms: rng.lognormal(0, 1, arms),
    "three arms 10×": lambda rng, arms: np.where(np.isin(np.arange(arms), (1, 2, 3)), 10.0, 1),
    "baseline 2×": lambda rng, arms: np.where(np.arange(arms) == 0, 2.0, 1),
    "baseline 3×": lambda rng, arms: np.where(np.arange(arms) == 0, 3.0, 1),
    "baseline 10×": lambda rng, arms: np.where(np.arange(arms) == 0, 10.0, 1),
}
SHARED = "shared checkpoints"


def simulate(spread, arms, seeds, studies, gap=0.0, sharing=1):
    """The share of studies with a finding: any at all or, given a gap, a win for the arm that has it.

    Every run has unit noise times its arm's spread, and a seed effect of 1. Each `sharing` arms have
    a checkpoint in common, with a noise of 10.
    """
    rng = np.random.default_rng(zlib.crc32(repr((spread, arms, seeds, gap, sharing)).encode()))
    group = np.arange(arms) // sharing
    rows = [(str(arm), seed, f"{group[arm]}/{seed}") for arm in range(arms) for seed in range(seeds)]
    layout = lay_out(pd.DataFrame(rows, columns=["arm", "seed", "checkpoint"]))
    pairs = [(arm, 0) for arm in range(1, arms)]
    found = np.zeros(3)
    for _ in range(studies):
        values = SPREADS[spread](rng, arms)[:, None] * rng.normal(size=(arms, seeds)) + rng.normal(size=seeds)
        values += 10 * rng.normal(size=(arms, seeds))[group] * (sharing > 1)
        values[1] -= gap
        ours = [
            verdict(c)[0] in ("win", "loss")
            for c in compare_pairs(Gaps(Scores("m", Spec("min"), layout, values)), pairs)
        ]
        differences, variances = values[1:] - values[0], values.var(1, ddof=1)
        floor = np.abs(differences.mean(1)) > np.sqrt((variances[1:] + variances[0]) / 2)
        paired = holm(ttest_1samp(differences, 0, axis=1).pvalue) < ALPHA
        found += [findings[0] if gap else any(findings) for findings in (ours, floor, paired)]
    return found / studies


def _null(case):
    spread, arms, seeds, studies = case
    if spread == SHARED:
        return simulate("equal", arms, seeds, studies, sharing={2: 2, 9: 3, 36: 12}[arms])
    return simulate(spread, arms, seeds, studies)


def _power(case):
    seeds, sharing, studies = case
    return simulate("equal", 36, seeds, studies, gap=3.0, sharing=sharing)


def main(studies):
    sizes = list(product((2, 9, 36), (3, 5, 10)))
    print(f"Any false finding, % of {studies:,} studies: ours (the noise-floor rule)\n")
    print("| Arms | Seeds | " + " | ".join([*SPREADS, SHARED]) + " |\n|" + "---|" * (len(SPREADS) + 3))
    with ProcessPoolExecutor() as pool:
        for size in sizes:
            rates = pool.map(_null, [(spread, *size, studies) for spread in [*SPREADS, SHARED]])
            print(
                f"| {size[0]} | {size[1]} | "
                + " | ".join(f"{100 * r[0]:.1f} ({100 * r[1]:.0f})" for r in rates)
                + " |",
                flush=True,
            )
        print("\nA gap of 3 standard deviations among 36 arms is found, %\n")
        print("| Seeds | Arms on each checkpoint | Ours | Paired t with Holm |\n|---|---|---|---|")
        cases = [(5, 1), (5, 18), (5, 12), (5, 9), (5, 6), (5, 4), (3, 1), (10, 1)]
        for case, rates in zip(cases, pool.map(_power, [(*case, studies) for case in cases]), strict=True):
            print(f"| {case[0]} | {case[1]} | {100 * rates[0]:.1f} | {100 * rates[2]:.1f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 4_000)
