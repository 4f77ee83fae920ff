"""The `results/` folder. docs/results.md states its format."""

import base64
import shutil
import tempfile
from array import array
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.contract import Measurement
from harness.store.files import Damaged, digest, file_digest, read_record, write_record

FOLDERS = {"data": "data", "derived": "derived", "checkpoint": "checkpoints", "samples": "samples"}
_RECORD = "record.json"

Record = dict[str, Any]
Key = tuple[str, str]
"""A step's kind and address."""


class Store:
    """A result counts only while it is whole and the files that it was made from are still the same.

    Reads are checked once and remembered. A damaged result reads as absent, and is listed in `damaged`.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.damaged: set[Path] = set()
        self._folders: dict[Key, Record | None] = {}
        self._sheets: dict[str, Record | None] = {}
        self._unsaved: set[str] = set()

    def folder(self, kind: str, address: str) -> Path:
        return self.root / FOLDERS[kind] / address

    def record(self, kind: str, address: str) -> Record | None:
        """The `facts` and `environment` of a stored step."""
        if (kind, address) not in self._folders:
            self._folders[kind, address] = self._checked(self.folder(kind, address), _read_folder)
        return self._if_current(self._folders[kind, address])

    def commit(self, kind: str, address: str, parents: Iterable[Key], fill: Callable[[Path], Record]) -> None:
        """Let `fill` write into a new folder, and move that into place once it is complete."""
        folder = self.folder(kind, address)
        for parent in (self.root / "partial", folder.parent):
            parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root / "partial") as scratch:
            out = Path(scratch, address)
            out.mkdir()
            record = fill(out)
            files = {str(p.relative_to(out)): file_digest(p) for p in sorted(out.rglob("*")) if p.is_file()}
            record |= {"address": address, "files": files, "contents": digest(files), "parents": self._links(parents)}
            write_record(out / _RECORD, record)
            if folder.exists():
                folder.rename(Path(scratch, "replaced"))
            out.rename(folder)
        self._folders.pop((kind, address), None)
        self.resume_path(address).unlink(missing_ok=True)

    def sheet(self, parent: str) -> dict[str, Record]:
        """The metrics measured on one data set, checkpoint or set of samples, by their addresses."""
        if parent not in self._sheets:
            self._sheets[parent] = self._checked(self.sheet_path(parent), read_record)
        sheet = self._if_current(self._sheets[parent])
        return sheet["metrics"] if sheet else {}

    def measurement(self, parent: str, address: str) -> Measurement | None:
        if (entry := self.sheet(parent).get(address)) is None:
            return None
        items = array("d", base64.b64decode(entry["items"])) if "items" in entry else None
        return Measurement(entry.get("value"), items, entry.get("slack"), entry.get("not_applicable"))

    def note(self, parent: Key, address: str, name: str, result: Measurement, environment: Record) -> None:
        """Add a metric to its sheet in memory; `save` writes the sheet."""
        items = None if result.items is None else base64.b64encode(array("d", result.items)).decode()
        entry = vars(result) | {"metric": name, "items": items, "environment": environment}
        metrics = self.sheet(parent[1]) | {address: {key: value for key, value in entry.items() if value is not None}}
        self._sheets[parent[1]] = {"parents": self._links([parent]), "metrics": metrics}
        self._unsaved.add(parent[1])

    def drop_metrics(self, parent: str, addresses: Iterable[str]) -> None:
        for address in addresses:
            del self.sheet(parent)[address]
        self._unsaved.add(parent)

    def save(self) -> None:
        while self._unsaved:
            parent = self._unsaved.pop()
            write_record(self.sheet_path(parent), self._sheets[parent])

    def failure(self, address: str) -> Record | None:
        return self._checked(self._failure_path(address), read_record)

    def fail(self, address: str, cause: str, log: str) -> None:
        write_record(self._failure_path(address), {"cause": cause, "log": log})

    def failed(self) -> set[str]:
        return {path.stem for path in (self.root / "failures").glob("*.json")}

    def forget_failure(self, address: str) -> None:
        self._failure_path(address).unlink(missing_ok=True)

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
        for path in [*self.root.glob("*/.*.partial"), *self.root.glob("plans/*/.*.partial")]:
            path.unlink()

    def sheet_path(self, parent: str) -> Path:
        return self.root / "metrics" / f"{parent}.json"

    def resume_path(self, address: str) -> Path:
        return self.root / "resume" / f"{address}.state"

    def _failure_path(self, address: str) -> Path:
        return self.root / "failures" / f"{address}.json"

    def _links(self, parents: Iterable[Key]) -> list[list[str]]:
        return [[*key, self._contents(*key)] for key in parents]

    def _contents(self, kind: str, address: str) -> str:
        return record["contents"] if (record := self.record(kind, address)) else ""

    def _if_current(self, record: Record | None) -> Record | None:
        """A parent that was computed again on another machine may differ, and must not keep its old results."""
        links = record["parents"] if record else ()
        return record if all(self._contents(kind, address) == contents for kind, address, contents in links) else None

    def _checked(self, path: Path, read: Callable[[Path], Any]) -> Any:
        try:
            return read(path)
        except Damaged:
            self.damaged.add(path)
            return None


def plan_name(plan: Mapping[str, Any]) -> str:
    return digest({key: value for key, value in plan.items() if key != "origin"})


def _read_folder(folder: Path) -> Record | None:
    # In this order, a folder that a running job moves into place is never taken for a damaged one.
    if not folder.exists():
        return None
    record = read_record(folder / _RECORD)
    if record is None or record["address"] != folder.name:
        raise Damaged(folder)
    for name, expected in record["files"].items():
        if not (folder / name).is_file() or file_digest(folder / name) != expected:
            raise Damaged(folder)
    return record
