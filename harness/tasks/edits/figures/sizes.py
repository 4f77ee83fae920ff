"""How many texts flip, and at what price in words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.report.blocks import Block, Cell, Table, Text, name
from harness.report.curves import BAND, banded, colours, left_out, titled
from harness.report.figures import canvas, finish
from harness.report.numbers import DASH, number, p_value, rounded, with_se
from harness.report.results import Results
from harness.stats.gaps import Gaps
from harness.stats.scores import Scores
from harness.stats.verdicts import holm
from harness.tasks.edits.outcomes import Outcomes


def flips_by_size(results: Results, baseline: str, outcomes: Outcomes) -> Iterator[Block]:
    figure = canvas(3.3)
    relative, absolute = figure.subplots(1, 2, sharey=True)
    limits = {relative: np.linspace(0, 1, 401), absolute: np.arange(13)}
    for arm, colour in colours(results, baseline).items():
        runs = [run for (own, _), run in outcomes.items() if own == arm]
        is_tuned = results.circumstances[arm].settings["steps"] != "0"
        for panel, measure in ((relative, "minimality"), (absolute, "distance")):
            sizes = np.array([[getattr(outcome, measure) for outcome in run] for run in runs], dtype=float)
            shares = (sizes[:, :, None] <= limits[panel] + 1e-9).mean(1)
            look = {"marker": "." if panel is absolute else "", "linestyle": "-" if is_tuned else "--"}
            banded(panel, limits[panel], shares, colour, titled(results, arm, "masker"), **look)
    relative.set(
        xlabel="Edit size at most, as a share of the text's words", ylabel="Share of texts flipped", ylim=(0, 1.02)
    )
    absolute.set(xlabel="Edit size at most, in words")
    relative.legend(loc="lower right")
    caption = (
        f"Flip rate against edit size, over all held-out texts: {BAND}. Higher is better; an untuned editor is dashed."
    )
    yield finish(figure, "flips-by-size", caption + left_out(results))


def on_common_texts(results: Results, baseline: str) -> Iterator[Block]:
    scores, base = results.scores["minimality"], results.arm(baseline)
    if len({np.isnan(items).tobytes() for items in scores.items.values()}) == 1:
        yield Text(f"Every run flipped the same texts, so {name('minimality')} compares like with like.", "terms")
        return
    pairs = {arm: both_flipped(scores, arm, base) for arm in range(len(scores.values)) if arm != base}
    gaps = {arm: gap for arm, pair in pairs.items() if (gap := Gaps(pair).between(arm, base))}
    tested = [arm for arm, gap in gaps.items() if gap.n >= 3]
    adjusted = dict(zip(tested, holm([gaps[arm].p for arm in tested]).tolist(), strict=True))
    rows: list[list[Cell | str]] = []
    for arm, gap in gaps.items():
        texts = float(np.mean([np.isfinite(items).sum() for (own, _), items in pairs[arm].items.items() if own == arm]))
        means, p = np.nanmean(pairs[arm].values[[arm, base]], axis=1), adjusted.get(arm, np.nan)
        ends = [rounded(gap.diff + side * gap.half_width, gap.se, signed=True) for side in (-1, 1)]
        rows.append(
            [
                name(scores.layout.arms[arm]),
                number(f"{texts:,.0f}", texts),
                *(number(f"{mean:.3f}", mean) for mean in means),
                number(with_se(gap.diff, gap.se, signed=True), gap.diff),
                number(" to ".join(ends) if gap.n > 1 else DASH, gap.diff),
                number(p_value(p), p),
            ]
        )
    caption = (
        f"{name('minimality')} on the texts that both an arm and {name(baseline)} flip at a seed, so that an arm gains "
        "nothing by failing on the hard ones. The SE covers the seeds and the choice of texts, and p is Holm-adjusted."
    )
    header = ["Arm", "Texts", "Its edits", "The baseline's", "Difference ± SE", "95% interval", "p"]
    yield from [Table("minimality-on-common-texts", caption, header, rows)] * bool(rows)


def both_flipped(scores: Scores, arm: int, base: int) -> Scores:
    """The two arms' scores over the items for which both have a value."""
    # The other arms stay, so that the test borrows the same variance as the verdict's does.
    values, items = scores.values.copy(), {}
    values[[arm, base]] = np.nan
    for seed in range(values.shape[1]):
        if (arm, seed) in scores.items and (base, seed) in scores.items:
            pair = np.array([scores.items[arm, seed], scores.items[base, seed]])
            pair[:, np.isnan(pair).any(0)] = np.nan
            if np.isfinite(pair).any():
                values[[arm, base], seed] = np.nanmean(pair, axis=1)
                items[arm, seed], items[base, seed] = pair
    return replace(scores, values=values, items=items)


def without_an_edit(outcomes: Outcomes) -> Iterator[Block]:
    seeds = Counter(arm for arm, _ in outcomes)
    reasons = Counter((arm, outcome.reason) for (arm, _), run in outcomes.items() for outcome in run if outcome.reason)
    rows: list[list[Cell | str]] = [
        [name(arm), reason, number(f"{total / seeds[arm]:.1f}", total / seeds[arm])]
        for (arm, reason), total in reasons.items()
    ]
    caption = f"Texts without an edit, as a mean over seeds. Each counts against {name('flip_rate')}."
    yield from [Table("without-an-edit", caption, ["Arm", "Reason", "Texts"], rows)] * bool(rows)
