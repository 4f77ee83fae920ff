"""`harness edit`, and the same from Python."""

from collections.abc import Callable, Iterator, Sequence

from harness.contract import Component, Run
from harness.contract.settings import name_or_folder
from harness.errors import HarnessError, unknown
from harness.report.numbers import count
from harness.tasks.edits import settings
from harness.tasks.edits.editing import outcomes_of, search_of
from harness.tasks.edits.editor import open_editor
from harness.tasks.edits.outcomes import Outcome
from harness.tasks.edits.predictor import open_predictor
from harness.tasks.edits.search import Search
from harness.tasks.edits.words import tidy

_MARKS = {"kept": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
_SHOWN_CHARACTERS = 2_000


def explainer(run: Run) -> Callable[[Sequence[str]], list[Outcome]]:
    """An arm's predictor, editor and search, as a function from texts to their outcomes."""
    search = search_of(run)
    return lambda texts: list(outcomes_of(search, [tidy(t) for t in ([texts] if isinstance(texts, str) else texts)]))


def edit(
    run: Run | None,
    texts: Sequence[str],
    seed: int | None,
    predictor: str | None,
    editor: str | None,
    masker: str | None,
) -> Iterator[str]:
    if run and (predictor or editor or masker):
        raise HarnessError("a study's arm has its own predictor, editor and masker; leave those options out")
    search = search_of(run) if run else _untuned(predictor, editor, masker or "gradient", seed or 0)
    for number, outcome in enumerate(outcomes_of(search, [tidy(text) for text in texts])):
        yield from [""] * bool(number)
        yield from (f"{name:16}{value}".rstrip() for name, value in _lines(outcome))


def _untuned(predictor: str | None, editor: str | None, masker: str, seed: int) -> Search:
    if masker not in settings.masker:
        raise HarnessError(unknown("masker", masker, settings.masker))
    classifier, t5 = name_or_folder(predictor or settings.PREDICTOR), name_or_folder(editor or settings.EDITOR)
    chosen = Component("masker", masker, settings.masker[masker])
    return Search(open_predictor(classifier), open_editor(t5), chosen, settings.EditSettings(), seed)


def _lines(outcome: Outcome) -> Iterator[tuple[str, str]]:
    yield "Text", outcome.text[:_SHOWN_CHARACTERS] + "…" * (len(outcome.text) > _SHOWN_CHARACTERS)
    if outcome.label is not None:
        yield "Prediction", f"{outcome.label} ({outcome.probability:.1%})"
    if outcome.edit is None:
        yield "No edit", outcome.reason
        return
    marked = "".join(_MARKS[kind].format(stretch) for kind, stretch in outcome.changes)
    yield "Edit", outcome.edit
    yield "Change", f"{marked}  ({outcome.distance} of {count(outcome.words, 'word')})"
    yield "New prediction", f"{outcome.target} ({outcome.edit_probability:.1%})"
