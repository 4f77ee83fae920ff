"""Drawing sequences from a checkpoint."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save_file

from harness.contract import Run
from harness.errors import HarnessError
from harness.tasks.diffusion.checkpoints import restore
from harness.tasks.diffusion.data.dataset import Dataset, load_dataset
from harness.tasks.diffusion.data.sequences import Sequences, encode, fasta_lines
from harness.tasks.diffusion.prediction import Denoiser
from harness.tasks.diffusion.walk import blocks, walk
from harness.tasks.runtime import device_name
from harness.tasks.streams import stream

TRACED_SAMPLES = 32


@dataclass(frozen=True)
class Drawn:
    sequences: Sequences
    calls: np.ndarray
    """[N]: the steps at which the network changed each sequence. Any other needs no new prediction."""
    revealed_at: np.ndarray
    """[N, L]: the step, from 1, at which each position got its final letter."""


def sample(denoiser: Denoiser, blank: Sequences, run: Run) -> Drawn:
    """Fill the masks of `blank`."""
    finished, calls, revealed_at = [], [], []
    for start, tokens in blocks(blank):
        changes, when = torch.zeros_like(tokens[:, 0]), torch.zeros_like(tokens)
        steps = walk(denoiser, tokens, blank.letters, run, partial(_draws, run.seed, start))
        for number, step in enumerate(steps, 1):
            tokens = step.tokens
            changes += (step.revealed | (step.remasked & ("log_probs" in step.consulted))).any(1)
            when.masked_fill_(step.revealed, number)
        finished.append(tokens.cpu().numpy().astype(np.uint8))
        calls.append(changes.cpu().numpy().astype(np.int16))
        revealed_at.append(when.cpu().numpy().astype(np.int16))
    return Drawn(
        Sequences(np.concatenate(finished), blank.alphabet), np.concatenate(calls), np.concatenate(revealed_at)
    )


def _draws(seed: int, start: int, step: int, name: str) -> np.random.Generator:
    return stream(seed, name, start, step)


def blanks(data: Dataset, count: int, seed: int) -> Sequences:
    """Sequences of nothing but masks, with the lengths of the data."""
    lengths = stream(seed, "lengths").choice(data.length + 1, count, p=data.length_probs)
    padding = np.arange(data.length) >= lengths[:, None]
    return Sequences(padding.astype(np.uint8) + np.uint8(len(data.alphabet)), data.alphabet)


def evaluate(run: Run, out: Path) -> dict[str, Any]:
    drawn = sample(restore(run), blanks(load_dataset(run.data), run.settings.samples, run.seed), run)
    (out / "samples.fasta").write_text("\n".join(fasta_lines(drawn.sequences)) + "\n")
    save_file({"calls": drawn.calls, "revealed_at": drawn.revealed_at[:TRACED_SAMPLES]}, out / "trace.safetensors")
    return {"device": device_name()}


def sample_command(run: Run, count: int, template: str | None) -> Iterator[str]:
    data = load_dataset(run.data)
    blank = blanks(data, count, run.seed) if template is None else _from_template(template, data, count)
    return fasta_lines(sample(restore(run), blank, run).sequences)


def _from_template(template: str, data: Dataset, count: int) -> Sequences:
    """`_`, `?` and `.` are blanks, and so is the alphabet's own code for any letter."""
    nucleotides = len(data.alphabet) <= 5
    text = template.upper().translate(str.maketrans("?." + ("N" if nucleotides else "X"), "___"))
    if nucleotides:
        text = text.replace("U", data.alphabet[3]).replace("T", data.alphabet[3])
    for place, letter in enumerate(text, 1):
        if letter not in data.alphabet + "_":
            raise HarnessError(f"--template: {letter!r} at position {place} is not in {data.alphabet} or a blank (_)")
    if not data.shortest <= len(text) <= data.length:
        raise HarnessError(f"--template: has {len(text)} positions, and the data's sequences have {data.span}")
    return encode([text] * count, data.alphabet, data.length)
