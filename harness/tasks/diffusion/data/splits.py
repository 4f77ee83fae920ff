"""From the records of a user's files to three splits, with a count of all that is left out."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import HarnessError, some
from harness.tasks.diffusion.data.dataset import Dataset
from harness.tasks.diffusion.data.reading import aligned_length, read_sequences
from harness.tasks.diffusion.data.sequences import encode
from harness.tasks.diffusion.data.settings import MAX_LENGTH, MAX_LETTERS, MAX_SEQUENCES
from harness.tasks.splits import by_rank, say_left_out

ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": "ACDEFGHIKLMNPQRSTVWY"}
FEWEST_SEQUENCES = 30
_MOST_HELD_OUT = 2_048


def from_files(settings: Any) -> Dataset:
    paths = {"train": settings.path or settings.train, "validation": settings.validation, "test": settings.test}
    paths = {split: path for split, path in paths.items() if path}
    records = {split: read_sequences(path, settings.column) for split, path in paths.items()}
    read = sum(map(len, records.values()))
    kind = settings.alphabet or alphabet_of(records["train"])
    left_out: Counter[str] = Counter()
    records, gapped = _with_or_without_gaps(records, left_out)
    alphabet = ALPHABETS[kind] + "-" * gapped
    splits = {
        split: _usable(paths[split], _windows(texts, settings.window, left_out), alphabet, left_out)
        for split, texts in records.items()
    }
    splits = _split(paths, splits, settings, left_out)
    width = max(len(text) for texts in splits.values() for text in texts)
    if len(splits["train"]) * width > MAX_LETTERS:
        raise HarnessError(f"{paths['train'].name}: over the limit of {MAX_LETTERS:,} letters; set 'train_size'")
    cut = f", cut into windows of {settings.window}" if settings.window else ""
    read_as = kind.upper() if kind != "protein" else kind
    notes = [f"Read {read:,} records as {read_as}{cut}. {say_left_out(left_out)}"]
    train, validation, test = (encode(splits[name], alphabet, width) for name in ("train", "validation", "test"))
    return Dataset(train, validation, test, notes=notes)


def alphabet_of(records: list[str]) -> str:
    """Nucleotides if nine letters in ten are A, C, G, T, U or N; RNA if U outnumbers T."""
    counts = np.bincount(np.frombuffer("".join(records).encode("ascii", "replace"), np.uint8), minlength=128)
    if counts[list(b"ACGTUN")].sum() < 0.9 * counts[ord("A") : ord("Z") + 1].sum():
        return "protein"
    return "rna" if counts[ord("U")] > counts[ord("T")] else "dna"


def _with_or_without_gaps(records: dict[str, list[str]], left_out: Counter[str]) -> tuple[dict[str, list[str]], bool]:
    """In an alignment the gap is a letter. Among sequences of many lengths it means nothing, and is removed."""
    every = [record for texts in records.values() for record in texts]
    length = aligned_length(every)
    if not (gaps := sum(record.count("-") for record in every if length in (None, len(record)))):
        return records, False
    if length is None:
        left_out["gaps, as the records differ in length"] += gaps
        return {split: [text.replace("-", "") for text in texts] for split, texts in records.items()}, False
    left_out["records that are not as long as the alignment"] += sum(len(record) != length for record in every)
    return {split: [text for text in texts if len(text) == length] for split, texts in records.items()}, True


def _windows(records: list[str], window: int | None, left_out: Counter[str]) -> list[str]:
    if window is None:
        return records
    left_out["record ends shorter than a window"] += sum(len(record) % window > 0 for record in records)
    return [record[at : at + window] for record in records for at in range(0, len(record) - window + 1, window)]


def _usable(path: Path, records: list[str], alphabet: str, left_out: Counter[str]) -> list[str]:
    """A sequence with an ambiguity code, or any other character outside the alphabet, is left out whole."""
    if len(records) > MAX_SEQUENCES:
        raise HarnessError(f"{path.name}: more than the limit of {MAX_SEQUENCES:,} windows")
    for number, record in enumerate(records, 1):
        if len(record) > MAX_LENGTH:
            raise HarnessError(
                f"{path.name}: record {number} has {len(record):,} letters, over the limit of {MAX_LENGTH:,}; "
                "set 'window' to cut it"
            )
    if len(alphabet) <= 5:
        records = [record.replace("U", alphabet[3]).replace("T", alphabet[3]) for record in records]
    without_letters = str.maketrans("", "", alphabet)
    strangers = [record.translate(without_letters) for record in records]
    kept = [record for record, strange in zip(records, strangers, strict=True) if record and not strange]
    unreadable = sum(map(bool, strangers))
    if unreadable > max(len(kept), FEWEST_SEQUENCES):
        first = next(number for number, strange in enumerate(strangers, 1) if strange)
        found = some(repr(character) for character, _ in Counter("".join(strangers)).most_common())
        raise HarnessError(
            f"{path.name}: {unreadable:,} of {len(records):,} sequences, from number {first} on, hold characters "
            f"outside {alphabet}: {found}"
        )
    left_out["sequences with an ambiguity code or another unknown character"] += unreadable
    left_out["empty records"] += len(records) - len(kept) - unreadable
    return kept


def _split(
    paths: dict[str, Path], given: dict[str, list[str]], settings: Any, left_out: Counter[str]
) -> dict[str, list[str]]:
    """A held-out sequence counts only if nothing that was learnt from or chosen on holds it."""
    pools = {name: [copies[0] for copies in by_rank(texts, _content).values()] for name, texts in given.items()}
    left_out["copies of another sequence"] += sum(len(given[name]) - len(pools[name]) for name in given)
    if len(given) < 3 and len(pools["train"]) < FEWEST_SEQUENCES:
        raise HarnessError(
            f"{paths['train'].name}: too few sequences to split: {len(pools['train'])} distinct and usable, and a "
            f"study needs {FEWEST_SEQUENCES}" + ("" if settings.window else "; set 'window' to cut long records")
        )
    tenth = min(len(pools["train"]) // 10, _MOST_HELD_OUT)
    sizes = {"train": settings.train_size, "validation": settings.validation_size, "test": settings.test_size}
    for name in ("test", "validation"):
        if name not in given:
            cut = sizes[name] or tenth
            pools[name], pools["train"] = pools["train"][:cut], pools["train"][cut:]

    splits: dict[str, list[str]] = {}
    for name, size in sizes.items():
        earlier = {text for texts in splits.values() for text in texts}
        fresh = [text for text in pools[name] if text not in earlier]
        splits[name] = fresh[:size]
        left_out[f"{name} sequences that an earlier split also holds"] += len(pools[name]) - len(fresh)
        left_out[f"sequences past {name}_size"] += len(fresh) - len(splits[name])
        if len(splits[name]) < 2:
            source = paths.get(name, paths["train"]).name
            raise HarnessError(f"{source}: fewer than 2 sequences are left for {name} that no other split holds")
    return splits


def _content(text: str) -> bytes:
    """The same for U as for T."""
    return text.replace("U", "T").encode()
