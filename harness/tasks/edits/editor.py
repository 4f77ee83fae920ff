"""The T5 that fills masked spans: its prompts, its targets and its loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSeq2SeqLM

from harness.errors import HarnessError
from harness.tasks.edits.pretrained import open_model, shown
from harness.tasks.edits.tokens import Tokens, by_length, padded, tokenise
from harness.tasks.edits.words import MOST_SPANS, Span, Text

LIMIT = 512
"""The longest text, in the editor's tokens."""
_BATCH_TOKENS = 512


@dataclass(frozen=True)
class Cloze:
    """The editor sees `label: positive. input: a <0> camera <1>`, and should write `<0> fine <1> indeed <2>`."""

    prompt: list[int]
    hidden: list[list[int]]
    """The tokens of each masked span."""


@dataclass(frozen=True)
class Editor:
    model: Any
    tokenizer: Any
    reads_labels: bool = False
    """Only a tuned editor is given the label. An untuned one would copy it into the text."""

    @cached_property
    def sentinels(self) -> list[int]:
        return self.tokenizer.convert_tokens_to_ids([f"<extra_id_{n}>" for n in range(MOST_SPANS + 1)])

    @cached_property
    def special(self) -> frozenset[int]:
        sentinels = (number for token, number in self.tokenizer.get_vocab().items() if token.startswith("<extra_id_"))
        return frozenset([*sentinels, *self.tokenizer.all_special_ids])

    def tokens(self, text: Text) -> Tokens:
        """A text that spells a sentinel or an end mark must not act as one."""
        found, unknown = tokenise(self.tokenizer, text, special=False), self.tokenizer.unk_token_id
        return Tokens([unknown if token in self.special else token for token in found.ids], found.of_word)

    def cloze(self, tokens: Tokens, spans: Sequence[Span], label: str = "") -> Cloze:
        prompt = self.tokens(Text(f"label: {label.lower()}. input:")).ids if self.reads_labels else []
        hidden, shown_to = [], 0
        for (first, last), sentinel in zip(spans, self.sentinels, strict=False):
            start, end = tokens.of_word[first][0], tokens.of_word[last - 1][1]
            prompt += [*tokens.ids[shown_to:start], sentinel]
            hidden.append(tokens.ids[start:end])
            shown_to = end
        return Cloze([*prompt, *tokens.ids[shown_to:], self.tokenizer.eos_token_id], hidden)

    def losses(self, clozes: Sequence[Cloze]) -> tuple[Tensor, Tensor]:
        """For each cloze, the summed cross-entropy of its target and the number of tokens in that.

        The first sentinel is given, here as in the search. Each later one is predicted, and ends a span.
        """
        padding, opening = self.tokenizer.pad_token_id, [self.model.config.decoder_start_token_id, self.sentinels[0]]
        targets = [
            [token for span, end in zip(cloze.hidden, self.sentinels[1:], strict=False) for token in (*span, end)]
            for cloze in clozes
        ]
        sums, order = [], []
        for batch in by_length([len(cloze.prompt) for cloze in clozes], _BATCH_TOKENS):
            ids, mask = padded([clozes[n].prompt for n in batch], padding)
            written, _ = padded([opening + targets[n][:-1] for n in batch], padding)
            wanted, present = padded([targets[n] for n in batch], padding)
            at = present.bool()
            # The layer to the vocabulary is two fifths of the decoder's work, so it is spared the padding.
            with self.model.lm_head.register_forward_pre_hook(lambda _, x, at=at: x[0][:, 1:][at]):
                logits = self.model(ids, attention_mask=mask, decoder_input_ids=written, use_cache=False).logits
            each = cross_entropy(logits, wanted[at], reduction="none")
            sums.append(each.new_zeros(wanted.shape).masked_scatter(at, each).sum(1))
            order += batch
        summed = torch.cat(sums)[np.argsort(order)]
        return summed, torch.tensor([len(target) for target in targets]).to(summed)


def open_editor(source: str | Path, role: str = "editor", *, reads_labels: bool = False) -> Editor:
    model, tokenizer, fresh = open_model(role, source, AutoModelForSeq2SeqLM)
    if fresh or model.config.model_type != "t5" or f"<extra_id_{MOST_SPANS}>" not in tokenizer.get_vocab():
        raise HarnessError(f"the {role} {shown(source)} is not a whole T5 model with sentinel tokens")
    return Editor(model, tokenizer, reads_labels)
