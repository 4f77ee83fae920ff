"""For a task's own figures: which arms to draw, in which colours, as curves in a band over their seeds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from harness.report.blocks import Block
from harness.report.figures import PALETTE, canvas, finish, label
from harness.report.results import Results

MOST_CURVES = len(PALETTE)
BAND = "the mean over seeds, in a band from the lowest seed to the highest"


def nearest_first(results: Results, baseline: str) -> list[str]:
    """The arms that have a run, by the number of settings in which they differ from the baseline."""
    base, finished = results.circumstances[baseline].settings, {arm for arm, _ in results.folders}

    def differences(arm: str) -> int:
        own = results.circumstances[arm].settings
        return sum(own.get(key) != base.get(key) for key in own.keys() | base.keys())

    return sorted((arm for arm in results.layout.arms if arm in finished), key=differences)


def colours(results: Results, baseline: str) -> dict[str, Any]:
    return dict(zip(nearest_first(results, baseline), PALETTE, strict=False))


def fullest_seed(results: Results, arms: list[str]) -> Any:
    """The first seed at which the most of these arms have a run."""
    return max(results.layout.seeds, key=lambda seed: sum((arm, seed) in results.folders for arm in arms))


def left_out(results: Results) -> str:
    """A sentence for the caption, if there are more arms than colours."""
    arms = len({arm for arm, _ in results.folders})
    return f" These are {MOST_CURVES} of {arms} arms." * (arms > MOST_CURVES)


def titled(results: Results, arm: str, setting: str) -> str:
    """With its value of the setting, where its name does not say."""
    value = results.circumstances[arm].settings[setting]
    return arm if value in arm else f"{arm} ({value})"


def banded(panel: Axes, x: Any, by_seed: np.ndarray, colour: Any, title: str, **look: Any) -> None:
    panel.fill_between(x, by_seed.min(0), by_seed.max(0), color=colour, alpha=0.18, linewidth=0)
    # A legend leaves out a label that starts with an underscore.
    panel.plot(x, by_seed.mean(0), color=colour, label=f" {label(title, 36)}", **look)


def histories(results: Results, arm: str) -> list[dict[str, Any]]:
    """The history.json of each of an arm's checkpoints."""
    return [json.loads((folder / "history.json").read_text()) for folder in _checkpoints(results, arm)]


def _checkpoints(results: Results, arm: str) -> list[Path]:
    return [run["checkpoint"] for (own, _), run in results.folders.items() if own == arm and "checkpoint" in run]


def loss_curve(runs: list[dict[str, Any]]) -> tuple[Any, np.ndarray]:
    """Steps, and each history's `losses` there, smoothed over a tenth of all steps."""
    losses = pd.DataFrame([history["losses"] for history in runs]).T
    smooth = losses.rolling(max(len(losses) // 10, 1), center=True).mean().dropna()
    smooth = smooth.iloc[:: max(len(smooth) // 500, 1)]
    return smooth.index + 1, smooth.T.to_numpy()


def training_losses(results: Results, baseline: str, setting: str, unit: str, note: str) -> Iterator[Block]:
    """Arms that share their checkpoints share a curve."""
    figure = canvas(2.6)
    drawn: set[Path] = set()
    panel = figure.subplots()
    for arm, colour in colours(results, baseline).items():
        if not drawn.issuperset(folders := _checkpoints(results, arm)):
            drawn.update(folders)
            banded(panel, *loss_curve(histories(results, arm)), colour, titled(results, arm, setting))
    if drawn:
        panel.set(xlabel="Training step", ylabel=unit)
        panel.legend(loc="upper right")
        yield finish(figure, "learning", f"The training loss, smoothed over a tenth of the steps: {BAND}. {note}")
