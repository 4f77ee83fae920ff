"""Which arms a figure shows, and in which colours."""

from collections.abc import Mapping
from typing import Any

from harness.report.figures import PALETTE
from harness.report.results import Results
from harness.tasks.edits.outcomes import Outcome

Outcomes = Mapping[tuple[str, Any], list[Outcome]]
"""By arm and seed."""

MOST_CURVES = 8


def nearest_first(results: Results, baseline: str) -> list[str]:
    """The arms that have a run, by the number of settings in which they differ from the baseline."""
    base, finished = results.circumstances[baseline].settings, {arm for arm, _ in results.folders}

    def differences(arm: str) -> int:
        own = results.circumstances[arm].settings
        return sum(own.get(key) != base.get(key) for key in own.keys() | base.keys())

    return sorted((arm for arm in results.layout.arms if arm in finished), key=differences)


def colours(results: Results, baseline: str) -> dict[str, Any]:
    return dict(zip(nearest_first(results, baseline)[:MOST_CURVES], PALETTE, strict=False))


def masker_of(results: Results, arm: str) -> str:
    return results.circumstances[arm].settings["masker"]


def titled(results: Results, arm: str) -> str:
    """With its masker, where its name does not say."""
    return arm if masker_of(results, arm) in arm else f"{arm} ({masker_of(results, arm)})"
