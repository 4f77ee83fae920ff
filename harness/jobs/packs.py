"""Missing work, packed into jobs. Starting torch costs more than a run, so a job holds many."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass, field

from harness.jobs.pending import all_references, is_stored
from harness.protocol.plan import Node, Plan
from harness.store.files import digest
from harness.store.store import Store

LONGEST_SECONDS = 900
MOST_PACKS = 200
"""In one wave. Past this, packs grow longer."""


@dataclass
class Pack:
    kind: str
    """One of data, derived and runs."""
    runs: list[tuple[str, int]] = field(default_factory=list)
    references: bool = False
    seconds: float = 0.0
    memory_mb: float = 0.0
    after: list[str] = field(default_factory=list)
    """The packs that hold its data and the checkpoints that it continues from."""

    def nodes(self, plan: Plan) -> list[Node]:
        if self.kind == "data":
            return [plan.data]
        nodes = [node for arm, seed in self.runs for node in plan.run(arm, seed).nodes()]
        nodes = [node for node in nodes if (node.kind == "derived") == (self.kind == "derived")]
        return list(dict.fromkeys(nodes + (all_references(plan) if self.references else [])))

    def name(self, plan: Plan) -> str:
        """Made from its contents, so changed code or data gives another name."""
        return f"{self.kind}-{digest([node.address for node in self.nodes(plan)])[:12]}"


def make_packs(plan: Plan, store: Store, slots: int, shortest: float) -> dict[str, Pack]:
    """Packs of about equal cost, for `slots` jobs at a time, where a job is worth starting for `shortest`
    seconds of work. A checkpoint's runs stay together."""
    groups: dict[Node, Pack] = defaultdict(lambda: Pack("runs"))
    for run in plan.runs():
        if run.derived and run.derived not in groups and not is_stored(store, run.derived):
            groups[run.derived] = Pack("derived", [(run.arm, run.seed)])
        if not all(is_stored(store, node) for node in run.nodes()):
            groups[run.checkpoint or run.samples].runs.append((run.arm, run.seed))
    if not all(is_stored(store, node) for node in all_references(plan)):
        groups[plan.data].references = True

    # Work is packed with work that waits for the same things, so that nothing waits for longer than it must.
    waves: dict[tuple[int, str], list[Pack]] = defaultdict(list)
    for root, group in groups.items():
        group.seconds = sum(node.recipe.cost.seconds for node in group.nodes(plan) if not is_stored(store, node))
        awaited = "".join(node.address for node in root.lineage()[1:-1] if node in groups)
        waves[-1 if group.kind == "derived" else _generation(store, root), awaited].append(group)

    packs = [] if is_stored(store, plan.data) else [Pack("data", seconds=plan.data.recipe.cost.seconds)]
    packs += [pack for _, members in sorted(waves.items()) for pack in _balance(members, slots, shortest)]
    named: dict[str, Pack] = {}
    maker: dict[Node, str] = {}
    for pack in packs:
        name, nodes = pack.name(plan), pack.nodes(plan)
        pack.after = sorted({maker[need] for node in nodes for need in node.prerequisites() if need in maker})
        maker |= {node: name for node in nodes if not is_stored(store, node)}
        pack.memory_mb = max(node.recipe.cost.memory_mb for node in nodes)
        named[name] = pack
    return named


def _generation(store: Store, node: Node) -> int:
    """How many trainings must finish, one after another, before this one can start."""
    return 1 + _generation(store, node.start) if node.start and not is_stored(store, node.start) else 0


def _balance(groups: list[Pack], slots: int, shortest: float) -> list[Pack]:
    """Give each group, dearest first, to the cheapest pack so far."""
    total = sum(group.seconds for group in groups)
    count = max(min(slots, math.ceil(total / shortest)), math.ceil(total / LONGEST_SECONDS), 1)
    packs = [Pack(groups[0].kind) for _ in range(min(count, len(groups), MOST_PACKS))]
    loads = [(0.0, 0, number) for number in range(len(packs))]
    for group in sorted(groups, key=lambda group: -group.seconds):
        _, members, number = loads[0]
        pack = packs[number]
        pack.runs += group.runs
        pack.references |= group.references
        pack.seconds += group.seconds
        heapq.heapreplace(loads, (pack.seconds, members + 1, number))
    for pack in packs:
        # Seed by seed, so that a half-finished study already holds complete pairs.
        pack.runs.sort(key=lambda run: run[1])
    return packs
