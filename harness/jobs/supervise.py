"""Working through a pack in a child process, so that not even a crash of one arm stops the others."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.errors import DISK_FULL, HarnessError, is_disk_full
from harness.jobs.compute import compute, compute_ahead, environment_of
from harness.jobs.manifest import Manifest
from harness.jobs.pending import is_stored
from harness.protocol.plan import Node, Plan
from harness.protocol.plugins import cause
from harness.store.resume import FileKeeper, Stopped
from harness.store.store import Store

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
# The child tells its parent the number of the node in hand, or one of these.
_BETWEEN, _FINISHED, _STOPPED, _NO_SPACE, _TOGETHER = -1, -2, -3, -4, -5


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
    together = True
    while True:
        position = forks.RawValue("i", _BETWEEN)
        child = forks.Process(target=_work_through, args=(due, position, plan, manifest, job, together))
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
        # Trainings that took their steps together left them in their keepers, so once is enough.
        together = False
        if position.value == _TOGETHER:
            print(f"training one at a time, as the process that trained several {how}", flush=True)
            continue
        if code == -signal.SIGKILL:
            how += ", perhaps for lack of memory"
        # The scheduler's retry comes with more memory, so it gets its turn before the arm is blamed.
        if position.value == _BETWEEN or (code == -signal.SIGKILL and will_retry):
            raise HarnessError(f"the job {job} {how}; its log is {manifest.log(job)}")
        store.fail(due[position.value].address, f"its process {how}", manifest.log(job))
        print(f"failed {due[position.value].kind}: its process {how}", flush=True)


def _work_through(due: list[Node], position: Any, plan: Plan, manifest: Manifest, job: str, together: bool) -> None:
    """Compute each node that is neither stored nor has failed in this job."""
    study, store = plan.study, Store(Path("results").absolute())
    keepers: dict[Node, FileKeeper] = {}
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        for keeper in keepers.values():
            keeper.stop_requested = True
        if len(stops) == 1 and not any(keeper.in_use for keeper in keepers.values()):
            raise Stopped

    @contextmanager
    def working_on(nodes: list[Node], place: int) -> Iterator[None]:
        if stops:
            raise Stopped
        keepers.update({node: FileKeeper(store.resume_path(node.address), study.file.save_seconds) for node in nodes})
        position.value = place
        yield
        position.value = _BETWEEN
        keepers.clear()

    faulthandler.enable()
    environment, failed, seconds = environment_of(study.task), store.failed(), 0.0
    runs = manifest.packs[job].runs[::-1]
    owner = {node: f"{arm}, seed {seed}" for arm, seed in runs for node in plan.run(arm, seed).nodes()}
    try:
        for number in _STOP_SIGNALS:
            signal.signal(number, stop)
        trainings = [node for node in due if node.recipe.step.ahead and _is_ready(node, store)]
        if together and len(trainings) > 1:
            with working_on(trainings, _TOGETHER):
                _ahead(keepers, store)
        for place, node in enumerate(due):
            # Before long work, so that a kill costs the metrics of one run at most.
            if node.kind != "metric" or node.recipe.cost.seconds > 1:
                store.save()
                manifest.progress(job).write_text(f"{seconds}")
            if node.address not in failed and not is_stored(store, node):
                with working_on([node], place):
                    name = owner.get(node, "the study")
                    _attempt(node, name, store, plan, environment, keepers[node], manifest.log(job))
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


def _is_ready(node: Node, store: Store) -> bool:
    return all(is_stored(store, need) for need in node.prerequisites())


def _ahead(keepers: dict[Node, FileKeeper], store: Store) -> None:
    try:
        compute_ahead(keepers, store)
    except Exception as error:
        if is_disk_full(error):
            raise
        # Each is tried again alone, where a fault has an owner and memory is not shared.
        print(f"training one at a time, as training several failed\n{traceback.format_exc()}", flush=True)


def _attempt(
    node: Node, owner: str, store: Store, plan: Plan, environment: dict[str, Any], keeper: FileKeeper, log: str
) -> None:
    if not _is_ready(node, store):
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
