"""The address of every piece of work in a study: data -> [derived] -> checkpoint -> samples -> metric.

An address is a hash of the parent's address, the settings that the step uses, the seed, and the
fingerprints of the code that it runs. Equal work has one address, and so is done once.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from harness.contract import Component, Cost, Settings, Step
from harness.contract.settings import Stage, knobs
from harness.protocol.fingerprint import fingerprint
from harness.protocol.study import Study
from harness.store.files import digest, file_digest


@dataclass(frozen=True, eq=False)
class Recipe:
    """What a step is, apart from its parents and its seed."""

    step: Step
    settings: dict[str, Any]
    """Every setting that the step may read; None where one is idle."""
    components: dict[str, Component]
    identity: dict[str, dict[str, Any]]
    """The settings and the code, as they are hashed."""
    key: str
    cost: Cost


@dataclass(frozen=True, eq=False)
class Node:
    kind: str
    """One of data, derived, checkpoint, samples and metric."""
    name: str
    address: str
    recipe: Recipe
    parent: "Node | None" = None
    seed: int | None = None
    start: "Node | None" = None
    needs: Mapping[str, "Node"] = field(default_factory=dict)

    def lineage(self) -> list["Node"]:
        """From the data down to this node."""
        return [*(self.parent.lineage() if self.parent else []), self]

    def prerequisites(self) -> list["Node"]:
        return [node for node in (self.parent, self.start, *self.needs.values()) if node]

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.address

    @property
    def sheet(self) -> str:
        """Where a metric's value is kept: with the others of the same parent."""
        return self.parent.address if self.parent else ""


@dataclass(frozen=True)
class RunPlan:
    arm: str
    seed: int
    checkpoint: Node | None
    samples: Node
    metrics: dict[str, Node]
    derived: Node | None = None

    def nodes(self) -> Iterator[Node]:
        """In an order in which they can be computed."""
        yield from filter(None, [self.derived, self.checkpoint, self.samples])
        yield from self.metrics.values()


class Plan:
    """Addresses are worked out on demand, so that a job pays only for its own runs."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._fingerprint = cache(fingerprint)
        self._file_digest = cache(file_digest)
        self.run = cache(self._run)
        self._recipes: dict[tuple[str, int], Recipe] = {}
        self._nodes: dict[str, Node] = {}
        everything = tuple(study.task.data.model_fields)
        recipe = self._recipe(study.task.prepare, "data", study.data, study.data.active(), everything)
        self.data = self._node("data", "data", recipe)

    def runs(self) -> list[RunPlan]:
        return [self.run(arm, seed) for arm in self.study.arms.by_name for seed in self.study.file.seeds]

    def _run(self, arm: str, seed: int) -> RunPlan:
        derived, checkpoint = self._derived(arm), self._checkpoint(arm, seed)
        recipe = self._arm_recipe(arm, self.study.task.evaluate, "evaluation", "evaluation")
        samples = self._node("samples", "samples", recipe, checkpoint or derived or self.data, seed)
        parents = {"checkpoint": checkpoint or samples, "samples": samples}
        metrics: dict[str, Node] = {}
        for name, metric in self.study.metrics.items():
            recipe = self._arm_recipe(arm, metric.step, name)
            needs = {needed: metrics[needed] for needed in metric.step.needs}
            metrics[name] = self._node("metric", name, recipe, parents[metric.step.after], needs=needs)
        return RunPlan(arm, seed, checkpoint, samples, metrics, derived)

    def references(self, arm: str) -> dict[tuple[str, str], Node]:
        """The values that an arm's metrics are read against, by metric and label."""
        return {
            (name, label): self._node("metric", name, self._arm_recipe(arm, step, name), self.data)
            for name, metric in self.study.metrics.items()
            for label, step in metric.references.items()
            if step.when is None or step.when(self.study.data)
        }

    def _if_needed(self, step: Step | None, arm: str) -> Step | None:
        return step if step and (step.when is None or step.when(self.study.arms.by_name[arm].settings)) else None

    def _derived(self, arm: str) -> Node | None:
        if (step := self._if_needed(self.study.task.derive, arm)) is None:
            return None
        return self._node("derived", "derived", self._arm_recipe(arm, step, "deriving"), self.data)

    def _checkpoint(self, arm: str, seed: int) -> Node | None:
        if (step := self._if_needed(self.study.task.train, arm)) is None:
            return None
        start = self.study.arms.by_name[arm].start
        recipe = self._arm_recipe(arm, step, "training", "training")
        origin = self._checkpoint(start, seed) if start else None
        return self._node("checkpoint", "checkpoint", recipe, self._derived(arm) or self.data, seed, origin)

    def _arm_recipe(self, name: str, step: Step, label: str, stage: Stage | None = None) -> Recipe:
        if (name, id(step)) not in self._recipes:
            arm = self.study.arms.by_name[name]
            of_stage = {
                stage_: tuple(k for k, knob in knobs(type(arm.settings)).items() if knob.stage == stage_)
                for stage_ in ("training", "evaluation")
            }
            uses = step.uses if step.uses is not None else of_stage[stage] if stage else ()
            # Without training, the settings of that stage still reach the evaluation.
            if stage == "evaluation" and self._if_needed(self.study.task.train, name) is None:
                uses += of_stage["training"]
            self._recipes[name, id(step)] = self._recipe(step, label, arm.settings, arm.active, uses)
        return self._recipes[name, id(step)]

    def _recipe(
        self, step: Step, label: str, settings: Settings, active: dict[str, Any], uses: tuple[str, ...]
    ) -> Recipe:
        known = knobs(type(settings))
        # A warm start counts by its checkpoint's address, so that renaming that arm computes nothing.
        used = {key: active[key] for key in uses if active.get(key) is not None and not known[key].names_arm}
        components = {
            key: Component(choices.kind, value, choices[value])
            for key, value in used.items()
            if (choices := known[key].choices) is not None
        }
        code = {label: digest([self._fingerprint(part) for part in (step.code, step.ahead, *step.given) if part])}
        code |= {f"{key} {part.name}": self._fingerprint(part.code) for key, part in components.items()}
        hashed = {key: self._file_digest(v) if isinstance(v, Path) else v for key, v in used.items()}
        identity = {"settings": hashed, "code": code}
        cost = step.cost(settings, self.study.data)
        return Recipe(step, dict.fromkeys(uses) | used, components, identity, digest(identity), cost)

    def _node(
        self,
        kind: str,
        name: str,
        recipe: Recipe,
        parent: Node | None = None,
        seed: int | None = None,
        start: Node | None = None,
        needs: Mapping[str, Node] | None = None,
    ) -> Node:
        before = [node.address if node else None for node in (parent, start, *(needs or {}).values())]
        address = digest([kind, recipe.key, seed, before])
        if address not in self._nodes:
            self._nodes[address] = Node(kind, name, address, recipe, parent, seed, start, needs or {})
        return self._nodes[address]
