"""The three splits of a study's data, and the step that stores them."""

import json
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from harness.contract import NotApplicable, Run
from harness.tasks.diffusion.data.sequences import Sequences
from harness.tasks.diffusion.data.truth import Truth

_SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Checkpoints are chosen on `validation` and judged on `test`. All three are padded to one length."""

    train: Sequences
    validation: Sequences
    test: Sequences
    truth: Truth | None = None
    """The distribution that made the data, where it is known."""
    notes: list[str] = field(default_factory=list)

    @property
    def alphabet(self) -> str:
        return self.train.alphabet

    @property
    def length(self) -> int:
        return self.train.tokens.shape[1]

    @property
    def known_truth(self) -> Truth:
        if self.truth is None:
            raise NotApplicable("the data's true distribution is unknown")
        return self.truth

    @cached_property
    def shortest(self) -> int:
        return int(min(getattr(self, split).lengths.min() for split in _SPLITS))

    @property
    def span(self) -> str:
        return f"{self.length}" if self.shortest == self.length else f"{self.shortest} to {self.length}"

    @cached_property
    def length_probs(self) -> np.ndarray:
        """p(length), indexed by length. A sequence's probability is this times the network's, given it.

        The training frequencies, with one more count spread over the range so that none is impossible.
        """
        counts = np.bincount(self.train.lengths, minlength=self.length + 1).astype(float)
        counts[self.shortest :] += 1 / (self.length + 1 - self.shortest)
        return counts / counts.sum()

    def length_nll(self, sequences: Sequences) -> np.ndarray:
        return -np.log(self.length_probs[sequences.lengths])


def prepare(run: Run, out: Path) -> dict[str, Any]:
    data: Dataset = run.components["source"](run.settings)
    arrays = {split: getattr(data, split).tokens for split in _SPLITS} | (vars(data.truth) if data.truth else {})
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, out / "data.safetensors")
    (out / "alphabet.json").write_text(json.dumps(data.alphabet))
    sizes = (
        f"{len(data.train):,} training, {len(data.validation):,} validation and {len(data.test):,} test "
        f"sequences of {data.span} letters, over the alphabet {data.alphabet}. Checkpoints are chosen on the "
        "validation sequences and judged on the test sequences."
    )
    return {"items": list(range(len(data.test))), "notes": [sizes, *data.notes]}


@lru_cache(maxsize=1)
def load_dataset(folder: Path) -> Dataset:
    arrays = load_file(folder / "data.safetensors")
    alphabet = json.loads((folder / "alphabet.json").read_text())
    train, validation, test = (Sequences(arrays.pop(split), alphabet) for split in _SPLITS)
    return Dataset(train, validation, test, Truth(**arrays) if arrays else None)
