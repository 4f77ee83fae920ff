"""From words to a model's tokens, and from many rows of tokens to batches with little padding."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from harness.tasks.edits.words import Span, Text
from harness.tasks.runtime import device

_MOST_PADDING = 48
"""Tokens. A batch of its own costs about as much, as it reads all the weights again."""


@dataclass(frozen=True)
class Tokens:
    ids: list[int]
    of_word: list[Span]
    """Each word's tokens. One token may serve two words, as with a bracket and a full stop."""


def tokenise(tokenizer: Any, text: Text, *, special: bool) -> Tokens:
    encoded = tokenizer(text.string, add_special_tokens=special, return_offsets_mapping=True)
    own = [number for number, part in enumerate(encoded.sequence_ids()) if part is not None]
    starts, ends = ([encoded["offset_mapping"][number][side] for number in own] for side in (0, 1))
    skipped, passed, of_word = own[0] if own else 0, 0, []
    for _, end in text.places:
        # From the end of the word before, so that a token for the space alone belongs to the word after it.
        first = bisect_right(ends, passed)
        of_word.append((skipped + first, skipped + max(bisect_left(starts, end), first)))
        passed = end
    return Tokens(encoded["input_ids"], of_word)


def by_length(lengths: Sequence[int], most_tokens: int) -> Iterator[list[int]]:
    """Row numbers, in batches of similar length."""
    batch: list[int] = []
    tokens = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (
            lengths[row] * (len(batch) + 1) > most_tokens or lengths[row] * len(batch) - tokens > _MOST_PADDING
        ):
            yield batch
            batch, tokens = [], 0
        batch.append(row)
        tokens += lengths[row]
    if batch:
        yield batch


def padded(rows: Sequence[Sequence[int]], padding: int) -> tuple[Tensor, Tensor]:
    """The ids and the attention mask, each [rows, longest]."""
    longest = max(map(len, rows))
    ids = torch.tensor([[*row, *[padding] * (longest - len(row))] for row in rows], device=device())
    return ids, (torch.arange(longest) < torch.tensor([[len(row)] for row in rows])).long().to(device())
