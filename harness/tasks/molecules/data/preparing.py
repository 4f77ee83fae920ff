"""Reading a study's molecules once: their conformers, their labels in eV, and their splits."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from harness.contract import Run
from harness.errors import HarnessError, some
from harness.tasks.molecules.data import chemistry
from harness.tasks.molecules.data.library import Library, Structure, appending, mapped, open_library
from harness.tasks.molecules.data.qm9 import read_qm9
from harness.tasks.molecules.data.records import Record, Source, Wanted, worked_through
from harness.tasks.molecules.data.sdf import is_sdf, read_sdf
from harness.tasks.molecules.data.splitting import cut, distinct_in_order
from harness.tasks.molecules.data.table import read_table
from harness.tasks.molecules.settings import ELECTRONVOLTS, error_unit, targets_of, unit_of
from harness.tasks.splits import rank

FEWEST_MOLECULES = 30
_MOST_TESTED, _MOST_VALIDATING = 10_000, 1_000


@dataclass
class Tally:
    """What became of one file's records."""

    file: str
    read: int = 0
    kept: int = 0
    changes: Counter[str] = field(default_factory=Counter)
    left_out: dict[str, list[tuple[int, str]]] = field(default_factory=lambda: defaultdict(list))

    def omissions(self) -> str:
        return "; ".join(
            f"{cause}: {len(records):,} ({some((f'{name} at {line}'.lstrip() for line, name in records), 3)})"
            for cause, records in self.left_out.items()
        )

    def sentence(self, copies: int) -> str:
        made = "".join(f" RDKit added {change} to {count:,}." for change, count in self.changes.items() if change)
        omitted = "; ".join(filter(None, [self.omissions(), f"is an exact copy: {copies:,}" * bool(copies)]))
        return f"Read {self.read:,} molecules from {self.file}.{made} Left out: {omitted or 'nothing'}."


def read_file(path: Path, column: str | None, wanted: Wanted) -> Source:
    return read_sdf(path, wanted) if is_sdf(path) else read_table(path, column, wanted)


def prepare(run: Run, out: Path) -> dict[str, Any]:
    settings = run.settings
    main, extra = _sources(settings)
    targets = len(main.labels) - len(settings.auxiliary)
    names = [*main.labels[:targets], *settings.auxiliary]
    units = [unit_of(settings, name) for name in (*(targets_of(settings) or [""]), *settings.auxiliary)]
    scales = np.array([ELECTRONVOLTS[unit] if unit else 1.0 for unit in units])
    hashes = bytearray()
    with appending(out) as append:
        tallies = [_add(main, append, hashes, settings.split, scales, targets)]
        tallies += [_add(extra, append, hashes, settings.split, scales, 0)] if extra else []
    families, contents = np.frombuffer(hashes, ">u8").astype("<u8").reshape(-1, 2).T
    splits, notes = _split(settings, tallies, families, contents)
    for name, rows in splits.items():
        np.save(out / f"{name}.npy", rows)
    families.tofile(out / "families.bin")

    cheap = chemistry.FORCE_FIELD_LABELS
    about: dict[str, Any] = {
        "names": [*names, *cheap],
        "kinds": ["targets"] * targets + ["auxiliary"] * len(settings.auxiliary) + ["force_field"] * len(cheap),
        "units": ["eV" if unit else "" for unit in units] + [""] * len(cheap),
        "error_unit": error_unit(settings),
        "embedded": tallies[0].changes["a conformer"] / tallies[0].kept,
        "seen": _seen(open_library(out), splits["train"]),
    }
    about |= _moments(main.file, mapped(out, "labels", "<f8").reshape(len(families), -1), about, splits)
    (out / "about.json").write_text(json.dumps(about))
    lost = [[t.file, line, name, cause] for t in tallies for cause, own in t.left_out.items() for line, name in own]
    (out / "left_out.json").write_text(json.dumps(lost))
    return {"items": list(range(len(splits["test"]))), "notes": notes}


def _sources(settings: Any) -> tuple[Source, Source | None]:
    """An auxiliary label may stand in either file."""
    targets, auxiliary = targets_of(settings), settings.auxiliary
    extra = settings.pretraining and read_file(settings.pretraining, None, Wanted((), auxiliary))
    if not settings.path:
        return read_qm9([*targets, *auxiliary], settings.size), extra
    elsewhere = [name for name, found in zip(auxiliary, extra.labels if extra else (), strict=False) if found]
    main = read_file(settings.path, settings.column, Wanted(targets or None, auxiliary))
    for name, found in zip(auxiliary[::-1], main.labels[::-1], strict=False):
        if not found and name not in elsewhere:
            read_file(settings.path, settings.column, Wanted([name]))  # To fail in that format's words.
    return main, extra


