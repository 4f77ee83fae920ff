"""Sequences as an array of tokens: the letters 0 to K − 1, then the mask K and the padding K + 1."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser


@dataclass(frozen=True, eq=False)
class Sequences:
    """Iterating gives each sequence as a string."""

    tokens: np.ndarray
    """[sequences, length] uint8, padded on the right."""
    alphabet: str

    @property
    def letters(self) -> int:
        return len(self.alphabet)

    @cached_property
    def present(self) -> np.ndarray:
        return self.tokens <= self.letters

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.present.sum(1)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: slice | np.ndarray) -> "Sequences":
        return Sequences(self.tokens[rows], self.alphabet)

    def __iter__(self) -> Iterator[str]:
        characters = np.frombuffer(f"{self.alphabet}_ ".encode(), np.uint8)[self.tokens]
        return (row.tobytes().decode().rstrip() for row in characters)


def encode(texts: Iterable[str], alphabet: str, width: int) -> Sequences:
    """Letters of the alphabet, and `_` for a mask, to tokens."""
    table = bytes.maketrans(f"{alphabet}_ ".encode(), bytes(range(len(alphabet) + 2)))
    raw = "".join(text.ljust(width) for text in texts).encode().translate(table)
    return Sequences(np.frombuffer(raw, np.uint8).reshape(-1, width).copy(), alphabet)


def fasta_lines(sequences: Sequences) -> Iterator[str]:
    return (f">sample_{number}\n{text}" for number, text in enumerate(sequences, 1))


def read_samples(path: Path, alphabet: str, width: int) -> Sequences:
    with path.open() as file:
        return encode((text for _, text in SimpleFastaParser(file)), alphabet, width)
