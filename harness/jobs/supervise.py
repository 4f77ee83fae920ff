"""Working through a pack in a child process, so that not even a crash of one arm stops the others."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from harness.errors import DISK_FULL, HarnessError, is_disk_full
from harness.jobs.compute import compute, environment_of
from harness.jobs.manifest import Manifest
from harness.jobs.pending import is_stored
from harness.protocol.plan import Node, Plan
from harness.protocol.plugins import cause
from harness.store.resume import FileKeeper, Stopped
from harness.store.store import Store

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# The child tells its parent the number of the node in hand, or one of these.
_BETWEEN, _FINISHED, _STOPPED, _NO_SPACE = -1, -2, -3, -4


def supervise(plan: Plan, manifest: Manifest, job: str, will_retry: bool) -> None:
    store, forks = Store(Path("results").absolute()), multiprocessing.get_context("fork")
    due = [node for node in manifest.packs[job].nodes(plan) if not is_stored(store, node)]
    for address in store.failed() & {node.address for node in due}:
        store.forget_failure(address)
    stopping: list[int] = []

    def pass_on(number: int, _: object) -> None:
        stopping.append(number)
        for child in multiprocessing.active_children():
            child.terminate()

    for number in _STOP_SIGNALS:
        signal.signal(number, pass_on)
    while True:
        position = forks.RawValue("i", _BETWEEN)
        child = forks.Process(target=_work_through, args=(due, position, plan, manifest, job))
        child.start()
        child.join()
        code = child.exitcode or 0
        how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        if position.value == _FINISHED:
            return
        if position.value == _NO_SPACE:
            raise HarnessError(DISK_FULL)
        if position.value == _STOPPED or stopping:
            raise HarnessError(f"the job {job} was stopped; the same command goes on from where it was")
        if code == -signal.SIGKILL:
            how += ", perhaps for lack of memory"
        # The scheduler's retry comes with more memory, so it gets its turn before the arm is blamed.
        if position.value == _BETWEEN or (code == -signal.SIGKILL and will_retry):
            raise HarnessError(f"the job {job} {how}; its log is {manifest.log(job)}")
        store.fail(due[position.value].address, f"its process {how}", manifest.log(job))
        print(f"failed {due[position.value].kind}: its process {how}", flush=True)


def _work_through(due: list[Node], position: Any, plan: Plan, manifest: Manifest, job: str) -> None:
    """Compute each node that is neither stored nor has failed in this job."""
    study, store = plan.study, Store(Path("results").absolute())
    keeper = FileKeeper(Path(os.devnull), 0)

    def stop(*_: object) -> None:
        already, keeper.stop_requested = keeper.stop_requested, True
        if not (already or keeper.in_use):
            raise Stopped

    faulthandler.enable()
    environment, failed, seconds = environment_of(study.task), store.failed(), 0.0
    runs = manifest.packs[job].runs[::-1]
    owner = {node: f"{arm}, seed {seed}" for arm, seed in runs for node in plan.run(arm, seed).nodes()}
    try:
        for number in _STOP_SIGNALS:
            signal.signal(number, stop)
        for place, node in enumerate(due):
            # Before long work, so that a kill costs the metrics of one run at most.
            if node.kind != "metric" or node.recipe.cost.seconds > 1:
                store.save()
                manifest.progress(job).write_text(f"{seconds}")
            if keeper.stop_requested:
                raise Stopped
            if node.address not in failed and not is_stored(store, node):
                keeper, position.value = FileKeeper(store.resume_path(node.address), study.file.save_seconds), place
                _attempt(node, owner.get(node, "the study"), store, plan, environment, keeper, manifest.log(job))
                keeper.in_use, position.value = False, _BETWEEN
            seconds += node.recipe.cost.seconds
        store.save()
        manifest.progress(job).write_text(f"{seconds}")
        position.value = _FINISHED
    except Stopped:
        position.value = _STOPPED
        store.save()
    except Exception as error:
        if not is_disk_full(error):
            raise
        position.value = _NO_SPACE
    sys.stdout.flush()
    os._exit(0)  # Unloading torch takes half a second, and nothing is left to close.


def _attempt(
    node: Node, owner: str, store: Store, plan: Plan, environment: dict[str, Any], keeper: FileKeeper, log: str
) -> None:
    if not all(is_stored(store, need) for need in node.prerequisites()):
        # A report looks for causes along a run's own steps; a failure beside them must be copied there.
        for other in filter(None, [node.start, *node.needs.values()]):
            if failure := store.failure(other.address):
                lead = "its warm start failed: " if other is node.start else ""
                store.fail(node.address, lead + failure["cause"], failure["log"])
        return
    began = time.perf_counter()
    try:
        compute(node, store, plan.study.task, environment, keeper)
    except (Exception, SystemExit) as error:
        if is_disk_full(error):
            raise
        # One arm's failure is a result like any other: the rest of the pack goes on.
        store.fail(node.address, cause(error, plan.study.plugins), log)
        print(f"failed {node.kind}: {node.name} ({owner})\n{traceback.format_exc()}", flush=True)
    else:
        print(f"computed {node.kind}: {node.name} ({owner}) in {time.perf_counter() - began:.2f} s", flush=True)
