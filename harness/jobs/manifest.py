"""The one immutable file that a command's jobs read, and the paths that follow from it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness.contract import Cost
from harness.jobs.packs import Pack
from harness.protocol.document import Document
from harness.store.files import digest, read_record, write_record


@dataclass(frozen=True)
class Manifest:
    """Paths are relative to the folder that holds `results/` and `reports/`, where every job runs."""

    name: str
    study_file: str
    study: dict[str, Any]
    """The study as it was read, so that editing the file does not disturb a running command."""
    plan: str
    runs: int
    packs: dict[str, Pack]
    cluster: dict[str, Any]
    retries: int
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

    def alive(self, job: str) -> Path:
        return self.folder / f"{job}.alive"

    def cost(self, job: str) -> Cost:
        if job in self.packs:
            return Cost(self.packs[job].seconds, self.packs[job].memory_mb)
        return Cost(30 + 0.01 * self.runs, 600 + 0.15 * self.runs)

    @property
    def page(self) -> Path:
        return Path("reports", self.name, "index.html")


def write_manifest(out: Path, packs: dict[str, Pack], **fields: Any) -> Manifest:
    content = fields | {"packs": {name: asdict(pack) for name, pack in packs.items()}}
    manifest = Manifest(**fields, packs=packs, folder=Path("results", "jobs", digest(content)[:12]))
    write_record(out / manifest.path, content)
    # The same work is due again if it failed or was lost; what its jobs left must not count as done.
    for pattern in ("*.done", "*.progress", "*.log", "*.alive"):
        for stale in (out / manifest.folder).glob(pattern):
            stale.unlink()
    return manifest


def read_manifest(path: Path) -> Manifest:
    content = read_record(path)
    packs = {name: Pack(**pack) for name, pack in content.pop("packs").items()}
    return Manifest(**content, packs=packs, folder=path.parent)
