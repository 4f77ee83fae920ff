"""T5's decoder, one token at a time, for many rows that continue a few prompts.

The library's cache holds a copy of the prompt's keys and values for every row, which limits a batch to a few
prompts. Here each prompt's exist once. The layers and their weights are the library's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention as attend

from harness.tasks.edits.tokens import by_length, padded

_ENCODER_TOKENS = 1_024
_VOCABULARY_ROWS = 256


@dataclass(frozen=True)
class _Encoded:
    """Prompts of similar length."""

    visible: Tensor
    """[prompts, 1, 1, length]."""
    keys: list[Tensor]
    """For each layer, [prompts, heads, length, width]."""
    values: list[Tensor]


class Decoder:
    """It begins with a row for each prompt, and no token."""

    def __init__(self, model: Any, prompts: Sequence[Sequence[int]]) -> None:
        self._model, self._layers = model, [block.layer for block in model.decoder.block]
        self._groups: list[_Encoded] = []
        self._prompt = np.zeros((len(prompts), 2), dtype=int)
        """For each row, its prompt's group and place in that."""
        for batch in by_length([len(prompt) for prompt in prompts], _ENCODER_TOKENS):
            ids, mask = padded([prompts[n] for n in batch], 0)
            states = model.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
            keys = [self._heads(layer[1].EncDecAttention.k(states)).contiguous() for layer in self._layers]
            values = [self._heads(layer[1].EncDecAttention.v(states)).contiguous() for layer in self._layers]
            self._prompt[batch] = [(len(self._groups), place) for place in range(len(batch))]
            self._groups.append(_Encoded(mask.bool()[:, None, None], keys, values))
        nothing = model.lm_head.weight.new_zeros(len(prompts), model.config.num_heads, 0, model.config.d_kv)
        self._keys, self._values = [nothing] * len(self._layers), [nothing] * len(self._layers)

    def advance(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """Make row r the old row `parents[r]` followed by `tokens[r]`. Returns [rows, d_model]."""
        decoder, length = self._model.decoder, self._keys[0].shape[2] + 1
        older, fed = torch.tensor([parents, tokens], device=self._keys[0].device)
        self._prompt = self._prompt[parents]
        seats = self._seats()
        bias = self._layers[0][0].SelfAttention.compute_bias(length, length)[:, :, -1:]
        x = decoder.embed_tokens(fed)[:, None]
        for number, (own, cross, feed_forward) in enumerate(self._layers):
            attention, normed = own.SelfAttention, own.layer_norm(x)
            keys = self._keys[number] = torch.cat([self._keys[number][older], self._heads(attention.k(normed))], 2)
            values = self._values[number] = torch.cat(
                [self._values[number][older], self._heads(attention.v(normed))], 2
            )
            x = (
                x
                + attention.o(attend(self._heads(attention.q(normed)), keys, values, bias, scale=1).flatten(1))[:, None]
            )
            queries = self._heads(cross.EncDecAttention.q(cross.layer_norm(x)))[:, :, 0]
            x = feed_forward(x + cross.EncDecAttention.o(self._read(queries, seats, number).flatten(1))[:, None])
        config = self._model.config
        return decoder.final_layer_norm(x[:, 0]) * (config.d_model**-0.5 if config.scale_decoder_outputs else 1)

    def likeliest(self, states: Tensor, count: int, banned: int) -> tuple[Tensor, Tensor]:
        """Each row's highest logits, from the top down, and their tokens."""
        found = []
        for part in states.split(_VOCABULARY_ROWS):
            logits = self._model.lm_head(part)
            logits[:, banned] = -torch.inf
            found.append(logits.topk(min(count, logits.shape[1])))
        return torch.cat([logits for logits, _ in found]), torch.cat([tokens for _, tokens in found])

    def _heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self._model.config.num_heads, -1)).transpose(1, 2)

    def _seats(self) -> list[tuple[_Encoded, Tensor, int]]:
        """For each group with a row: [3, rows] of the row, its prompt and its seat among that prompt's; the seats."""
        taken: dict[tuple[int, int], int] = {}
        seated: dict[int, list[tuple[int, int, int]]] = {}
        for row, (group, place) in enumerate(self._prompt.tolist()):
            taken[group, place] = taken.get((group, place), -1) + 1
            seated.setdefault(group, []).append((row, place, taken[group, place]))
        return [
            (self._groups[group], torch.tensor(rows, device=self._keys[0].device).T, max(seat for *_, seat in rows) + 1)
            for group, rows in seated.items()
        ]

    def _read(self, queries: Tensor, seats: Sequence[tuple[_Encoded, Tensor, int]], layer: int) -> Tensor:
        """Attention to the prompts. A prompt's rows are laid out as if they were the positions of one sequence."""
        read = torch.empty_like(queries)
        for group, (rows, places, seat), count in seats:
            laid_out = queries.new_zeros(len(group.visible), queries.shape[1], count, queries.shape[2])
            laid_out[places, :, seat] = queries[rows]
            read[rows] = attend(laid_out, group.keys[layer], group.values[layer], group.visible, scale=1)[
                places, :, seat
            ]
        return read
