"""Attention over atoms and their pairs, or over the characters of a SMILES.

For atoms i and j, each head scores (qᵢ·kⱼ + q̃ᵢ·Rᵢⱼ + k̃ⱼ·Rᵢⱼ) / √(3h), where q̃ = W_Kᵀq and k̃ = W_Qᵀk before the
heads are split, and Rᵢⱼ = waves(dᵢⱼ) + E[bondᵢⱼ].

R is never built. It is linear in the pair's features F, as R = F·P with P = [I; E], so q̃·R = (P q̃)·F. P joins the
projection that makes q̃ and k̃, and F, which is the same in every layer, needs no gradient.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from harness.tasks.molecules.batching import Batch
from harness.tasks.molecules.settings import HEAD


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // HEAD
        self.query, self.key, self.value, self.out = (nn.Linear(width, width, bias=False) for _ in range(4))

    def forward(
        self, source: Tensor, batch: Batch, to_pair: Tensor | None, turns: Tensor | None, kinds: Tensor | None
    ) -> Tensor:
        """`source` has a row for each token or, with `kinds`, for each kind of token.

        Atoms come with P, `to_pair`; characters with their rotary `turns`.
        """
        query, key, scale = self.query.weight, self.key.weight, _scale(to_pair)
        sizes = [group.blocked.numel() for group in batch.groups]
        content = for_tokens(linear(source, torch.cat([query * scale, key, self.value.weight])), kinds)
        content = content.view(-1, 3, self.heads, HEAD)
        if turns is not None:
            content = _turned(content, torch.stack([turns, turns, torch.ones_like(turns)], dim=1))
        if to_pair is not None:
            tilde = (to_pair * scale) @ torch.cat([key.T @ query, query.T @ key]).view(2 * self.heads, HEAD, -1)
            relative = for_tokens(linear(source, tilde.flatten(0, 1)), kinds).view(-1, *tilde.shape[:2]).split(sizes)
        mixed = []
        for number, (group, own) in enumerate(zip(batch.groups, content.split(sizes), strict=True)):
            count, size = len(group.blocked), group.blocked.shape[-1]
            queries, keys, values = own.unflatten(0, (count, size)).permute(2, 0, 3, 1, 4).contiguous()
            scores = queries @ keys.mT + group.blocked
            if group.pairs is not None:
                # R is symmetric, so one product with atom i's pairs serves its query and its key.
                of_query, of_key = (relative[number] @ group.pairs).view(count, size, 2, -1, size).unbind(2)
                scores = scores + of_query.transpose(1, 2) + of_key.permute(0, 2, 3, 1)
            mixed.append((scores.softmax(-1) @ values).transpose(1, 2).reshape(count * size, -1))
        return self.out(torch.cat(mixed))

    def of_cls(self, source: Tensor, batch: Batch, to_pair: Tensor | None, turns: Tensor | None) -> Tensor:
        """The rows of `forward` for CLS alone, which are all that the last block needs.

        All of CLS's pairs have one R, so q̃·R is the same for every atom, and the softmax ignores it. The rest of a
        score is linear in the atom's `source`, as is its value, so no atom's key or value is computed.
        """
        query, key = self.query.weight, self.key.weight
        queries, keys = self.query(source[batch.positions == 0]).view(-1, self.heads, HEAD), source
        if turns is not None:
            keys = _turned(self.key(source).view(-1, self.heads, HEAD), turns).flatten(1)
            key = torch.eye(len(key)).to(key)
        probes = torch.einsum("mhd,hdw->mhw", queries, key.view(self.heads, HEAD, -1))
        if to_pair is not None and (pairs := batch.groups[0].pairs) is not None:
            probes = probes + (query.view(-1, self.heads, HEAD) @ (pairs[0, :, 0] @ to_pair)).T @ key
        sizes, mixed = [group.blocked.numel() for group in batch.groups], []
        grouped = (probes * _scale(to_pair)).split([len(group.blocked) for group in batch.groups])
        for group, own, *tokens in zip(batch.groups, grouped, keys.split(sizes), source.split(sizes), strict=True):
            against, sources = (part.unflatten(0, (len(own), -1)) for part in tokens)
            mixed.append((own @ against.mT + group.blocked[:, 0]).softmax(-1) @ sources)
        values = torch.einsum("mhw,hdw->mhd", torch.cat(mixed), self.value.weight.view(self.heads, HEAD, -1))
        return self.out(values.flatten(1))


def for_tokens(rows: Tensor, kinds: Tensor | None) -> Tensor:
    return rows if kinds is None else rows.index_select(0, kinds)


def _scale(to_pair: Tensor | None) -> float:
    return (HEAD if to_pair is None else 3 * HEAD) ** -0.5


def _turned(heads: Tensor, turns: Tensor) -> Tensor:
    return torch.view_as_real(torch.view_as_complex(heads.unflatten(-1, (-1, 2))) * turns).flatten(-2)
