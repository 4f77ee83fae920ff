"""Finding, and on request removing, what no plan uses any more."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, some
from harness.store.store import FOLDERS, Store, plan_name


@dataclass(frozen=True)
class Unused:
    paths: list[Path]
    metrics: dict[str, list[str]]
    """Single values in sheets that stay, by sheet."""

    def __bool__(self) -> bool:
        return bool(self.paths or self.metrics)

    def listing(self, store: Store) -> Iterator[str]:
        sizes = {path: _size(path) / 1e6 for path in self.paths}
        yield from (f"{size:9.2f} MB  {path}" for path, size in sizes.items())
        for parent, addresses in self.metrics.items():
            names = (store.sheet(parent)[address]["metric"] for address in addresses)
            yield f"{'':14}{store.sheet_path(parent)}: only {some(names)}"
        yield (
            f"{sum(sizes.values()):9.2f} MB  in all: unused results, old plans and logs"
            if self
            else "Nothing is unused."
        )

    def remove(self, store: Store) -> None:
        # Plans go first: one that stayed would promise results that are gone.
        for path in sorted(self.paths, key=lambda path: "plans" not in path.relative_to(store.root).parts):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for parent, addresses in self.metrics.items():
            store.drop_metrics(parent, addresses)
        store.save()


def find_unused(store: Store, current: Mapping[str, Any]) -> Unused:
    """All that neither this plan of a study nor any stored plan of another study refers to."""
    names = (folder.name for folder in store.root.glob("plans/*") if folder.name != current["name"])
    others = [plan for name in names for plan in store.plans(name)]
    if store.damaged:
        raise HarnessError(f"{min(store.damaged)}: damaged, so what that study uses is unknown; run it again first")
    used = {address for plan in (current, *others) for address in _addresses(plan)}
    kinds = (*FOLDERS.values(), "metrics", "resume", "failures")
    paths = [path for kind in kinds for path in sorted(store.root.glob(f"{kind}/[!.]*")) if path.stem not in used]
    plans = sorted((store.root / "plans" / current["name"]).glob("*.json"))
    paths += [path for path in plans if path.stem != plan_name(current)]
    logs = {Path(failure["log"]).parent.name for at in store.failed() & used if (failure := store.failure(at))}
    paths += [path for path in sorted(store.root.glob("jobs/*")) if path.is_dir() and path.name not in logs]
    sheets = (path.stem for path in store.root.glob("metrics/*.json") if path.stem in used)
    return Unused(paths, {parent: stale for parent in sheets if (stale := sorted(store.sheet(parent).keys() - used))})


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())


def _addresses(plan: Mapping[str, Any]) -> Iterator[str]:
    yield plan["data"]["address"]
    for arm in plan["arms"].values():
        yield from (address for *_, address in arm["references"])
    for run in plan["runs"]:
        yield from (run[kind] for kind in FOLDERS if run.get(kind))
        yield from (address for _, address in run["metrics"].values())
