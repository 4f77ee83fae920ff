"""Finding an arm's checkpoint, to use it outside a study."""

from pathlib import Path

from harness.contract import Run
from harness.errors import HarnessError, some, unknown
from harness.jobs.compute import run_of
from harness.jobs.pending import is_stored
from harness.protocol.plan import Plan
from harness.protocol.study import Study
from harness.store.store import Store


def trained_run(study: Study, out: Path, arm: str, seed: int | None) -> Run:
    """By today's addresses alone: weights from other code could load without complaint, and be garbage."""
    arms, seeds, path = study.arms, study.file.seeds, study.document.path
    name, seed = arms.aliases.get(arm, arm), seeds[0] if seed is None else seed
    if name not in arms.by_name:
        raise HarnessError(f"{path}: {unknown('arm', arm, [*arms.by_name, *arms.aliases])}")
    if seed not in seeds:
        raise HarnessError(f"{path}: has no seed {seed}; its seeds are {some(seeds, 10)}")
    store, node = Store((out / "results").absolute()), Plan(study).run(name, seed).samples
    if not all(is_stored(store, earlier) for earlier in node.lineage()[:-1]):
        raise HarnessError(f"{path}: {arm!r} at seed {seed} is not trained in {out / 'results'}; use harness run")
    return run_of(node, store)


def trained_runs(study: Study, out: Path, arm: str, seed: int | None) -> list[Run]:
    """That seed's, or else every seed's: an ensemble is never quietly made of fewer."""
    return [trained_run(study, out, arm, one) for one in (study.file.seeds if seed is None else [seed])]
