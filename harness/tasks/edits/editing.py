"""Stage two: an arm's search, over the held-out texts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.contract import Run
from harness.tasks.edits.corpus import load_corpus
from harness.tasks.edits.outcomes import FILE, Outcome, from_lines, to_lines
from harness.tasks.edits.predictor import open_predictor
from harness.tasks.edits.scoring import load_scores
from harness.tasks.edits.search import Case, Search
from harness.tasks.edits.tuning import tuned_editor
from harness.tasks.edits.words import Text, changes
from harness.tasks.runtime import device_name

TOGETHER = 128
"""Texts that are searched in step. A stopped job goes on from the last such group that it finished."""


def evaluate(run: Run, out: Path) -> dict[str, Any]:
    done = from_lines(run.keeper.load() or b"")
    search = replace(search_of(run), pulse=lambda: run.keeper.keep(lambda: to_lines(done)))
    for outcome in outcomes_of(search, load_corpus(run.data).test[len(done) :]):
        done.append(outcome)
    (out / FILE).write_bytes(to_lines(done))
    return {"device": device_name()}


def search_of(run: Run) -> Search:
    predictor, scored = open_predictor(run.data / "predictor"), load_scores(run.derived)["test"]
    return Search(predictor, tuned_editor(run), run.components["masker"], run.settings, run.seed, scored)


def outcomes_of(search: Search, strings: Sequence[str]) -> Iterator[Outcome]:
    """One for each string, in their order."""
    for start in range(0, len(strings), TOGETHER):
        for case in search([Text(string) for string in strings[start : start + TOGETHER]]):
            yield _outcome(case, search.predictor.classes)


def _outcome(case: Case, classes: Sequence[str]) -> Outcome:
    outcome = Outcome(case.text.string, len(case.text.words), case.calls, case.refusal)
    if case.refusal:
        return outcome
    probability = float(case.known[case.text][case.label])
    outcome = replace(outcome, label=classes[case.label], probability=probability, target=classes[case.target])
    if case.edit is None:
        return replace(outcome, reason="no edit that was tried flips it")
    return replace(
        outcome,
        edit=case.edit.string,
        edit_probability=float(case.known[case.edit][case.target]),
        distance=int(case.size),
        changes=changes(case.text, case.edit),
    )
