"""Stage one: the editor learns to restore a text's top-ranked words, given the predictor's label."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save_file
from torch import Tensor

from harness.contract import Run
from harness.tasks.edits.adapters import adapted, merge
from harness.tasks.edits.corpus import load_corpus
from harness.tasks.edits.editor import Editor, open_editor
from harness.tasks.edits.pretrained import revision_of
from harness.tasks.edits.scoring import load_scores
from harness.tasks.edits.words import Text, masked_spans, ranking
from harness.tasks.loop import Training, fit_alone
from harness.tasks.runtime import device_name
from harness.tasks.stack import Member
from harness.tasks.streams import stream

MASKED_SHARES = (0.2, 0.55)


def train(run: Run, out: Path) -> dict[str, Any]:
    settings, corpus, scores = run.settings, load_corpus(run.data), load_scores(run.derived)
    editor, texts = open_editor(settings.editor, reads_labels=True), [Text(string) for string in corpus.train]

    def loss_of(rows: np.ndarray, step: int) -> Tensor:
        draws, clozes = stream(run.seed, "masks", step), []
        for row in rows.tolist():
            ranked = ranking(texts[row], np.array(scores["train"][row]), draws)
            spans = masked_spans(ranked, draws.uniform(*MASKED_SHARES))
            clozes.append(editor.cloze(editor.tokens(texts[row]), spans, corpus.classes[corpus.predicted[row]]))
        sums, counts = editor.losses(clozes)
        return sums.sum() / counts.sum()

    model, revision = editor.model, revision_of(settings.editor)
    with adapted(model, settings.rank, run.seed) if settings.rank else nullcontext(model.requires_grad_()) as tuned:
        training = Training(run, Member(tuned, settings.lr, weight_decay=0.0), settings.steps)
        losses = fit_alone(training, loss_of, size=len(texts), batch_size=settings.batch_size).losses
    weights = {name: weight.detach().to("cpu", copy=True) for name, weight in tuned.named_parameters()}
    save_file(weights, out / "editor.safetensors")
    (out / "history.json").write_text(json.dumps({"losses": losses, "revision": revision}))
    return {"device": device_name()}


def tuned_editor(run: Run) -> Editor:
    """The arm's editor. Its adapters go onto the very revision that they were trained on."""
    source = run.settings.editor
    if "checkpoint" not in run.folders:
        return open_editor(source)
    revision = json.loads((run.checkpoint / "history.json").read_text())["revision"]
    pinned = f"{source.partition('@')[0]}@{revision}" if revision and isinstance(source, str) else source
    editor = open_editor(pinned, reads_labels=True)
    weights = load_file(run.checkpoint / "editor.safetensors")
    if run.settings.rank:
        merge(editor.model, weights)
    else:
        for name, weight in editor.model.named_parameters():
            weight.copy_(weights[name])
    return editor
