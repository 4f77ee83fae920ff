"""Opening a study's stored results, and writing its report."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.contract import Task
from harness.contract.components import load
from harness.errors import HarnessError
from harness.protocol.arms import BASELINE
from harness.protocol.document import read_document
from harness.protocol.plan import Plan
from harness.protocol.plugins import cause
from harness.protocol.snapshot import chosen, snapshot, written
from harness.protocol.study import StudyFile, check_metric_names, resolve_study
from harness.report.blocks import Block, Text
from harness.report.collect import collect
from harness.report.results import Results
from harness.report.stamp import stamp
from harness.store.store import Store
from harness.tasks import TASKS, find_task

_OUTDATED = (
    "These results were made by earlier code or defaults, or from files that are no longer here. They are "
    "shown as they were stored; running the study again would compute new ones."
)


def open_results(path: Path, out: Path) -> tuple[Results, Task | None]:
    """The study's results under today's plan or, if that is fuller, under a stored plan of the same file."""
    document, store = read_document(path), Store(out / "results")
    file = document.validate(StudyFile, document.values, ())
    earlier = [plan for plan in store.plans(file.name) if plan["written"] == written(file)]
    candidates = []
    try:
        today = snapshot(Plan(resolve_study(document, to_compute=False)))
    except HarnessError:
        if not earlier:
            raise
    else:
        # An edited data file or plugin is another study; only an upgrade leaves it the same one.
        earlier = [plan for plan in earlier if plan["inputs"] == today["inputs"]]
        same = [plan for plan in earlier if plan["runs"] == today["runs"]]
        candidates.append(collect(today | {"origin": (same or [today])[0]["origin"]}, store))
        earlier = [plan for plan in earlier if plan not in same and candidates[0].missing]
    for plan in earlier:
        check_metric_names(document, file, plan["metrics"])
        candidates.append(replace(collect(plan | {"chosen": chosen(file)}, store), notices=[_OUTDATED]))
    results = max(candidates, key=lambda found: (len(found.runs), -len(found.missing)))
    if results.runs.empty:
        failed = [line for line in results.describe_missing() if not line.startswith("not run yet")]
        raise HarnessError(f"{path}: no run is finished in {store.root}; {(failed or ['use harness run'])[0]}")
    return results, find_task(file.task) if file.task in TASKS else None


def write_study_report(results: Results, out: Path, task: Task | None, baseline: str = BASELINE) -> Path:
    from harness.report.write import write_report

    baseline = results.layout.arms[results.arm(baseline)]
    if baseline != BASELINE:
        again = shlex.join(["harness", "report", results.plan["file"], "--baseline", baseline])
        results = replace(results, command=f"{results.command}\n{again}")
    plain = baseline == BASELINE and not results.missing and not results.notices
    folder = out / "reports" / results.name
    evidence, tables = _of_the_task(results, baseline, task)
    write_report(results, baseline, folder, evidence, tables, stamp(results.plan) if plain else "")
    return folder


def tables_across(results: Results, task: Task | None) -> dict[str, Any]:
    """The DataFrames of the task's step across runs, by name."""
    return dict(load(task.across)(results)) if task and task.across else {}


def _of_the_task(results: Results, baseline: str, task: Task | None) -> tuple[list[Block], dict[str, Any]]:
    try:
        evidence = list(load(task.evidence)(results, baseline)) if task and task.evidence else []
        return evidence, tables_across(results, task)
    except Exception as error:
        # A plugin's figure, or a newer one on older files, must not cost the reader the verdicts.
        return [Text(f"The task's own figures could not be drawn: {cause(error, [])}", "notice")], {}
