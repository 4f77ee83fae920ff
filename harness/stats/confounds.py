"""What else differs between an arm and the baseline, beside what the arm was meant to change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

ROLES = ("data", "budget", "initialisation", "optimiser", "parameters", "network calls")


@dataclass(frozen=True)
class Circumstances:
    """How one arm came about."""

    settings: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, float] = field(default_factory=dict)
    """Measured, as a mean over its seeds: steps trained, parameters, network calls."""
    environments: frozenset[str] = frozenset()
    uncontrolled: str = ""


def confounds_table(arms: Mapping[str, Circumstances], baseline: str, roles: Mapping[str, str]) -> pd.DataFrame:
    """`roles` sorts settings and facts into columns. A fact is flagged if no changed setting has its role."""
    base, rows = arms[baseline], []
    columns = list(dict.fromkeys([*ROLES, *roles.values()]))
    for name, arm in arms.items():
        if name == baseline:
            continue
        lacking = {key: "none" for key in base.settings if key not in arm.settings and key in roles}
        own = {**arm.settings, **({} if arm.uncontrolled else lacking)}
        changed = {key: value for key, value in own.items() if base.settings.get(key, "none") != value}
        cells: dict[str, list[str]] = {column: [] for column in columns}
        for key in changed.keys() & roles.keys():
            cells[roles[key]].append(f"{key} {changed[key]} against {base.settings.get(key, 'none')}")
        named, flags = {roles.get(key) for key in changed}, []
        for key, value in arm.facts.items():
            if key in base.facts and not np.isclose(value, base.facts[key], rtol=0.01, atol=0):
                cells[roles[key]].append(f"{_amount(value)} {key.replace('_', ' ')} against {_amount(base.facts[key])}")
                flags += [roles[key]] * (roles[key] not in named)
        if len(arm.environments | base.environments) > 1:
            flags.append("device or versions")
        if uncontrolled := arm.uncontrolled or (base.uncontrolled and f"the baseline was {base.uncontrolled}"):
            cells["data"].append(uncontrolled)
            flags.insert(0, "uncontrolled")
        row = {"arm": name, "names": ", ".join(f"{key}={value}" for key, value in changed.items())}
        rows.append(row | {column: "; ".join(sorted(cells[column])) for column in columns} | {"flag": ", ".join(flags)})
    return pd.DataFrame(rows, columns=["arm", "names", *columns, "flag"])


def _amount(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")
