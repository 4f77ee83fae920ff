"""The same texts as each masker edits them, side by side."""

from collections.abc import Iterator

from harness.report.blocks import Block, Cell, Fold, Table, added, clean, name, removed
from harness.report.curves import fullest_seed, nearest_first
from harness.report.numbers import count
from harness.report.results import Results
from harness.tasks.edits.outcomes import Outcome, Outcomes

_OPEN_ROWS, _MOST_ROWS, _MOST_MASKERS, _MOST_CHARACTERS = 6, 128, 4, 600
_MARKS = {"kept": clean, "removed": lambda text: removed(text) + " ", "added": added}


def gallery(results: Results, baseline: str, outcomes: Outcomes) -> Iterator[Block]:
    of_masker: dict[str, str] = {}
    for arm in nearest_first(results, baseline):
        of_masker.setdefault(results.circumstances[arm].settings["masker"], arm)
    arms = list(of_masker.values())[:_MOST_MASKERS]
    seed = fullest_seed(results, arms)
    arms = [arm for arm in arms if (arm, seed) in outcomes]
    header = [Cell("Original"), *(Cell(clean(key), aside=clean(arm)) for key, arm in of_masker.items() if arm in arms)]
    by_text = list(zip(*(outcomes[arm, seed] for arm in arms), strict=True))[:_MOST_ROWS]
    rows = [[_original(each[0]), *map(_edit, each)] for each in by_text]
    caption = (
        f"The first held-out texts, unselected, and each masker's smallest flipping edit at seed {seed}, with words "
        f"{removed('removed')} and {added('added')}. Every run's edits are in its {name('edits.jsonl')}."
    )
    yield Table("gallery", caption, header, rows[:_OPEN_ROWS])
    if rest := rows[_OPEN_ROWS:]:
        more = Table("gallery-more", f"Further held-out texts, at seed {seed}.", header, rest)
        yield Fold(count(len(rest), "more text"), [more])


def _original(outcome: Outcome) -> Cell:
    text = clean(outcome.text[:_MOST_CHARACTERS]) + "…" * (len(outcome.text) > _MOST_CHARACTERS)
    return Cell(text, aside=clean(f"{outcome.label} {outcome.probability:.0%}") if outcome.label else "")


def _edit(outcome: Outcome) -> Cell:
    if outcome.edit is None:
        return Cell("No edit", aside=outcome.reason)
    stretches = [_MARKS[kind](_shortened(text) if kind == "kept" else text) for kind, text in outcome.changes]
    size = f"{outcome.distance} of {count(outcome.words, 'word')}"
    return Cell("".join(stretches), aside=clean(f"{outcome.target} {outcome.edit_probability:.0%} · {size}"))


def _shortened(kept: str) -> str:
    return kept if len(kept) <= 200 else f"{kept[:80]} … {kept[-80:]}"
