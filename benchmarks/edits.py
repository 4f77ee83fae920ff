"""The edits task beside itself on one input at a time, and beside plain transformers. One thread on each side.

    python -m benchmarks.edits [DIR]

DIR holds the results of workflow/studies/edits-full.yaml, whose baseline editor and held-out texts are used.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks import edits_plain as plain
from benchmarks.measure import ROOT, apart, clock, timed
from harness.jobs.trained import trained_run
from harness.protocol.study import load_study
from harness.tasks.edits import fluency, tuning
from harness.tasks.edits.corpus import load_corpus
from harness.tasks.edits.editing import search_of
from harness.tasks.edits.editor import open_editor
from harness.tasks.edits.scoring import load_scores
from harness.tasks.edits.words import Text, masked_spans, ranking

INPUTS = {"48 sentences": (48, 1), "4 paragraphs of 4 sentences": (4, 4)}
STEPS = 12


def baseline(folder):
    return trained_run(load_study(ROOT / "workflow/studies/edits-full.yaml"), Path(folder), "baseline", 0)


def searching(folder, side, count, joined):
    """Seconds, the share flipped, and the minimality. Every side computes the masker's scores itself."""
    run = baseline(folder)
    search, held_out = replace(search_of(run), scored={}), load_corpus(run.data).test[::-1]
    texts = [Text(" ".join(held_out[n * joined : (n + 1) * joined])) for n in range(count)]
    torch.manual_seed(0)
    began = time.perf_counter()
    if side == "plain":
        sizes = [plain.search(search.predictor, search.editor, search.masker, text) or np.inf for text in texts]
    else:
        groups = [texts] if side == "together" else [[text] for text in texts]
        sizes = [case.size for group in groups for case in search(group)]
    shares = np.array(sizes) / [len(text.words) for text in texts]
    return time.perf_counter() - began, np.isfinite(shares).mean(), shares[np.isfinite(shares)].mean()


def training(folder, side):
    """Both sides open the model, and train on texts of the same pool."""
    run = baseline(folder)
    run.settings.steps = STEPS

    def plainly():
        editor, draws = open_editor(run.settings.editor, reads_labels=True), np.random.default_rng(0)
        clozes = []
        for string, scores in zip(
            load_corpus(run.data).train[: 16 * STEPS], load_scores(run.derived)["train"], strict=False
        ):
            spans = masked_spans(ranking(Text(string), np.array(scores), draws), draws.uniform(*tuning.MASKED_SHARES))
            clozes.append(editor.cloze(editor.tokens(Text(string)), spans, "positive"))
        plain.train(editor, [clozes[n : n + 16] for n in range(0, len(clozes), 16)])

    with tempfile.TemporaryDirectory() as out:
        return clock(plainly) if side == "plain" else clock(tuning.train, run, Path(out))


def judging(folder, side):
    run = baseline(folder)
    judge, loss = open_editor(run.settings.editor), (plain if side == "plain" else fluency).masked_word_loss
    return clock(lambda: [loss(judge, Text(string)) for string in load_corpus(run.data).test[:16]])


def main(folder):
    for name, size in INPUTS.items():
        found = {side: apart(searching, folder, side, *size) for side in ("together", "one at a time", "plain")}
        for side, (seconds, flipped, minimality) in found.items():
            ratio = seconds / found["together"][0]
            print(
                f"Search, {name}, {side}: {seconds:.0f} s ({ratio:.1f}×), flips {flipped:.2f} at {minimality:.3f}",
                flush=True,
            )
    for name, work in {f"{STEPS} training steps": training, "Fluency of 16 sentences": judging}.items():
        ours, theirs = (apart(work, folder, side) for side in ("ours", "plain"))
        print(f"{name}: {ours:.1f} s, plain {theirs:.1f} s ({theirs / ours:.1f}×)", flush=True)
    seconds, megabytes = timed("harness", "edit", "I highly recommend this camera.", cwd=folder)
    print(f"harness edit: {seconds:.1f} s, {megabytes:,.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else ROOT).absolute())
