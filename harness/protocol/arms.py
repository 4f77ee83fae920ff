"""The baseline, the grid and the named one-offs, as a list of distinct arms."""

import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.contract import Settings
from harness.contract.settings import knobs
from harness.errors import unknown
from harness.protocol.document import Document, Place

BASELINE = "baseline"
MAX_ARMS = 10_000


@dataclass(frozen=True)
class Arm:
    name: str
    settings: Settings
    active: dict[str, Any]
    """The settings that mean something. Two arms with the same are one arm."""
    start: str | None = None
    """The arm whose checkpoints this one continues from."""


@dataclass(frozen=True)
class Arms:
    by_name: dict[str, Arm]
    aliases: dict[str, str]
    """Names in the file that turned out to be an earlier arm."""
    axes: dict[str, list[str]]
    """The levels of each grid axis, as they are spelt in names."""
    cells: list[str]
    """The arm at each cell of the grid, with the last axis changing fastest."""


def spell(value: Any) -> str:
    """A setting's value in a name or a table: 1.0 is "1", and an integer never grows a point."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, tuple | list):
        return "+".join(map(spell, value)) or "none"
    return value.name if isinstance(value, Path) else "none" if value is None else str(value)


def expand(
    document: Document,
    model: type[Settings],
    baseline: dict[str, Any],
    grid: dict[str, list[Any]],
    named: dict[str, dict[str, Any]],
) -> Arms:
    for axis, levels in grid.items():
        if not levels:
            raise document.fault(("grid", axis), "an axis needs at least one level")
    if (count := math.prod(map(len, grid.values())) + len(named)) > MAX_ARMS:
        raise document.fault(("grid" if grid else "arms",), f"{count:,} arms are over the limit of {MAX_ARMS:,}")

    def build(changes: Mapping[str, Any], at: Place) -> Settings:
        places: dict[str, Place] = {key: (*at, key) for key in changes}
        places |= {key: ("baseline", key) for key in baseline if key not in changes}
        return document.validate(model, {**baseline, **changes}, at, places)

    arms: dict[str, Arm] = {}
    name_of: dict[str, str] = {}
    aliases: dict[str, str] = {}

    def add(name: str, settings: Settings, at: Place) -> str:
        active = settings.active()
        kept = name_of.setdefault(json.dumps(active, default=str), name)
        if kept == name and arms.setdefault(name, Arm(name, settings, active)).active != active:
            raise document.fault(at, f"two different arms would be called {name!r}")
        return kept

    reference = build({}, (BASELINE,))
    add(BASELINE, reference, (BASELINE,))
    for name, changes in named.items():
        if not name.strip() or not name.isprintable():
            raise document.fault(("arms", name), "an arm's name is one line of text")
        if (kept := add(name, build(changes, ("arms", name)), ("arms", name))) != name:
            aliases[name] = kept

    spelt: dict[tuple[str, ...], str] = {}
    for levels_of_cell in itertools.product(*grid.values()) if grid else ():
        settings = build(dict(zip(grid, levels_of_cell, strict=True)), ("grid",))
        name = _grid_name(settings, reference, grid)
        kept = spelt[tuple(spell(getattr(settings, axis)) for axis in grid)] = add(name, settings, ("grid",))
        if name not in arms and name:
            aliases[name] = kept
    axes = {axis: list(dict.fromkeys(cell[n] for cell in spelt)) for n, axis in enumerate(grid)}
    cells = [spelt[cell] for cell in itertools.product(*axes.values())] if grid else []
    ordered = {name: arms[name] for name in [BASELINE, *cells, *arms]}
    return Arms(_link_starts(document, ordered, aliases, model), aliases, axes, cells)


def _grid_name(settings: Settings, reference: Settings, grid: Mapping[str, Any]) -> str:
    """How a cell differs from the baseline, in the settings' own order: reordering renames nothing."""
    base = reference.active()
    return ",".join(
        f"{key}={spell(value)}"
        for key, value in settings.active().items()
        if key in grid and (key not in base or base[key] != value)
    )


def _link_starts(
    document: Document, arms: dict[str, Arm], aliases: dict[str, str], model: type[Settings]
) -> dict[str, Arm]:
    key = next((name for name, knob in knobs(model).items() if knob.names_arm), "")

    def fault(arm: str, cause: str) -> Exception:
        places: list[Place] = [("arms", arm, key), *([("grid", key)] * (arm != BASELINE)), (BASELINE, key)]
        return document.fault(next((p for p in places if p in document.lines), (key,)), cause)

    starts = {name: aliases.get(to, to) for name, arm in arms.items() if (to := arm.active.get(key))}
    for name in starts:
        chain = [name]
        while (start := starts.get(chain[-1])) is not None:
            if start not in arms:
                raise fault(chain[-1], unknown("arm", start, arms))
            if start in chain:
                cycle = " -> ".join([*chain[chain.index(start) :], start])
                raise fault(start, f"warm starts form a cycle ({cycle}); give one of them '{key}: null'")
            chain.append(start)
    return {name: Arm(name, arm.settings, arm.active, starts.get(name)) for name, arm in arms.items()}
