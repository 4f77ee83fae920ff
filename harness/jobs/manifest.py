"""The one immutable file that a command's jobs read, and the paths that follow from it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness.jobs.packs import Pack
from harness.protocol.document import Document
from harness.store.files import digest, read_record, write_record

VARIABLE = "HARNESS_MANIFEST"
"""Tells a Snakefile which manifest to follow, in place of planning."""


@dataclass(frozen=True)
class Manifest:
    """Paths are relative to the folder that holds `results/` and `reports/`, where every job runs."""

    name: str
    study_file: str
    study: dict[str, Any]
    """The study as it was read, so that editing the file does not disturb a running command."""
    plan: str
    packs: dict[str, Pack]
    report_due: bool
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def document(self) -> Document:
        return Document(Path(self.study_file), self.study)

    def marker(self, job: str) -> str:
        return str(self.folder / f"{job}.done")

    def log(self, job: str) -> str:
        return str(self.folder / f"{job}.log")

    def progress(self, job: str) -> Path:
        return self.folder / f"{job}.progress"

    def markers(self, jobs: list[str] | dict[str, Pack]) -> list[str]:
        return [self.marker(job) for job in jobs]

    def targets(self) -> list[str]:
        return [self.marker("report")] if self.report_due else []


def write_manifest(out: Path, packs: dict[str, Pack], **fields: Any) -> Manifest:
    content = fields | {"packs": {name: asdict(pack) for name, pack in packs.items()}}
    manifest = Manifest(**fields, packs=packs, folder=Path("results", "jobs", digest(content)[:12]))
    write_record(out / manifest.path, content)
    # The same work is due again if it failed or was lost; what its jobs left must not count as done.
    for pattern in ("*.done", "*.progress", "*.log"):
        for stale in (out / manifest.folder).glob(pattern):
            stale.unlink()
    return manifest


def read_manifest(path: Path) -> Manifest:
    content = read_record(path)
    packs = {name: Pack(**pack) for name, pack in content.pop("packs").items()}
    return Manifest(**content, packs=packs, folder=path.parent)
