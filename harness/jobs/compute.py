"""Computing one node, and storing its result or its failure."""

import math
import platform
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.contract import Keeper, Measurement, NotApplicable, Run, Task
from harness.contract.components import Component, load
from harness.protocol.plan import Node
from harness.store.store import Record, Store


def run_of(node: Node, store: Store) -> Run:
    """What a node's code may read: only what its address covers, so it cannot depend on anything else."""
    lineage = node.lineage()
    # The data's settings have their own names, and reach later steps through its files.
    recipes = [step.recipe for step in lineage[1:] or lineage]
    folders = {step.kind: store.folder(step.kind, step.address) for step in lineage[:-1]}
    if node.start:
        folders["start"] = store.folder(node.start.kind, node.start.address)
    measured = {name: store.measurement(need.sheet, need.address) for name, need in node.needs.items()}
    return Run(
        settings=SimpleNamespace(**{key: value for r in recipes for key, value in r.settings.items()}),
        components={key: part for r in recipes for key, part in r.components.items()},
        seed=next((step.seed for step in lineage if step.seed is not None), 0),
        folders=folders,
        measured={name: result for name, result in measured.items() if result},
    )


def compute(node: Node, store: Store, task: Task, environment: Record, keeper: Keeper) -> None:
    step, run = node.recipe.step, replace(run_of(node, store), keeper=keeper)
    code, given = load(step.code), [load(part) for part in step.given]
    if node.kind != "metric":

        def fill(out: Path) -> Record:
            return {"facts": code(run, out, *given) or {}, "environment": environment}

        store.commit(*node.key, [need.key for need in node.prerequisites()], fill)
        return
    metric = Component("metric", node.name, (step.given or [step.code])[-1])
    data = store.record("data", node.lineage()[0].address) or {}
    try:
        result = _checked(code(run, *given), metric, task, len(data["facts"].get("items", ())))
    except NotApplicable as reason:
        result = Measurement(not_applicable=str(reason) or "not defined for this arm")
    store.note(node.lineage()[-2].key, node.address, node.name, result, environment)


def compute_ahead(keepers: Mapping[Node, Keeper], store: Store) -> None:
    """Show nodes of one step to its `ahead`."""
    if code := next(iter(keepers)).recipe.step.ahead:
        load(code)([replace(run_of(node, store), keeper=keeper) for node, keeper in keepers.items()])


def _checked(returned: Any, metric: Component, task: Task, held_out: int) -> Measurement:
    result = returned if isinstance(returned, Measurement) else Measurement(items=returned)
    if result.not_applicable:
        return result
    try:
        values = np.asarray(result.value if result.items is None else result.items, dtype=float)
    except (TypeError, ValueError):
        raise metric.fault(f"returned a {type(returned).__name__}, not a number") from None
    if values.ndim and values.shape != (held_out,):
        raise metric.fault(f"returned shape {values.shape}, not one number or one for each of {held_out} items")
    reduce = np.median if task.metrics[metric.name].reducer == "median" else np.mean
    present = values[~np.isnan(values)]
    value = float(reduce(present)) if present.size else math.nan
    if not math.isfinite(value):
        raise metric.fault(f"returned {'nothing' if returned is None else value}")
    return Measurement(value, values.tolist() if values.ndim else None, result.slack)


def environment_of(task: Task) -> Record:
    """What could make equal work give other numbers. A mixture in one study is flagged as a confound."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    processor = next(names, platform.processor() or platform.machine())
    return {"processor": processor, **{name: version(name) for name in task.libraries}}
