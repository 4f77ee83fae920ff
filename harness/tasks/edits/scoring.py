"""A masker's scores for every text. No seed or editor changes them, and occlusion's cost more than a training."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from harness.contract import Run
from harness.tasks.edits.corpus import load_corpus
from harness.tasks.edits.maskers import counted_scores
from harness.tasks.edits.predictor import open_predictor
from harness.tasks.edits.words import Text
from harness.tasks.runtime import device_name


def derive(run: Run, out: Path) -> dict[str, Any]:
    corpus, predictor, masker = load_corpus(run.data), open_predictor(run.data / "predictor"), run.components["masker"]
    held_out = zip(corpus.test, predictor.probabilities([Text(string) for string in corpus.test]), strict=True)
    test = {string: int(p.argmax()) for string, p in held_out if not np.isnan(p[0])}
    found = json.loads(run.keeper.load() or "[]")
    for string, label in [*zip(corpus.train, corpus.predicted, strict=True), *test.items()][len(found) :]:
        found.append(counted_scores(masker, predictor, Text(string), label))
        run.keeper.keep(lambda: json.dumps(found).encode())
    count = len(corpus.train)
    stored = {"train": [scores for scores, _ in found[:count]], "test": dict(zip(test, found[count:], strict=True))}
    (out / "scores.json").write_text(json.dumps(stored))
    return {"device": device_name()}


def load_scores(folder: Path) -> dict[str, Any]:
    """`train` has a list of scores for each row. `test` has, by text, its scores and their predictor calls."""
    return json.loads((folder / "scores.json").read_text())
