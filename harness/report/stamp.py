"""A report folder's own record: which files are ours, what they were made from, and their answer."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.store.files import digest, file_digest, write_atomically, write_together
from harness.store.store import plan_name

_NAME = ".report.json"


def stamp(plan: Mapping[str, Any]) -> str:
    """Of a complete report on a plan. Any edit to the package makes a new one, which costs only the report."""
    package = Path(__file__).parents[1]
    sources = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".html", ".css", ".js"))
    return digest([plan_name(plan), [file_digest(path) for path in sources]])


def is_current(folder: Path, expected: str) -> bool:
    return _read(folder).get("stamp") == expected and all((folder / name).is_file() for name in own_files(folder))


def own_files(folder: Path) -> set[str]:
    return {
        name for name in _read(folder).get("files", []) if (folder / name).resolve().is_relative_to(folder.resolve())
    }


def closing_words(folder: Path) -> str:
    """The report's answer and its path."""
    return "\n\n".join([*_read(folder).get("answer", []), f"Report: {folder / 'index.html'}"])


def replace_report(folder: Path, files: Mapping[str, bytes], answer: list[str], made_from: str) -> None:
    """Write `files`, and remove those of the last report that it no longer has. Other files stay."""
    before = own_files(folder)
    _write(folder, {"files": sorted(before | files.keys())})
    for left in [*folder.glob(".*.partial"), *folder.glob("*/.*.partial")]:
        left.unlink()
    write_together({folder / name: content for name, content in files.items()})
    for name in before - files.keys():
        (folder / name).unlink(missing_ok=True)
    _write(folder, {"stamp": made_from, "answer": answer, "files": sorted(files)})


def _write(folder: Path, record: dict[str, Any]) -> None:
    write_atomically(folder / _NAME, json.dumps(record, indent=1).encode() + b"\n")


def _read(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _NAME).read_bytes())
    except (OSError, ValueError):
        return {}
