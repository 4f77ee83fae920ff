"""One job: a pack of runs, or the report. What it prints is its log."""

import sys
import time
import traceback
from pathlib import Path

from harness.errors import HarnessError
from harness.jobs.manifest import Manifest, read_manifest
from harness.jobs.pending import is_stored
from harness.protocol.plan import Node, Plan
from harness.protocol.plugins import cause
from harness.protocol.study import resolve_study
from harness.store.files import read_record
from harness.store.store import Store


def main(manifest_path: str, job: str) -> None:
    manifest = read_manifest(Path(manifest_path))
    try:
        if job == "report":
            _report(manifest)
        else:
            _work(manifest, job)
    except (HarnessError, OSError) as error:
        sys.exit("\n".join(f"error: {line}" for line in str(error).splitlines()))


def _work(manifest: Manifest, job: str) -> None:
    from harness.jobs.compute import compute, environment_of

    study = resolve_study(manifest.document)
    plan, pack, store = Plan(study), manifest.packs[job], Store(Path("results").absolute())
    if pack.name(plan) != job:
        raise HarnessError("the code or the data changed after this command planned its jobs; run it again")
    environment = environment_of(study.task)
    owner = {node: f"{arm}, seed {seed}" for arm, seed in pack.runs[::-1] for node in plan.run(arm, seed).nodes()}
    due = [node for node in pack.nodes(plan) if not is_stored(store, node)]
    seconds = 0.0
    for node, following in zip(due, [*due[1:], None], strict=False):
        label = f"{node.name} ({owner.get(node, 'the study' if node.kind == 'data' else 'reference')})"
        began = time.perf_counter()
        store.forget_failure(node.address)
        if all(is_stored(store, need) for need in node.prerequisites()):
            try:
                compute(node, store, study.task, environment)
                print(f"computed {node.kind}: {label} in {time.perf_counter() - began:.2f} s", flush=True)
            except Exception as error:
                # One arm's failure is a result like any other: the rest of the pack goes on.
                store.fail(node.address, cause(error, study.plugins), manifest.log(job))
                print(f"failed {node.kind}: {label}\n{traceback.format_exc()}", flush=True)
        else:
            _pass_on_failure(node, store)
        seconds += node.recipe.seconds
        if node.kind != "metric" or following is None or following.kind != "metric" or node not in owner:
            store.save()
            manifest.progress(job).write_text(f"{seconds}")


def _pass_on_failure(node: Node, store: Store) -> None:
    """A report looks for causes along a run's own steps; a failure beside them must be copied there."""
    for other in filter(None, [node.start, *node.needs.values()]):
        if failure := store.failure(other.address):
            lead = "its warm start failed: " if other is node.start else ""
            store.fail(node.address, lead + failure["cause"], failure["log"])


def _report(manifest: Manifest) -> None:
    from harness.report.collect import collect
    from harness.report.study import write_study_report

    task = resolve_study(manifest.document).task
    results = collect(read_record(Path(manifest.plan)), Store(Path("results")))
    if not results.runs.empty:
        write_study_report(results, Path(), task)
    if results.missing:
        raise HarnessError("\n".join(results.describe_missing()))
