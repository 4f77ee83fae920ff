"""The verdict rule, and the family of comparisons that it is applied to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.stats.criteria import deltas
from harness.stats.gaps import FEWEST_SEEDS, Gap, Gaps
from harness.stats.scores import Scores

ALPHA = 0.05
BIC_NEEDED = 10.0
NOT_WORTH_IT = "better fit, not worth its parameters"
WORTH_THE_SAVING = "worse fit, but by less than the parameters that it saves"


@dataclass(frozen=True)
class Comparison:
    scores: Scores
    arm: int
    base: int
    gap: Gap
    p_adjusted: float
    p_equivalent: float
    family: int
    """The number of tests that Holm's correction counted."""

    @property
    def better(self) -> bool:
        return self.scores.sign * self.gap.diff > 0

    @property
    def slack(self) -> float:
        """If the arm that is behind has only a bound, it may truly be this much better."""
        return self.scores.slack.get(self.base if self.better else self.arm, 0.0)

    @property
    def delta_bic(self) -> float:
        return deltas(self.scores, self.arm, self.base, self.gap.diff)[1]


def verdict(c: Comparison) -> tuple[str, str]:
    """The verdict and its reason: the first gate that fails, or that all were passed."""
    margin = c.scores.spec.margin
    if c.gap.n < FEWEST_SEEDS:
        return "inconclusive", f"fewer than {FEWEST_SEEDS} seeds"
    if (c.gap.identical or c.p_equivalent < ALPHA) and (needed := items_needed(c)):
        return "inconclusive", f"too few held-out items: showing equivalence takes {needed:,}"
    if c.gap.identical:
        return "inconclusive" if margin is None else "equivalent", "identical at every seed"
    if c.p_equivalent < ALPHA:
        return "equivalent", f"within the margin of ±{margin:g}"
    if not c.p_adjusted < ALPHA:
        return "inconclusive", "not significant"
    if gate := size_gate(c):
        return "inconclusive", gate
    passed = "significant, above the noise floor" + ("" if math.isnan(c.delta_bic) else ", and BIC agrees")
    return "win" if c.better else "loss", passed


def items_needed(c: Comparison) -> int | None:
    """For a metric whose items pass or fail, the held-out items that equivalence takes, if there are fewer.

    Arms that differ on a share m of all items agree on N of them with probability (1 − m)^N. Where that is not
    small, their SE is 0 or near it only for lack of items.
    """
    margin, runs = c.scores.spec.margin, [items for (arm, _), items in c.scores.items.items() if arm == c.arm]
    if margin is None or margin >= 1 or not runs or not all(np.isin(items, (0, 1)).all() for items in runs):
        return None
    needed = math.ceil(math.log(ALPHA) / math.log1p(-margin))
    return needed if len(runs[0]) < needed else None


def size_gate(c: Comparison) -> str | None:
    """The gate that a gap of this size fails, however many seeds confirm it."""
    if abs(c.gap.diff) <= c.gap.noise_floor:
        return "within the noise floor"
    if abs(c.gap.diff) <= c.slack:
        return "within the slack of the bound"
    # NaN, for a metric that is no likelihood, passes.
    if (-c.delta_bic if c.better else c.delta_bic) < BIC_NEEDED:
        extra = c.scores.layout.parameters[c.arm] - c.scores.layout.parameters[c.base]
        if extra > 0 if c.better else extra < 0:
            return NOT_WORTH_IT if c.better else WORTH_THE_SAVING
        return f"BIC differs by less than {BIC_NEEDED:g}"
    return None


def compare_pairs(gaps: Gaps, pairs: Sequence[tuple[int, int]]) -> list[Comparison | None]:
    """One Holm family. A pair is None if either arm has no value; pairs with equal values count once."""
    scores = gaps.scores
    found = {pair: gap for pair in pairs if (gap := gaps.between(*pair))}
    tested = {pair: gap for pair, gap in found.items() if gap.n >= FEWEST_SEEDS and not gap.identical}
    keys = [(gaps.twin[arm], gaps.twin[base]) for arm, base in tested]
    tost = [equivalence_p(gap, scores.spec.margin, reach(scores, *pair, gap)) for pair, gap in tested.items()]
    p_adjusted = dict(zip(tested, _holm_once(keys, [gap.p for gap in tested.values()]), strict=True))
    p_equivalent = dict(zip(tested, _holm_once(keys, tost), strict=True))
    family = max(len(set(keys)), 1)

    def comparison(pair: tuple[int, int]) -> Comparison:
        untested = 1.0 if found[pair].n >= FEWEST_SEEDS else math.nan
        return Comparison(
            scores, *pair, found[pair], p_adjusted.get(pair, untested), p_equivalent.get(pair, math.nan), family
        )

    return [comparison(pair) if pair in found else None for pair in pairs]


def reach(scores: Scores, arm: int, base: int, gap: Gap) -> float:
    """The size of the gap, or what it would be with each bound moved by its slack, if that is more."""
    shift = scores.sign * (scores.slack.get(arm, 0.0) - scores.slack.get(base, 0.0))
    return max(abs(gap.diff), abs(gap.diff + shift))


def equivalence_p(gap: Gap, margin: float | None, size: float) -> float:
    """Two one-sided tests. The side that the gap leans towards has the larger p-value."""
    return math.nan if margin is None else gap.chance_below(margin - size)


def holm(p: Sequence[float]) -> np.ndarray:
    """Written out, as statsmodels' runs the garbage collector, which takes longer than a whole comparison."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def _holm_once(keys: list[tuple[int, int]], p: list[float]) -> list[float]:
    """Tests with one key count as one, with the largest of their p-values."""
    largest: dict[tuple[int, int], float] = {}
    for key, value in zip(keys, p, strict=True):
        largest[key] = max(value, largest.get(key, value))
    adjusted = dict(zip(largest, holm(list(largest.values())).tolist(), strict=True))
    return [adjusted[key] for key in keys]
