"""`harness status`: how far each run has got. It takes no lock, so it works beside a running command."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from harness.errors import some
from harness.jobs.alive import holder, running
from harness.jobs.manifest import read_manifest
from harness.jobs.pending import all_references, is_stored
from harness.protocol.plan import Plan
from harness.protocol.study import Study
from harness.store.store import Store

_STATES = ("done", "running", "failed", "pending")


def status(study: Study, out: Path) -> Iterator[str]:
    plan, store = Plan(study), Store(out / "results")
    live, in_hand = [], set()
    for path in running(out):
        manifest = read_manifest(path.with_name("manifest.json"))
        if manifest.name == study.file.name:
            live.append(f"  {path.stem} on {holder(path)[0]}; log: {path.with_suffix('.log')}")
            in_hand |= {tuple(run) for run in manifest.packs[path.stem].runs} if path.stem in manifest.packs else set()

    count: Counter[str] = Counter()
    failed, failures = store.failed(), defaultdict(list)
    for run in plan.runs():
        lacking = [node for node in (plan.data, *run.nodes()) if not is_stored(store, node)]
        failure = next(filter(None, (store.failure(node.address) for node in lacking if node.address in failed)), None)
        if failure:
            failures[failure["cause"], failure["log"]].append(f"{run.arm} seed {run.seed}")
        waiting = "running" if (run.arm, run.seed) in in_hand else "pending"
        count["failed" if failure else waiting if lacking else "done"] += 1
    for node in all_references(plan):
        if failure := store.failure(node.address):
            failures[failure["cause"], failure["log"]].append(f"a reference of {node.name}")

    yield f"{study.file.name}: {count.total():,} runs"
    yield from (f"  {state:8}{count[state]:>7,}" for state in _STATES)
    if live:
        yield from ["\nJobs that are running:", *live]
    for (cause, log), runs in failures.items():
        yield f"\nFailed: {some(runs)}\n  {cause}\n  log: {out / log}"
    if store.damaged:
        yield f"\nDamaged, and counted as pending: {some(sorted(store.damaged))}"
