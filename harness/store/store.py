"""The `results/` folder. docs/results.md states its format."""

import base64
import shutil
import tempfile
from array import array
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from harness.contract import Measurement
from harness.store.files import Damaged, digest, file_digest, read_record, write_record

_FOLDERS = {"data": "data", "checkpoint": "checkpoints", "samples": "samples"}
_RECORD = "record.json"

Record = dict[str, Any]


class Store:
    """Reads are checked once and remembered. A damaged result reads as absent, and is listed in `damaged`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.damaged: set[Path] = set()
        self._read: dict[Path, Any] = {}
        self._unsaved: set[str] = set()

    def folder(self, kind: str, address: str) -> Path:
        return self.root / _FOLDERS[kind] / address

    def record(self, kind: str, address: str) -> Record | None:
        """The `facts` and `environment` of a stored step, if all of its files are whole."""
        return self._checked(self.folder(kind, address), _read_folder)

    def commit(self, kind: str, address: str, fill: Callable[[Path], Record]) -> None:
        """Let `fill` write into a new folder, and move that into place once it is complete."""
        folder = self.folder(kind, address)
        for parent in (self.root / "partial", folder.parent):
            parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / "partial") as scratch:
            out = Path(scratch, address)
            out.mkdir()
            record = fill(out)
            files = {str(p.relative_to(out)): file_digest(p) for p in sorted(out.rglob("*")) if p.is_file()}
            write_record(out / _RECORD, record | {"address": address, "files": files})
            if folder.exists():
                folder.rename(Path(scratch, "replaced"))
            out.rename(folder)
        self._read.pop(folder, None)

    def sheet(self, parent: str) -> dict[str, Record]:
        """The metrics measured on one data set, checkpoint or set of samples, by their addresses."""
        return self._checked(self.sheet_path(parent), read_record) or {}

    def measurement(self, parent: str, address: str) -> Measurement | None:
        if (entry := self.sheet(parent).get(address)) is None:
            return None
        items = array("d", base64.b64decode(entry["items"])) if "items" in entry else None
        return Measurement(entry.get("value"), items, entry.get("slack"), entry.get("not_applicable"))

    def note(self, parent: str, address: str, name: str, result: Measurement, environment: Record) -> None:
        """Add a metric to its sheet in memory; `save` writes the sheet."""
        items = None if result.items is None else base64.b64encode(array("d", result.items)).decode()
        entry = vars(result) | {"metric": name, "items": items, "environment": environment}
        kept = {key: value for key, value in entry.items() if value is not None}
        self._read[self.sheet_path(parent)] = self.sheet(parent) | {address: kept}
        self._unsaved.add(parent)

    def save(self) -> None:
        while self._unsaved:
            parent = self._unsaved.pop()
            write_record(self.sheet_path(parent), self.sheet(parent))

    def failure(self, address: str) -> Record | None:
        return self._checked(self._failure_path(address), read_record)

    def fail(self, address: str, cause: str, log: str) -> None:
        write_record(self._failure_path(address), {"cause": cause, "log": log})
        self._read.pop(self._failure_path(address), None)

    def forget_failure(self, address: str) -> None:
        self._failure_path(address).unlink(missing_ok=True)
        self._read.pop(self._failure_path(address), None)

    def plans(self, study: str) -> list[Record]:
        """Every plan that the study was run with, newest first."""
        records = (self._checked(path, read_record) for path in (self.root / "plans" / study).glob("*.json"))
        return sorted(filter(None, records), key=lambda plan: plan["origin"]["time"], reverse=True)

    def keep_plan(self, plan: Mapping[str, Any]) -> Path:
        write_record(path := self.root / "plans" / plan["name"] / f"{plan_name(plan)}.json", plan)
        return path

    def sweep(self) -> None:
        """Remove what killed jobs left half-written. Only the holder of the lock may do this."""
        shutil.rmtree(self.root / "partial", ignore_errors=True)

    def sheet_path(self, parent: str) -> Path:
        return self.root / "metrics" / f"{parent}.json"

    def _failure_path(self, address: str) -> Path:
        return self.root / "failures" / f"{address}.json"

    def _checked(self, path: Path, read: Callable[[Path], Any]) -> Any:
        if path not in self._read:
            try:
                self._read[path] = read(path)
            except Damaged:
                self.damaged.add(path)
                self._read[path] = None
        return self._read[path]


def plan_name(plan: Mapping[str, Any]) -> str:
    return digest({key: value for key, value in plan.items() if key != "origin"})


def _read_folder(folder: Path) -> Record | None:
    record = read_record(folder / _RECORD)
    if record is None and not folder.exists():
        return None
    if record is None or record["address"] != folder.name:
        raise Damaged(folder)
    for name, expected in record["files"].items():
        if not (folder / name).is_file() or file_digest(folder / name) != expected:
            raise Damaged(folder)
    return record
