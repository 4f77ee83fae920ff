"""What to tell the user when a command ends, under `harness run` and plain `snakemake` alike."""

from collections import Counter
from pathlib import Path

from harness.errors import os_cause
from harness.jobs.manifest import Manifest
from harness.report.stamp import closing_words
from harness.store.files import write_atomically

_TAIL_LINES = 15


def success(manifest: Manifest, out: Path = Path()) -> str:
    return f"{work_done(manifest, out)}\n\n{closing_words(out / 'reports' / manifest.name)}"


def work_done(manifest: Manifest, out: Path) -> str:
    lines = (line for job in manifest.packs for line in _lines(out / manifest.log(job)))
    count = Counter(line.split(":")[0].removeprefix("computed ") for line in lines if line.startswith("computed "))
    if not manifest.packs:
        return "Nothing to compute: every run is stored."
    return f"Computed: checkpoints {count['checkpoint']:,}, runs {count['samples']:,}, metrics {count['metric']:,}."


def failure(manifest: Manifest, out: Path = Path()) -> str:
    """The failed jobs' own errors. A job that died without one shows the end of its log."""
    try:
        # On a full disk, the jobs could not even log why they stopped.
        write_atomically(probe := out / "results" / "probe", bytes(16_384))
        probe.unlink()
    except OSError as error:
        return f"error: {os_cause(error)}"
    started = [job for job in [*manifest.packs, "report"] if (out / manifest.log(job)).exists()]
    failed = [job for job in started if not (out / manifest.marker(job)).exists()] or ["snakemake"]
    shown: list[str] = []
    for job in failed:
        lines = _lines(log := out / manifest.log(job))
        errors = [line for line in lines if line.startswith("error: ")]
        shown += errors or [f"error: the job {job} stopped; its log, {log}, ends:", *lines[-_TAIL_LINES:]]
    page = out / manifest.page
    if failed == ["report"] and page.exists() and page.stat().st_mtime >= (out / manifest.path).stat().st_mtime:
        shown.append(f"The report holds the runs that finished: {page}")
    elif "report" not in started:
        shown.append("What finished is stored: `harness report` shows it, and the same command goes on from it.")
    return "\n".join(dict.fromkeys(shown))


def _lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").splitlines() if log.exists() else []
