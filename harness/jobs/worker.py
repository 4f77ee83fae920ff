"""One job: a pack of runs, or the report. What it prints is its log."""

import sys
from pathlib import Path

from harness.errors import HarnessError, os_cause, tolerate_any_locale
from harness.jobs.alive import announce, nothing_is_queued
from harness.jobs.manifest import Manifest, read_manifest
from harness.protocol.plan import Plan
from harness.protocol.study import resolve_study
from harness.store.files import read_record
from harness.store.store import Store


def main(manifest_path: str, job: str) -> None:
    tolerate_any_locale()
    manifest = read_manifest(Path(manifest_path))
    try:
        with announce(manifest.alive(job)) as attempt:
            if job == "report":
                _report(manifest)
            else:
                _work(manifest, job, will_retry=attempt <= manifest.retries)
    except (HarnessError, OSError) as error:
        text = os_cause(error) if isinstance(error, OSError) else str(error)
        sys.exit("\n".join(f"error: {line}" for line in text.splitlines()))


def _work(manifest: Manifest, job: str, will_retry: bool) -> None:
    from harness.jobs.supervise import supervise

    plan = Plan(resolve_study(manifest.document))
    if manifest.packs[job].name(plan) != job:
        raise HarnessError("the code or the data changed after this command planned its jobs; run it again")
    supervise(plan, manifest, job, will_retry)


def _report(manifest: Manifest) -> None:
    from harness.report.collect import collect
    from harness.report.study import write_study_report

    nothing_is_queued(Path())
    task = resolve_study(manifest.document).task
    results = collect(read_record(Path(manifest.plan)), Store(Path("results")))
    if not results.runs.empty:
        write_study_report(results, Path(), task)
    if results.missing:
        raise HarnessError("\n".join(results.describe_missing()))
