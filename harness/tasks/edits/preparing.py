"""The split, the predictor that every arm explains, and its labels for the editor's training texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.contract import Run
from harness.errors import HarnessError, some
from harness.tasks.edits.classifier import fine_tuned
from harness.tasks.edits.corpus import Corpus
from harness.tasks.edits.predictor import Predictor, open_predictor
from harness.tasks.edits.reading import Record, read_records
from harness.tasks.edits.words import Text

FEWEST_TEXTS = 10
_MOST_HELD_OUT = 128
_MOST_CHARACTERS_A_WORD = 40


def prepare(run: Run, out: Path) -> dict[str, Any]:
    settings, name = run.settings, run.settings.path.name
    records, note = read_records(settings.path, settings.column, settings.label)
    if len(records) < FEWEST_TEXTS:
        raise HarnessError(f"{name}: too few texts: {len(records)} distinct, and a study needs {FEWEST_TEXTS}")
    cut = settings.test_size or min(len(records) // 5, _MOST_HELD_OUT)
    test, rest = records[:cut], records[cut:]
    if not (train := _training_texts(rest, test, settings.train_size, settings.train_words)):
        raise HarnessError(
            f"{name}: of {len(records):,} texts, {len(test):,} are held out and none is left to train on"
        )

    if settings.predictor_steps:
        predictor = fine_tuned(run, rest)
    else:
        predictor = open_predictor(settings.predictor, settings.classes or ())
    predictor.save(out / "predictor")
    probabilities = predictor.probabilities(train)
    fitting = np.flatnonzero(~np.isnan(probabilities[:, 0]))
    if not len(fitting):
        raise HarnessError(
            f"{name}: no training text fits the predictor's {predictor.limit} tokens; lower 'train_words'"
        )
    predicted = probabilities[fitting].argmax(1).tolist()
    Corpus(predictor.classes, [train[n].string for n in fitting], predicted, [r.text for r in test]).save(out)

    counts = some((f"{label}: {predicted.count(n):,}" for n, label in enumerate(predictor.classes)), 8)
    notes = [note, f"{len(test):,} texts are held out. The editor learns from {len(fitting):,} others ({counts})."]
    return {"items": list(range(len(test))), "notes": notes + [_accuracy(predictor, test)] * bool(settings.label)}


def _training_texts(records: Sequence[Record], test: Sequence[Record], size: int, words: int) -> list[Text]:
    """Cutting may turn a text into a held-out one, or into its beginning. Those are left out."""

    def cut(record: Record) -> Text:
        return Text(record.text[: words * _MOST_CHARACTERS_A_WORD]).first(words)

    held_out, texts = {cut(record).string.casefold() for record in test}, []
    for text in map(cut, records):
        if not text.punctuation.all() and text.string.casefold() not in held_out:
            texts.append(text)
        if len(texts) == size:
            break
    return texts


def _accuracy(predictor: Predictor, test: Sequence[Record]) -> str:
    classes = [name.casefold() for name in predictor.classes]
    labelled = [record for record in test if record.label]
    if not any(record.label.casefold() in classes for record in labelled):
        return f"The labels are not the predictor's classes ({some(predictor.classes)}), so its accuracy is unknown."
    rows = zip(labelled, predictor.probabilities([Text(record.text) for record in labelled]), strict=True)
    right = [classes[p.argmax()] == record.label.casefold() for record, p in rows if not np.isnan(p[0])]
    return f"The predictor agrees with the label on {sum(right):,} of {len(right):,} held-out texts."
