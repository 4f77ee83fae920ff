"""The records of a user's file, whichever its format, and the molecules that they turn into."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from rdkit import Chem

from harness.errors import HarnessError, some
from harness.tasks.molecules.data.chemistry import Unusable, silenced

T = TypeVar("T")
_CHUNK = 16


@dataclass(frozen=True)
class Record:
    line: int
    name: str
    """Its SMILES or its title, as the file has it."""
    parse: Callable[[], Chem.Mol | None]
    labels: Sequence[float] = ()


@dataclass(frozen=True)
class Source:
    file: str
    labels: list[str | None]
    """The file's own spelling of each label that was asked for; None for an optional one that it lacks."""
    records: Iterable[Record]


@dataclass(frozen=True)
class Wanted:
    """The labels to read. With `required` None, the file's only numeric one."""

    required: Sequence[str] | None = ()
    optional: Sequence[str] = ()

    def names(self, file: str, numeric: Callable[[], list[str]]) -> list[str]:
        if self.required is not None:
            return [*self.required, *self.optional]
        taken = {name.casefold() for name in self.optional}
        found = [name for name in numeric() if name.casefold() not in taken]
        if not found:
            raise HarnessError(f"{file}: has no numeric label to predict")
        if len(found) > 1:
            raise HarnessError(f"{file}: could predict {some(found, 20)}; name those that you want in 'targets'")
        return [*found, *self.optional]


def worked_through(records: Iterable[Record], work: Callable[[Record], T]) -> Iterator[tuple[Record, T | Unusable]]:
    """In order, a few at a time, on every core: RDKit lets go of the interpreter while it embeds."""

    def attempt(record: Record) -> T | Unusable:
        try:
            return work(record)
        except Unusable as cause:
            return cause
        except (ValueError, RuntimeError):
            return Unusable("does not parse")

    cores, waiting = len(os.sched_getaffinity(0)), iter(records)
    with silenced(), ThreadPoolExecutor(cores) as pool:
        while taken := list(islice(waiting, 32 * cores * _CHUNK)):
            chunks = (taken[start : start + _CHUNK] for start in range(0, len(taken), _CHUNK))
            outcomes = pool.map(lambda chunk: [attempt(record) for record in chunk], chunks)
            yield from zip(taken, chain.from_iterable(outcomes), strict=True)
