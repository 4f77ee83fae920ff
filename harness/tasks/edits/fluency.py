"""How surprised an untuned T5 is by an edit's words, relative to the original's."""

import math

import torch

from harness.contract import Run
from harness.tasks.edits.editor import Editor, open_editor
from harness.tasks.edits.metrics import with_a_flip
from harness.tasks.edits.words import Text

_known: dict[tuple[str, str], float] = {}
"""By judge and text. A job's runs have the same originals, and often the same edits."""


def fluency(run: Run) -> list[float]:
    outcomes, source = with_a_flip(run), run.settings.fluency_model
    judge = open_editor(source, "fluency model")

    def loss(string: str) -> float:
        if (key := (str(source), string)) not in _known:
            _known[key] = masked_word_loss(judge, Text(string))
        return _known[key]

    return [math.nan if outcome.edit is None else loss(outcome.edit) / loss(outcome.text) for outcome in outcomes]


@torch.inference_mode()
def masked_word_loss(judge: Editor, text: Text) -> float:
    """Mask each word in turn, take the loss per token of restoring it, and average over the words."""
    tokens = judge.tokens(text)
    sums, counts = judge.losses([judge.cloze(tokens, [(n, n + 1)]) for n in range(len(text.words))])
    return float((sums / counts).mean())
