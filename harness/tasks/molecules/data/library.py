"""Molecules end to end in flat files, with an index. They are memory-mapped, so a set may be larger than memory."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

UNBONDED, WITH_CLS, OTHER_BOND = 0, 1, 6
"""Between these lie SDF's single, double, triple and aromatic bonds."""

ATOM = np.dtype([("element", "u1"), ("charge", "i1"), ("place", "<f4", 3)])
BOND = np.dtype([("first", "<u2"), ("second", "<u2"), ("kind", "u1")])
_PARTS = {"atoms": ATOM, "bonds": BOND, "smiles": np.dtype("u1")}


class Structure(NamedTuple):
    atoms: np.ndarray
    bonds: np.ndarray
    smiles: np.ndarray


@dataclass(frozen=True)
class Library:
    parts: dict[str, np.ndarray]
    starts: np.ndarray
    """[molecules + 1, 3]: where each begins in each part."""

    @classmethod
    def of(cls, structures: Sequence[Structure]) -> "Library":
        parts = {name: np.concatenate(own) for name, own in zip(_PARTS, zip(*structures, strict=True), strict=True)}
        return cls(parts, np.cumsum([[0, 0, 0], *([len(part) for part in one] for one in structures)], axis=0))

    def counts(self, part: str, rows: np.ndarray) -> np.ndarray:
        column = list(_PARTS).index(part)
        return self.starts[rows + 1, column] - self.starts[rows, column]

    def take(self, part: str, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those molecules' entries; for each, its molecule's place in `rows`; and its place in that molecule."""
        counts = self.counts(part, rows)
        owner = np.repeat(np.arange(len(rows)), counts)
        place = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        return self.parts[part][self.starts[rows, list(_PARTS).index(part)][owner] + place], owner, place

    def smiles(self, row: int) -> str:
        return self.parts["smiles"][self.starts[row, 2] : self.starts[row + 1, 2]].tobytes().decode()


@dataclass(frozen=True)
class Dataset:
    library: Library
    labels: np.ndarray
    """[molecules, labels]: the targets, the auxiliary labels and the force field's. NaN where one is missing."""
    about: dict[str, Any]
    """For each label its `names`, `units`, and the training split's `means` and `sds`; and what else prepare found."""
    folder: Path

    def rows(self, split: str) -> np.ndarray:
        return np.load(self.folder / f"{split}.npy")

    def columns(self, labels: str = "targets") -> list[int]:
        kinds = ("targets", "auxiliary") if labels == "all" else (labels,)
        return [number for number, kind in enumerate(self.about["kinds"]) if kind in kinds]

    def of_targets(self, key: str) -> list[Any]:
        return [self.about[key][column] for column in self.columns()]

    def truth(self, rows: np.ndarray) -> np.ndarray:
        return self.labels[rows][:, self.columns()]


def open_library(folder: Path) -> Library:
    parts = {name: mapped(folder, name, dtype) for name, dtype in _PARTS.items()}
    return Library(parts, mapped(folder, "starts", "<i8").reshape(-1, len(_PARTS)))


def open_dataset(folder: Path) -> Dataset:
    about = json.loads((folder / "about.json").read_text())
    labels = mapped(folder, "labels", "<f8").reshape(-1, len(about["names"]))
    return Dataset(open_library(folder), labels, about, folder)


def mapped(folder: Path, name: str, dtype: Any) -> np.ndarray:
    path = folder / f"{name}.bin"
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.zeros(0, dtype)


@contextmanager
def appending(folder: Path) -> Iterator[Any]:
    """A function that adds one molecule with its labels."""
    with ExitStack() as stack:
        files = {
            name: stack.enter_context((folder / f"{name}.bin").open("wb")) for name in (*_PARTS, "starts", "labels")
        }
        ends = np.zeros(len(_PARTS), "<i8")
        files["starts"].write(ends.tobytes())

        def append(structure: Structure, labels: np.ndarray) -> None:
            ends[:] += [len(part) for part in structure]
            for file, entries in zip(files.values(), (*structure, ends, labels.astype("<f8")), strict=True):
                file.write(entries.tobytes())

        yield append
