"""The one process that plans: it checks the store and writes the manifest that the jobs follow."""

import os
import sys
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError
from harness.jobs.manifest import VARIABLE, Manifest, read_manifest, write_manifest
from harness.jobs.packs import make_packs
from harness.protocol.document import Document, read_document
from harness.protocol.plan import Plan
from harness.protocol.snapshot import snapshot
from harness.protocol.study import Study, resolve_study
from harness.report.stamp import is_current, stamp
from harness.store.lock import lock
from harness.store.store import Store

_held: list[IO[str]] = []


def schedule(study: Study, out: Path, slots: int, *, rehearsal: bool = False) -> Manifest:
    """The caller holds the lock. A rehearsal leaves no plan behind, as none of it will run."""
    store, plan = Store(out / "results"), Plan(study)
    packs, resolved = make_packs(plan, store, slots), snapshot(plan)
    store.sweep()
    for path in sorted(store.damaged):
        print(f"Damaged, and will be computed again: {path}", file=sys.stderr)
    return write_manifest(
        out,
        packs,
        name=study.file.name,
        study_file=str(study.document.path.absolute()),
        study=study.document.values,
        plan="" if rehearsal else str(store.keep_plan(resolved).relative_to(out)),
        report_due=bool(packs) or not is_current(out / "reports" / study.file.name, stamp(resolved)),
    )


def manifest_for(workflow: Any, default: str) -> Manifest:
    """What a Snakefile runs. A cluster job reads the Snakefile again, and must find the same manifest."""
    if VARIABLE in os.environ:
        return read_manifest(Path(os.environ[VARIABLE]))
    try:
        study = resolve_study(_document(workflow, default))
        _held.append(lock(Path("results")))
        resources = workflow.resource_settings
        slots = resources.nodes if workflow.non_local_exec else resources.cores
        manifest = schedule(study, Path(), min(slots or 1, 200), rehearsal=workflow.dryrun)
    except HarnessError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(2)  # Snakemake would wrap any exception, SystemExit included, in a traceback.
    if workflow.execution_settings is not None:
        # Snakemake's own lock outlives a killed process and then wants --unlock; ours is held already.
        workflow.execution_settings.lock = False
    os.environ[VARIABLE] = str(manifest.path)
    return manifest


def _document(workflow: Any, default: str) -> Document:
    """Exactly the study in --configfile, or else the default one, with any --config values on top."""
    given = workflow.overwrite_configfiles or [Path(workflow.basedir) / default]
    if len(given) > 1:
        raise HarnessError("give one --configfile: a study is one file")
    document = read_document(Path(os.path.relpath(given[0])))
    return Document(document.path, _merged(document.values, workflow.config_settings.config), document.lines)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and hasattr(changes, "items")):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
