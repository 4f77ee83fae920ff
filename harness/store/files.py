"""Hashes, and JSON records that are either whole or known not to be."""

import hashlib
import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.errors import HarnessError

FORMAT = 1


class Damaged(Exception):
    """A stored result is not what was written."""


def digest(value: Any) -> str:
    """80 bits of SHA-256 over canonical JSON."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    """A folder counts by the names and contents of its own files, without hidden ones."""
    if path.is_dir():
        listing = [[file.name, file_digest(file)] for file in sorted(path.glob("[!.]*")) if file.is_file()]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, content: bytes) -> None:
    write_together({path: content})


def write_together(files: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are written in full, so a full disk leaves the old ones as they were."""
    partials = {path: path.with_name(f".{uuid.uuid4().hex}.partial") for path in files}
    try:
        for path, partial in partials.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def write_record(path: Path, content: Any) -> None:
    # Through JSON first, so that the checksum is that of what will be read back.
    content = json.loads(json.dumps(content, default=_plain))
    record = {"format": FORMAT, "checksum": digest(content), "content": content}
    write_atomically(path, json.dumps(record).encode() + b"\n")


def read_record(path: Path) -> Any:
    """The content, or None if there is no such file."""
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
        whole = newer or record["checksum"] == digest(record["content"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise Damaged(path) from None
    if newer:
        raise HarnessError(f"{path}: format {record['format']} is from a newer release; upgrade to read it")
    if not whole:
        raise Damaged(path)
    return record["content"]


def _plain(value: Any) -> Any:
    """Facts may hold numpy's or torch's numbers and arrays."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
