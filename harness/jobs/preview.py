"""`harness plan`: what a study holds, and what running it would compute."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness.jobs.pending import all_nodes, is_stored, reasons
from harness.protocol.plan import Plan
from harness.protocol.study import Study
from harness.store.store import Store

_KINDS = {"data": "data", "derived": "derived", "checkpoint": "checkpoints", "samples": "runs", "metric": "metrics"}
_MOST_ARMS = 60
_MOST_REASONS = 6


def preview(study: Study, out: Path) -> Iterator[str]:
    plan, store = Plan(study), Store(out / "results")
    runs, nodes, seeds = plan.runs(), all_nodes(plan), len(study.file.seeds)
    total, why = Counter(node.kind for node in nodes), reasons(plan, store)
    arms = list(study.arms.by_name)
    size = f"{len(arms):,} arms × {seeds:,} seeds = {len(runs):,} runs"
    yield f"{study.file.name}: {size}, on {total['checkpoint']:,} checkpoints\n"

    finished = Counter(run.arm for run in runs if all(is_stored(store, node) for node in run.nodes()))
    yield " Stored  Arm"
    for arm in arms[:_MOST_ARMS]:
        same = [alias for alias, to in study.arms.aliases.items() if to == arm and alias in study.file.arms]
        yield f"{f'{finished[arm]}/{seeds}':>7}  {arm}" + f" (also {', '.join(same)})" * bool(same)
    if len(arms) > _MOST_ARMS:
        yield f"{'':7}  and {len(arms) - _MOST_ARMS:,} more"

    yield f"\n{'':12}{'Stored':>8}{'To run':>8}  Why"
    for kind, label in _KINDS.items():
        if kind == "derived" and not total[kind]:
            continue
        causes = [(reason, n) for (of, reason), n in why.most_common() if of == kind]
        due = sum(n for _, n in causes)
        texts = [reason if len(causes) == 1 else f"{n:,}: {reason}" for reason, n in causes[:_MOST_REASONS]]
        texts += [f"and {len(causes) - _MOST_REASONS} other reasons"] * (len(causes) > _MOST_REASONS)
        yield f"{label:12}{total[kind] - due:8,}{due:8,}  {(chr(10) + ' ' * 30).join(texts)}".rstrip()
    costs = [node.recipe.cost for node in nodes if not is_stored(store, node)]
    hours, disk = sum(cost.seconds for cost in costs) / 3600, sum(cost.disk_mb for cost in costs)
    estimate = f"Roughly {hours:#.2g} CPU hours" if hours < 9.9 else f"Roughly {hours:,.0f} CPU hours"
    memory = max((cost.memory_mb for cost in costs), default=0) / 1000
    yield (
        f"\n{estimate}, {math.ceil(disk):,} MB of disk, and {memory:.1f} GB a job."
        if costs
        else "\nNothing to compute."
    )
