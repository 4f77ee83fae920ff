"""A resolved plan as plain data. It is stored with the results, and is all that a report needs."""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.contract.settings import knobs
from harness.protocol.arms import spell
from harness.protocol.plan import Plan
from harness.protocol.study import StudyFile
from harness.store.files import file_digest

Snapshot = dict[str, Any]


def snapshot(plan: Plan) -> Snapshot:
    study, task = plan.study, plan.study.task
    runs = plan.runs()
    first_run = {run.arm: run for run in runs}
    settings = [study.data.active(), *(arm.active for arm in study.arms.by_name.values())]
    files = {value for values in settings for value in values.values() if isinstance(value, Path)}
    return {
        "name": study.file.name,
        "origin": origin(study.document.path.parent),
        "file": study.document.path.name,
        "written": written(study.file),
        "inputs": sorted(map(file_digest, files | set(study.plugins))),
        "task": task.name,
        "seeds": study.file.seeds,
        "primary": list(task.primary),
        "confounds": dict(task.confounds),
        "metrics": {
            name: {key: getattr(m, key) for key in ("best", "meaning", "unit", "reducer", "likelihood", "margin")}
            for name, m in study.metrics.items()
        },
        "chosen": chosen(study.file),
        "settings": {name: {"stage": k.stage, "role": k.role} for name, k in knobs(task.settings).items()},
        "data": {
            "address": plan.data.address,
            "settings": {k: v.name if isinstance(v, Path) else v for k, v in study.data.active().items()},
            "identity": plan.data.recipe.identity,
        },
        "axes": study.arms.axes,
        "cells": study.arms.cells,
        "aliases": study.arms.aliases,
        "arms": {
            name: {
                "settings": _plain(arm.active),
                "start": arm.start,
                "identity": {node.name: node.recipe.identity for node in first_run[name].nodes()},
                "references": [[*key, node.address] for key, node in plan.references(name).items()],
            }
            for name, arm in study.arms.by_name.items()
        },
        "runs": [
            {
                "arm": run.arm,
                "seed": run.seed,
                "checkpoint": run.checkpoint and run.checkpoint.address,
                "samples": run.samples.address,
                "metrics": {name: [node.sheet, node.address] for name, node in run.metrics.items()},
            }
            | ({"derived": run.derived.address} if run.derived else {})
            for run in runs
        ],
    }


def origin(folder: Path) -> dict[str, str]:
    """When and from what a plan was made. This is no part of its identity."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    commit = ""
    with suppress(OSError):
        commit = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout.strip()
    return {"time": datetime.now(UTC).isoformat(), "commit": commit, "harness": version("study-harness")}


def written(file: StudyFile) -> dict[str, Any]:
    """The part of a study file that decides its runs."""
    return file.model_dump(include={"name", "task", "seeds", "data", "baseline", "grid", "arms", "plugins"})


def chosen(file: StudyFile) -> dict[str, Any]:
    """The part that only decides how they are judged."""
    return file.model_dump(include={"primary", "margins"})


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: spell(v) if isinstance(v, Path | tuple | list) else v for key, v in settings.items()}
