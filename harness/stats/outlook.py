"""For an inconclusive arm: the smallest gap that the study could detect, and the seeds that it would take."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

from scipy.special import nctdtr, nctdtrinc, stdtrit

from harness.stats.gaps import FEWEST_SEEDS, Gap
from harness.stats.verdicts import ALPHA, Comparison, items_needed, reach, size_gate

POWER = 0.8
MOST_SEEDS = 1_000


@dataclass(frozen=True)
class Outlook:
    detectable: float = math.nan
    seeds: int | None = None
    """In all. None if more seeds will not help."""
    text: str = ""


def power(ratio: float, df: float, alpha: float = ALPHA, sides: int = 2) -> float:
    """Of a t test, where the true gap is `ratio` standard errors."""
    critical = stdtrit(df, 1 - alpha / sides)
    below = [nctdtr(df, ratio, critical), nctdtr(df, ratio, -critical) if sides == 2 else 0.0]
    # The distribution function can be NaN far out in its lower tail, where it is 0.
    upper, lower = (0.0 if math.isnan(value) else float(value) for value in below)
    return 1 - upper + lower


def outlook(c: Comparison) -> Outlook:
    gap, alpha, margin = c.gap, ALPHA / c.family, None if items_needed(c) else c.scores.spec.margin
    if gap.n < FEWEST_SEEDS:
        return Outlook(text=f"a verdict needs {FEWEST_SEEDS} seeds")
    if items_needed(c) and (gap.identical or c.p_equivalent < ALPHA):
        return Outlook(text="more seeds will not help: the held-out set is too small")
    if gap.identical:
        return Outlook(text="more seeds will not help: the values are the same")
    ratio = float(nctdtrinc(gap.df, 1 - POWER, stdtrit(gap.df, 1 - alpha / 2)))
    detectable = max(ratio * gap.se, gap.noise_floor, c.slack)
    gate = size_gate(c)
    routes = {
        "confirm a gap of this size": None if gate else seeds_needed(gap, abs(gap.diff), alpha, 2),
        "show equivalence": margin and seeds_needed(gap, margin - reach(c.scores, c.arm, c.base, gap), alpha, 1),
    }
    if possible := [(int(seeds), aim) for aim, seeds in routes.items() if seeds]:
        seeds, aim = min(possible)
        return Outlook(detectable, seeds, f"about {seeds} seeds would {aim}")
    if gate:
        return Outlook(detectable, None, f"more seeds will not help: {gate}")
    if gap.item_variance:
        return Outlook(detectable, None, "more seeds will not help: the held-out set is too small for this gap")
    return Outlook(detectable, None, f"more seeds will not help: it would take over {MOST_SEEDS:,}")


def seeds_needed(gap: Gap, distance: float, alpha: float, sides: int) -> int | None:
    """The fewest seeds, above those run, that reach the power. The held-out set's noise does not shrink."""

    def enough(n: int) -> bool:
        grown = replace(gap, seed_variance=gap.seed_variance * gap.n / n, seed_df=gap.seed_df + n - gap.n)
        return grown.se == 0 or power(distance / grown.se, grown.df, alpha, sides) >= POWER

    counts = range(gap.n + 1, MOST_SEEDS + 1)
    place = bisect_left(counts, True, key=enough) if distance > 0 else len(counts)
    return counts[place] if place < len(counts) else None
