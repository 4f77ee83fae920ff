"""How each editor learned."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from harness.report.blocks import Block
from harness.report.figures import canvas, finish, label
from harness.report.results import Results
from harness.tasks.edits.figures.arms import colours, titled


def curves(results: Results, baseline: str) -> Iterator[Block]:
    figure = canvas(2.6)
    drawn: set[Path] = set()
    panel = figure.subplots()
    for arm, colour in colours(results, baseline).items():
        folders = [run["checkpoint"] for (own, _), run in results.folders.items() if own == arm and "checkpoint" in run]
        if drawn.issuperset(folders):
            continue
        drawn.update(folders)
        losses = pd.DataFrame([json.loads((folder / "history.json").read_text())["losses"] for folder in folders]).T
        smooth = losses.rolling(max(len(losses) // 10, 1), center=True, min_periods=1).mean()
        steps = smooth.index + 1
        panel.fill_between(steps, smooth.min(axis=1), smooth.max(axis=1), color=colour, alpha=0.18, linewidth=0)
        panel.plot(steps, smooth.mean(axis=1), color=colour, label=f" {label(titled(results, arm), 36)}")
    if drawn:
        panel.set(xlabel="Training step", ylabel="nats/token")
        panel.legend(loc="upper right")
        caption = (
            "The editor's training loss, as a running mean over a tenth of the steps, in a band from the lowest seed "
            "to the highest. Maskers hide different words, so their levels cannot be compared."
        )
        yield finish(figure, "learning", caption)
