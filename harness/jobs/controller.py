"""The one process that plans: it checks the store and writes the manifest that the jobs follow."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError, os_cause
from harness.jobs import outcome
from harness.jobs.alive import end_strays
from harness.jobs.manifest import Manifest, write_manifest
from harness.jobs.packs import LONGEST_SECONDS, make_packs
from harness.protocol.document import Document, read_document
from harness.protocol.plan import Plan
from harness.protocol.snapshot import snapshot
from harness.protocol.study import Study, resolve_study
from harness.report.stamp import is_current, stamp
from harness.store.lock import lock
from harness.store.store import Store

_SHORTEST_SECONDS, _SHORTEST_ON_CLUSTER = 5, 60


def schedule(
    study: Study, out: Path, slots: int, *, cluster_retries: int | None = None, rehearsal: bool = False
) -> Manifest:
    """The caller holds the lock, unless this is a rehearsal, which touches no job and no result.

    `cluster_retries` is None for jobs on this machine.
    """
    on_cluster = cluster_retries is not None
    store, plan = Store(out / "results"), Plan(study)
    if not rehearsal:
        end_strays(out, on_cluster=on_cluster)
        store.sweep()
    on_gpus = on_cluster and study.cluster.gpus
    # A GPU takes a job's trainings together, so it is given as many as a job may hold.
    shortest = LONGEST_SECONDS if on_gpus else _SHORTEST_ON_CLUSTER if on_cluster else _SHORTEST_SECONDS
    packs = make_packs(plan, store, slots, shortest)
    for path in sorted(store.damaged):
        print(f"Damaged, and will be computed again: {path}", file=sys.stderr)
    resolved = {} if rehearsal and packs else snapshot(plan)
    return write_manifest(
        out,
        packs,
        name=study.file.name,
        study_file=str(study.document.path.absolute()),
        study=study.document.values,
        plan="" if rehearsal else str(store.keep_plan(resolved).relative_to(out)),
        runs=len(plan.runs()),
        cluster=study.cluster.model_dump(),
        retries=cluster_retries or 0,
        report_due=bool(packs) or not is_current(out / "reports" / study.file.name, stamp(resolved)),
    )


class Controller:
    """Plans for plain `snakemake`, and only when asked for the target.

    A cluster job reads the Snakefile again but asks for its own marker, and so never plans.
    """

    def __init__(self, workflow: Any, default: str) -> None:
        self._workflow, self._default = workflow, default
        self._manifest: Manifest | None = None
        self._held: IO[str] | None = None

    def target(self, wildcards: object) -> str:
        manifest = self._manifest = self._manifest or self._plan()
        return manifest.marker("report") if manifest.report_due else str(manifest.page)

    def study_file(self, wildcards: object) -> str:
        return str(_path(self._workflow, self._default))

    def succeeded(self) -> None:
        if self._manifest:
            print(outcome.success(self._manifest))

    def failed(self) -> None:
        if self._manifest:
            print(outcome.failure(self._manifest), file=sys.stderr)

    def _plan(self) -> Manifest:
        workflow = self._workflow
        executing = workflow.execution_settings is not None and not workflow.dryrun
        on_cluster = executing and workflow.non_local_exec
        slots = (workflow.resource_settings.nodes if on_cluster else workflow.resource_settings.cores) or 1
        try:
            study = resolve_study(_document(workflow, self._default))
            if executing:
                self._held = lock(Path("results"))
                # Snakemake's own lock outlives a killed process, and would want --unlock. Ours does not.
                workflow.persistence.lock = nullcontext
            retries = workflow.execution_settings.retries if on_cluster else None
            return schedule(study, Path(), slots, cluster_retries=retries, rehearsal=not executing)
        except (HarnessError, OSError) as error:
            print(f"error: {os_cause(error) if isinstance(error, OSError) else error}", file=sys.stderr, flush=True)
            os._exit(2)  # Snakemake would wrap any exception, SystemExit included, in a traceback.


def _path(workflow: Any, default: str) -> Path:
    """Exactly the study in --configfile; or else the default one, from here or from beside the Snakefile."""
    given = workflow.overwrite_configfiles or [default if Path(default).exists() else f"{workflow.basedir}/{default}"]
    if len(given) > 1:
        raise HarnessError("give one --configfile: a study is one file")
    return Path(os.path.relpath(given[0]))


def _document(workflow: Any, default: str) -> Document:
    """With any --config values on top."""
    document = read_document(_path(workflow, default))
    return Document(document.path, _merged(document.values, workflow.config_settings.config), document.lines)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and hasattr(changes, "items")):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
