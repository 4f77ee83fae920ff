"""Drawing many infills for many clozes.

Samples that have drawn the same tokens so far share one row of the decoder, and a row leaves the batch when its
last span ends.
"""

from collections.abc import Sequence

import numpy as np
import torch

from harness.tasks.edits.decoder import Decoder
from harness.tasks.edits.editor import Cloze, Editor

_CACHED_TOKENS = 24_000
"""In one batch, if each infill is as long as what it replaces. With t5-small a token takes 25 kB."""


def infill(
    editor: Editor,
    clozes: Sequence[Cloze],
    draws: Sequence[np.random.Generator],
    samples: int,
    top_k: int,
    top_p: float,
) -> list[list[tuple[str, ...]]]:
    """For each cloze and sample, a string for each span. Each cloze reads its own generator alone."""
    parts, sizes = [], []
    for number, (cloze, generator) in enumerate(zip(clozes, draws, strict=True)):
        uniforms = generator.random((samples, sum(_rooms(cloze)) + len(cloze.hidden)))
        tokens = sum(len(span) + 1 for span in cloze.hidden) + 2
        for part in np.array_split(uniforms, samples * tokens // _CACHED_TOKENS + 1):
            parts.append((number, part))
            sizes.append(len(cloze.prompt) + len(part) * tokens)
    written: dict[int, list[list[list[int]]]] = {}
    for batch in _batches(sizes):
        found = _write(editor, [clozes[parts[n][0]] for n in batch], [parts[n][1] for n in batch], top_k, top_p)
        written |= dict(zip(batch, found, strict=True))
    infills: list[list[tuple[str, ...]]] = [[] for _ in clozes]
    for n, (number, _) in enumerate(parts):
        infills[number] += [tuple(map(editor.tokenizer.decode, spans)) for spans in written[n]]
    return infills


def _batches(sizes: Sequence[int]) -> list[list[int]]:
    """Short infills go with short ones, so that few steps are taken for a few rows alone."""
    batches: dict[int, list[int]] = {}
    total = 0
    for number in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        batches.setdefault(total // _CACHED_TOKENS, []).append(number)
        total += sizes[number]
    return list(batches.values())


def _rooms(cloze: Cloze) -> list[int]:
    """The most tokens in each span's infill. An untuned editor may never end one."""
    return [2 * len(span) + 4 for span in cloze.hidden]


@torch.inference_mode()
def _write(
    editor: Editor, clozes: Sequence[Cloze], uniforms: Sequence[np.ndarray], top_k: int, top_p: float
) -> list[list[list[list[int]]]]:
    """Tokens, by cloze, sample and span."""
    decoder, rooms = Decoder(editor.model, [cloze.prompt for cloze in clozes]), [_rooms(cloze) for cloze in clozes]
    decoder.advance(list(range(len(clozes))), [editor.model.config.decoder_start_token_id] * len(clozes))
    written: list[list[list[list[int]]]] = [[[[]] for _ in numbers] for numbers in uniforms]
    going = [(cloze, sample, cloze) for cloze, numbers in enumerate(uniforms) for sample in range(len(numbers))]
    rows, step = {(cloze, editor.sentinels[0]): cloze for cloze in range(len(clozes))}, 0
    while going:
        states = decoder.advance([parent for parent, _ in rows], [token for _, token in rows])
        logits, tokens = (
            part.cpu().numpy() for part in decoder.likeliest(states, top_k, editor.tokenizer.unk_token_id)
        )
        at = [row for *_, row in going]
        drawn = tokens[at, draw(logits[at], np.array([uniforms[c][sample, step] for c, sample, _ in going]), top_p)]

        before, going, rows, step = going, [], {}, step + 1
        for (cloze, sample, row), token in zip(before, drawn.tolist(), strict=True):
            spans = written[cloze][sample]
            # Whichever sentinel or end mark was drawn, the span ends and the next in order begins.
            if token not in editor.special and len(spans[-1]) < rooms[cloze][len(spans) - 1]:
                spans[-1].append(token)
            elif len(spans) < len(rooms[cloze]):
                token = editor.sentinels[len(spans)]
                spans.append([])
            else:
                continue
            going.append((cloze, sample, rows.setdefault((row, token), len(rows))))
    return written


def draw(logits: np.ndarray, uniforms: np.ndarray, top_p: float) -> np.ndarray:
    """A column of each row of falling logits, by the inverse CDF of the fewest that hold `top_p`."""
    probabilities = np.exp(logits.astype(float) - logits[:, :1])
    probabilities /= probabilities.sum(1, keepdims=True)
    edges = np.where(probabilities.cumsum(1) - probabilities < top_p, probabilities, 0).cumsum(1)
    return (edges <= uniforms[:, None] * edges[:, -1:]).sum(1)