def _add(source: Source, append: Callable, hashes: bytearray, split: str, scales: np.ndarray, targets: int) -> Tally:
    """`targets` is how many of the source's labels are targets: none in the pretraining file."""

    def work(record: Record) -> tuple[Structure, np.ndarray, str, str]:
        labels = np.concatenate([np.full(len(scales) - len(record.labels), np.nan), record.labels]) * scales
        if targets and np.isnan(labels[:targets]).all():
            raise chemistry.Unusable("has no label")
        molecule = chemistry.molecule_of(record.parse())
        structure = chemistry.structure_of(molecule)
        labels = np.append(labels, chemistry.force_field_labels(molecule))
        return structure, labels, chemistry.family_of(molecule, split), molecule.change

    tally = Tally(source.file)
    for record, outcome in worked_through(source.records, work):
        tally.read += 1
        if isinstance(outcome, chemistry.Unusable):
            tally.left_out[str(outcome)].append((record.line, record.name[:60]))
            continue
        structure, labels, family, change = outcome
        append(structure, labels)
        content = b"".join(part.tobytes() for part in (*structure, labels[: len(scales)]))
        hashes += rank(family.encode())[:8] + rank(content)[:8]
        tally.kept += 1
        tally.changes[change] += 1
    return tally


def _split(
    settings: Any, tallies: list[Tally], families: np.ndarray, contents: np.ndarray
) -> tuple[dict[str, np.ndarray], list[str]]:
    main = tallies[0]
    pool = distinct_in_order(np.arange(main.kept), families, contents)
    if len(pool) < FEWEST_MOLECULES:
        raise HarnessError(
            f"{main.file}: too few molecules: {len(pool)} distinct and usable, and a study needs {FEWEST_MOLECULES}"
            + f"; left out: {main.omissions()}" * bool(main.left_out)
        )
    test, rest = cut(pool, families, settings.test_size or min(len(pool) // 10, _MOST_TESTED))
    validation, train = cut(rest, families, settings.validation_size or min(len(pool) // 10, _MOST_VALIDATING))
    if min(map(len, (test, validation, train))) < 2:
        raise HarnessError(
            f"{main.file}: a {settings.split} split of {len(pool):,} molecules in {len(set(families[pool])):,} "
            f"families leaves {len(train):,} to train on, {len(validation):,} to validate and {len(test):,} to test"
        )
    notes = [
        main.sentence(main.kept - len(pool)),
        f"A {settings.split} split holds {len(test):,} out for testing and {len(validation):,} for validation, and "
        f"leaves {len(train):,} to train on.",
    ]
    others = distinct_in_order(np.arange(main.kept, len(families)), families, contents)
    allowed = others[~np.isin(families[others], families[np.append(test, validation)])]
    checked, learnt = cut(allowed, families, min(len(allowed) // 10, _MOST_VALIDATING))
    for extra in tallies[1:]:
        notes.append(
            f"{extra.sentence(extra.kept - len(others))} {len(others) - len(allowed):,} more are of a held-out "
            f"molecule's family, and stay out of pretraining; that leaves {len(allowed):,}."
        )
    pretraining = {"pretraining": np.append(train, learnt), "pretraining_validation": np.append(validation, checked)}
    return {"train": train, "validation": validation, "test": test} | pretraining, notes


def _moments(file: str, labels: np.ndarray, about: dict[str, Any], splits: dict[str, np.ndarray]) -> dict[str, list]:
    means, sds = [], []
    for column, (name, kind) in enumerate(zip(about["names"], about["kinds"], strict=True)):
        values = labels[splits["train" if kind == "targets" else "pretraining"], column]
        values = values[~np.isnan(values)]
        if kind == "targets":
            for split in ("train", "validation", "test"):
                if np.isnan(labels[splits[split], column]).all():
                    raise HarnessError(f"{file}: no molecule of the {split} split has a value of {name}")
            if not np.ptp(values):
                raise HarnessError(f"{file}: {name} is the same for every training molecule")
        means.append(float(values.mean()) if values.size else 0.0)
        sds.append(float(values.std()) if values.size and np.ptp(values) else 1.0)
    return {"means": means, "sds": sds}


def _seen(library: Library, train: np.ndarray) -> dict[str, list[int]]:
    """The elements, charges, bond types and SMILES characters that the training molecules hold."""
    seen: dict[str, set[int]] = defaultdict(set)
    for rows in np.array_split(train, 1 + len(train) // 10_000):
        atoms, bonds, smiles = (library.take(part, rows)[0] for part in Structure._fields)
        found = {"elements": atoms["element"], "charges": atoms["charge"], "bonds": bonds["kind"], "characters": smiles}
        for name, values in found.items():
            seen[name].update(np.unique(values).tolist())
    return {name: sorted(values) for name, values in seen.items()}
