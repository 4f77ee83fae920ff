"""A stored plan and a store -> results. It needs nothing of the task, so it outlasts any upgrade."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from harness.contract import Measurement
from harness.protocol.arms import spell
from harness.protocol.snapshot import Snapshot
from harness.report.results import Missing, Results
from harness.stats.confounds import Circumstances
from harness.stats.grid import Grid
from harness.stats.scores import Layout, Scores, Spec, lay_out
from harness.store.store import FOLDERS, Record, Store

_Measured = dict[tuple[str, int], dict[str, Measurement]]


def collect(plan: Snapshot, store: Store) -> Results:
    data = store.record("data", plan["data"]["address"]) or {"facts": {}}
    measured: _Measured = {}
    records: dict[tuple[str, int], dict[str, Record]] = {}
    rows, missing, folders, failed = [], [], {}, store.failed()
    for run in plan["runs"]:
        key = (run["arm"], run["seed"])
        steps = {kind: run[kind] for kind in FOLDERS if run.get(kind)}
        records[key] = {kind: found for kind, at in steps.items() if (found := store.record(kind, at))}
        values = {name: store.measurement(*place) for name, place in run["metrics"].items()}
        measured[key] = {name: value for name, value in values.items() if value}
        if lacking := [name for name in run["metrics"] if name not in measured[key]]:
            missing.append(_missing(plan, store, failed, run, lacking))
        if measured[key]:
            rows.append(_row(plan, run, records[key], measured[key]))
            stored = {"data": plan["data"]["address"]} | {kind: steps[kind] for kind in records[key]}
            folders[key] = {kind: store.folder(kind, address) for kind, address in stored.items()}

    runs = _frame(plan, rows)
    layout = lay_out(runs, list(plan["arms"]), plan["seeds"], len(data["facts"].get("items", ())) or None)
    references = _references(plan, store, missing if rows else [])
    circumstances = _circumstances(plan, runs, records)
    settings = {number: circumstances[arm].settings for number, arm in enumerate(layout.arms)}
    number = {arm: place for place, arm in enumerate(layout.arms)}
    cells = np.reshape([number[arm] for arm in plan["cells"]], [len(levels) for levels in plan["axes"].values()] or 0)
    return Results(
        name=plan["name"],
        runs=runs,
        layout=layout,
        scores={name: _scores(plan, name, layout, runs, measured, references) for name in plan["metrics"]},
        missing=missing,
        circumstances=circumstances,
        roles={name: about["role"] for name, about in plan["settings"].items() if about["role"]} | plan["confounds"],
        provenance=_provenance(plan, circumstances.values()),
        command=shlex.join(["harness", "run", plan["file"]]),
        notes=data["facts"].get("notes", []),
        aliases=plan["aliases"],
        grid=Grid(plan["axes"], cells, settings) if plan["axes"] else None,
        references=references,
        folders=folders,
        plan=plan,
    )


def _row(plan: Snapshot, run: Record, records: dict[str, Record], measured: dict[str, Measurement]) -> Record:
    facts = {key: value for record in records.values() for key, value in record["facts"].items()}
    return (
        {"arm": run["arm"], "seed": run["seed"], "checkpoint": run["checkpoint"], "samples_id": run["samples"]}
        | {key: facts.get(key) for key in ("parameters", *plan["confounds"])}
        | plan["arms"][run["arm"]]["settings"]
        | {name: result.value for name, result in measured.items()}
    )


def _frame(plan: Snapshot, rows: list[Record]) -> pd.DataFrame:
    names = [
        "arm",
        "seed",
        "checkpoint",
        *plan["settings"],
        *plan["metrics"],
        "parameters",
        *plan["confounds"],
        "samples_id",
    ]
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(names):
        values = [row.get(name) for row in rows]
        kinds = {type(value) for value in values} - {type(None)}
        # An idle setting leaves a blank, which must not turn its column's integers into floats.
        blanks = "Int64" if kinds == {int} and None in values else None
        columns[name] = pd.Series(values, dtype=float if name in plan["metrics"] else blanks)
    return pd.DataFrame(columns)


def _missing(plan: Snapshot, store: Store, failed: set[str], run: Record, lacking: list[str]) -> Missing:
    steps = [("data", plan["data"]["address"]), *((kind, run[kind]) for kind in FOLDERS if run.get(kind))]
    addresses = [address for _, address in steps] + [run["metrics"][name][1] for name in lacking]
    places = [store.folder(*step) for step in steps] + [store.sheet_path(run["metrics"][name][0]) for name in lacking]
    failure = next(filter(None, (store.failure(address) for address in addresses if address in failed)), None)
    damaged = next((f"damaged: {at.relative_to(store.root)}" for at in places if at in store.damaged), None)
    cause, log = (failure["cause"], failure["log"]) if failure else (damaged or "not run yet", "")
    return Missing(run["arm"], run["seed"], () if len(lacking) == len(run["metrics"]) else tuple(lacking), cause, log)


def _references(plan: Snapshot, store: Store, missing: list[Missing]) -> dict[tuple[str, str], dict[str, float]]:
    """Adds those that are not stored to `missing`."""
    references: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    lost: dict[str, Missing] = {}
    for arm, about in plan["arms"].items():
        for metric, label, address in about["references"]:
            if (result := store.measurement(plan["data"]["address"], address)) is None:
                failure = store.failure(address) or {"cause": "not run yet", "log": ""}
                lost[address] = Missing(f"the reference '{label}'", "", (metric,), failure["cause"], failure["log"])
            elif result.value is not None:
                references[metric, label][arm] = result.value
    missing += lost.values()
    return dict(references)


def _scores(
    plan: Snapshot,
    name: str,
    layout: Layout,
    runs: pd.DataFrame,
    measured: _Measured,
    references: dict[tuple[str, str], dict[str, float]],
) -> Scores:
    about = plan["metrics"][name] | {"margin": plan["chosen"]["margins"].get(name, plan["metrics"][name]["margin"])}
    spec = Spec(**about, primary=name in (plan["chosen"]["primary"] or plan["primary"]))
    values = layout.matrix(runs[name])
    slacks, not_applicable, items = defaultdict(list), {}, {}
    for arm, seed, key in zip(
        *(part.tolist() for part in layout.cells), zip(runs["arm"], runs["seed"], strict=True), strict=True
    ):
        result = measured[key].get(name) or Measurement()
        if result.not_applicable and np.isnan(values[arm]).all():
            not_applicable[arm] = result.not_applicable
        if result.slack is not None:
            slacks[arm].append(result.slack)
        if result.items is not None:
            items[arm, seed] = result.items
    target = None
    if spec.best == "target":
        first = next((by_arm for (metric, _), by_arm in references.items() if metric == name), {})
        target = np.array([first.get(arm, np.nan) for arm in layout.arms])
    slack = {arm: float(np.mean(values)) for arm, values in slacks.items()}
    return Scores(name, spec, layout, values, target, slack, not_applicable, items)


def _circumstances(
    plan: Snapshot, runs: pd.DataFrame, records: dict[tuple[str, int], dict[str, Record]]
) -> dict[str, Circumstances]:
    facts = runs[list(plan["confounds"])].astype(float).groupby(runs["arm"]).mean().to_dict("index")
    found: dict[str, Circumstances] = {}
    for name, arm in plan["arms"].items():
        own = [record for seed in plan["seeds"] for record in records[name, seed].values()]
        origins, start = list(own), arm["start"]
        while start:
            origins += [record for seed in plan["seeds"] for record in records[start, seed].values()]
            start = plan["arms"][start]["start"]
        found[name] = Circumstances(
            settings={key: spell(value) for key, value in arm["settings"].items()},
            facts={key: value for key, value in facts.get(name, {}).items() if not np.isnan(value)},
            environments=frozenset(map(_environment, own)),
            uncontrolled=next(filter(None, (record["facts"].get("uncontrolled") for record in origins)), ""),
        )
    return found


def _environment(record: Record) -> str:
    device = record["facts"].get("device", "cpu")
    versions = [f"{name} {version}" for name, version in record["environment"].items() if name != "processor"]
    return ", ".join([record["environment"]["processor"] if device == "cpu" else device, *versions])


def _provenance(plan: Snapshot, arms: Iterable[Circumstances]) -> dict[str, str]:
    origin, data = plan["origin"], plan["data"]
    hashes = [
        f"{data['settings'][key]}: SHA-256 {value}"
        for key, value in data["identity"]["settings"].items()
        if value in plan["inputs"]
    ]
    return {
        "Last run": origin["time"][:16].replace("T", " ") + " UTC",
        "Commit of the study's folder": origin["commit"] or "not in a git repository",
        "study-harness": origin["harness"],
        "Hardware and libraries": "; ".join(sorted({text for arm in arms for text in arm.environments})),
        "Data": "; ".join([f"address {data['address']}", *hashes]),
    }
