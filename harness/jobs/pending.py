"""What a plan still lacks, and why."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.protocol.plan import Node, Plan
from harness.protocol.snapshot import Snapshot
from harness.store.store import Store


def is_stored(store: Store, node: Node) -> bool:
    if node.kind == "metric":
        return node.address in store.sheet(node.sheet)
    return store.record(node.kind, node.address) is not None


def all_references(plan: Plan) -> list[Node]:
    nodes = (node for arm in plan.study.arms.by_name for node in plan.references(arm).values())
    return list(dict.fromkeys(nodes))


def all_nodes(plan: Plan) -> list[Node]:
    nodes = (node for run in plan.runs() for node in run.nodes())
    return [plan.data, *dict.fromkeys(nodes), *all_references(plan)]


def reasons(plan: Plan, store: Store) -> Counter[tuple[str, str]]:
    """How many steps of each kind would run for each reason, judged against the study's last plan."""
    last = next(iter(store.plans(plan.study.file.name)), None)
    before = {(run["arm"], run["seed"]): run for run in last["runs"]} if last else {}
    why: dict[Node, str] = {}
    failed = store.failed()

    def explain(node: Node, address: str | None, identity: dict[str, Any] | None) -> None:
        if node in why or is_stored(store, node):
            return
        if store.damaged and (place := _place(store, node)) in store.damaged:
            why[node] = f"damaged: {place.relative_to(store.root)}"
        elif node.address in failed and (failure := store.failure(node.address)):
            why[node] = f"failed last time: {failure['cause']}"
        elif address is None or identity is None:
            why[node] = "new"
        elif address == node.address:
            why[node] = "not finished"
        else:
            inherited = (why[earlier] for earlier in node.prerequisites() if earlier in why)
            why[node] = "; ".join(_changes(identity, node)) or next(inherited, "an earlier step changed")

    explain(plan.data, *((last["data"]["address"], last["data"]["identity"]) if last else (None, None)))
    for run in plan.runs():
        old = before.get((run.arm, run.seed))
        for node in run.nodes():
            explain(node, *_as_planned(last, old, node))
    for node in all_references(plan):
        if not is_stored(store, node):
            why[node] = why.get(plan.data, "new")
    return Counter((node.kind, reason) for node, reason in why.items())


def _place(store: Store, node: Node) -> Path:
    return store.sheet_path(node.sheet) if node.kind == "metric" else store.folder(*node.key)


def _as_planned(last: Snapshot | None, run: dict[str, Any] | None, node: Node) -> tuple[Any, Any]:
    if last is None or run is None:
        return None, None
    address = run["metrics"].get(node.name, [None])[-1] if node.kind == "metric" else run.get(node.kind)
    return address, last["arms"][run["arm"]]["identity"].get(node.name)


def _changes(old: dict[str, Any], node: Node) -> Iterator[str]:
    new = node.recipe.identity
    for key in sorted(old["settings"].keys() | new["settings"].keys()):
        was, now = old["settings"].get(key), new["settings"].get(key)
        if was != (list(now) if isinstance(now, tuple) else now):
            value = node.recipe.settings.get(key)
            yield (
                f"the {'folder' if value.is_dir() else 'file'} {value.name} changed"
                if isinstance(value, Path)
                else f"{key}: {was} -> {now}"
            )
    for label in sorted(old["code"].keys() & new["code"].keys()):
        if old["code"][label] != new["code"][label]:
            yield f"the code of {label} changed"
