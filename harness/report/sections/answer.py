"""The answer in plain sentences, made from the tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from harness.report.analysis import Analysis
from harness.report.blocks import Block, Heading, Text, name, strong
from harness.report.numbers import count, listed, rounded, two_digits, with_se
from harness.stats.effects import Factorial
from harness.stats.gaps import FEWEST_SEEDS
from harness.stats.scores import Scores
from harness.stats.verdicts import ALPHA, NOT_WORTH_IT, WORTH_THE_SAVING

_WORDS = {
    "at most": "marks a bound: the true value may be lower.",
    "at least": "marks a bound: the true value may be higher.",
    "confounded": "means that the arm also differs from the baseline in a way that its settings do not name.",
}


def answer(analysis: Analysis) -> list[Block]:
    results = analysis.results
    blocks: list[Block] = [Heading("The answer"), *(Text(notice, "notice") for notice in _notices(analysis))]
    blocks += [Text(" ".join(_sentences(analysis, s)), "answer") for s in analysis.metrics(primary=True)]
    meanings = [f"{name(s.name)}: {s.spec.meaning}" for s in analysis.metrics(primary=True) if s.spec.meaning]
    labels = sorted({label for metric, label in results.references if results.scores[metric].spec.primary})
    terms = (
        f"An {strong('arm')} is one full set of settings, run once at each {strong('seed')}; every arm is compared "
        f"with {name(analysis.baseline)}. A value is a mean ± its {strong('standard error')} (SE) over seeds. An arm "
        f"{strong('wins')} or {strong('loses')} only if its gap passes every gate of the next section, and is "
        f"{strong('equivalent')} if the gap is shown to be too small to matter."
    )
    references = [f"The values in brackets ({listed(labels)}) come from the data alone, for scale."] * bool(labels)
    said = " ".join(block.text for block in blocks if isinstance(block, Text))
    used = [f"{strong(word.capitalize())} {meaning}" for word, meaning in _WORDS.items() if word in said]
    return [*blocks, Text(" ".join([terms, *meanings, *references, *used]), "terms")]


def direction(scores: Scores) -> str:
    return {"min": "lower is better", "max": "higher is better", "target": "closest to the target is best"}[
        scores.spec.best
    ]


def _notices(analysis: Analysis) -> Iterator[str]:
    results, comparisons = analysis.results, analysis.tables["comparisons"]
    yield from results.notices
    if lost := results.missing:
        runs = listed([f"{name(run.arm)} seed {run.seed}".removesuffix(" seed ") for run in lost])
        verb = "is" if len(lost) == 1 else "are"
        lead = strong(f"{count(len(lost), 'run')} {verb} missing or incomplete")
        yield f"{lead}: {runs}. The report's last section gives the causes."
    if unpaired := list(dict.fromkeys(comparisons["arm"][~comparisons["paired"] & (comparisons["n"] > 0)])):
        yield (
            f"{strong('Compared unpaired')} (Welch's test), as their seeds differ from the baseline's: "
            f"{listed([name(arm) for arm in unpaired])}. Equal seeds would give a sharper test."
        )


def _sentences(analysis: Analysis, scores: Scores) -> Iterator[str]:
    rows, summary = analysis.of("comparisons", scores.name), analysis.of("summary", scores.name).set_index("arm")
    base = summary.loc[analysis.baseline]
    about = ", ".join(filter(None, [scores.spec.unit, direction(scores)]))
    lead = f"On {name(scores.name)} ({about}), {name(analysis.baseline)}"
    if not base["n"]:
        yield f"{lead} has no value ({base['not_applicable'] or 'its runs are missing'}), so no arm can be judged."
        return
    bound = ("at least " if scores.sign > 0 else "at most ") * pd.notna(base["slack"])
    yield f"{lead} scores {bound}{with_se(base['mean'], base['se'])}{_references(analysis, scores, base)}."
    if rows.empty:
        yield "There is no other arm to compare it with."
        return
    if (rows["n"] < FEWEST_SEEDS).all() and (rows["n"] > 0).any():
        yield strong(f"No verdict is possible with fewer than {FEWEST_SEEDS} seeds.")
        return
    by_size = rows.loc[rows["diff"].abs().sort_values(ascending=False, kind="stable").index]
    for word, verb, extreme in (("win", "win", "best"), ("loss", "lose", "worst")):
        yield _decided(analysis, decided := by_size[by_size["verdict"] == word], verb, extreme)
        if len(slight := decided[decided["diff"].abs() < (margin := scores.spec.margin or 0)]):
            yield f"But {_subject(slight, f'{verb}s', verb)} by less than the margin of ±{margin:g}."
    if len(same := rows[rows["verdict"] == "equivalent"]):
        yield f"{_subject(same, 'is', 'are')} equivalent to it, within ±{scores.spec.margin:g}."
    undecided = by_size[by_size["verdict"] == "inconclusive"]
    priced = undecided["reason"].isin([NOT_WORTH_IT, WORTH_THE_SAVING])
    yield from _priced(undecided[priced])
    yield from _undecided(undecided[~priced])
    for reason, exempt in rows[rows["verdict"] == "not applicable"].groupby("reason", sort=False):
        yield f"{_subject(exempt, 'has', 'have')} no such value: {reason}."
    if design := analysis.factorials.get(scores.name):
        yield from _axes(design, analysis.of("effects", scores.name).set_index("term"), scores.sign)


def _axes(design: Factorial, effects: pd.DataFrame, sign: int) -> Iterator[str]:
    matters, rest = [], []
    for axis in design.varied:
        gains = sign * design.level_means(axis)[0]
        best, worst = (name(design.axes[axis][level]) for level in (gains.argmax(), gains.argmin()))
        if effects["p_adjusted"][axis] < ALPHA:
            matters.append(f"{name(axis)} ({best} is best, {worst} worst)")
        else:
            rest.append(name(axis))
    found = [f"the effect of {listed(matters, 8)} is significant"] * bool(matters)
    found += [
        f"{'that' if matters else 'the effect'} of {listed(rest, 8)} is not{' significant' * (not matters)}"
    ] * bool(rest)
    yield f"Averaged over the grid, {'; '.join(found)}."


def _references(analysis: Analysis, scores: Scores, base: Any) -> str:
    values = {
        label: by_arm.get(analysis.baseline)
        for (m, label), by_arm in analysis.results.references.items()
        if m == scores.name
    }
    if not values and scores.target is not None:
        values = {"target": base["target"]}
    shown = [f"{label}: {rounded(value, base['se'])}" for label, value in values.items() if value is not None]
    return f" ({'; '.join(shown)})" if shown else ""


def _subject(rows: pd.DataFrame, one: str, many: str) -> str:
    return f"{name(rows['arm'].iloc[0])} {one}" if len(rows) == 1 else f"{count(len(rows), 'arm')} {many}"


def _by(row: Any) -> str:
    return with_se(abs(row["diff"]), row["se"])


def _decided(analysis: Analysis, rows: pd.DataFrame, verb: str, extreme: str) -> str:
    """`rows` has the largest gap first."""
    if rows.empty:
        return strong(f"No arm {verb}s.")
    first, last = rows.iloc[0], rows.iloc[-1]
    flag = analysis.tables["confounds"].set_index("arm")["flag"][first["arm"]]
    flagged = f" (confounded: {flag})" if flag else ""
    if len(rows) == 1:
        return f"{strong(f'One arm {verb}s:')} {name(first['arm'])}, by {_by(first)}{flagged}."
    least = rounded(abs(last["diff"]), last["se"])
    lead = strong(f"{len(rows):,} arms {verb}") + _in_common(analysis, list(rows["arm"]))
    return f"{lead}, by {least} or more; the {extreme} is {name(first['arm'])}, by {_by(first)}{flagged}."


def _in_common(analysis: Analysis, arms: list[str]) -> str:
    """The grid axes along which every one of these arms has left the baseline, or else their names if few."""
    settings = {arm: about.settings for arm, about in analysis.results.circumstances.items()}
    shared = []
    for axis, levels in (analysis.results.grid.axes if analysis.results.grid else {}).items():
        taken = {settings[arm].get(axis) for arm in arms}
        if taken <= set(levels) - {settings[analysis.baseline].get(axis)} and len(taken) <= 3:
            shared.append(f"{name(axis)} {' or '.join(name(level) for level in levels if level in taken)}")
    if shared:
        return f", all with {listed(shared)}"
    return f" ({listed([name(arm) for arm in arms])})" if len(arms) <= 4 else ""


def _priced(rows: pd.DataFrame) -> Iterator[str]:
    """Where the likelihood and BIC disagree, the significant gap is still stated."""
    endings = {
        NOT_WORTH_IT: ("better", "not by enough to pay for the added parameters"),
        WORTH_THE_SAVING: ("worse", "by less than the saved parameters are worth"),
    }
    for reason, (word, ending) in endings.items():
        if len(those := rows[rows["reason"] == reason]):
            by = f"by {'up to ' * (len(those) > 1)}{_by(those.iloc[0])}"
            yield f"{_subject(those, 'fits', 'fit')} significantly {word}, {by}, but {ending}."


def _undecided(rows: pd.DataFrame) -> Iterator[str]:
    few = rows["n"] < FEWEST_SEEDS
    if few.any():
        yield f"{_subject(rows[few], 'has', 'have')} fewer than {FEWEST_SEEDS} seeds to judge by."
    if (rows := rows[~few]).empty:
        return
    seeds = rows["seeds_needed"].dropna()
    if len(rows) == 1:
        outlook = rows["outlook"].iloc[0]
    elif seeds.empty:
        outlook = "more seeds will not help"
    else:
        typical = int(seeds.quantile(0.5, interpolation="lower"))
        settled, hopeless = int((seeds <= typical).sum()), len(rows) - len(seeds)
        outlook = f"about {typical} seeds would settle {'them' if settled == len(rows) else f'{settled:,} of them'}"
        outlook += f", and more seeds will not help {hopeless:,}" * bool(hopeless)
    detectable = rows["detectable"].median() if rows["detectable"].notna().any() else None
    limit = "" if not detectable else f" (the study could detect a gap of about {two_digits(detectable)})"
    yield f"{_subject(rows, 'cannot', 'cannot')} be told apart from it{limit}; {outlook}."
