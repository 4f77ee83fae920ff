"""A table of runs as the results that a report is made from."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import in_file
from harness.external.frame import Direction, scores_of
from harness.external.table import Columns, read_runs
from harness.report.results import Missing, Results
from harness.stats.confounds import Circumstances
from harness.stats.scores import Layout, Scores
from harness.store.files import file_digest


def results_of(
    path: Path,
    columns: Columns,
    metrics: Mapping[str, Direction],
    *,
    margins: Mapping[str, float],
    primary: Sequence[str],
    likelihood: str | None,
    items: int | None,
    decimal: str | None,
    command: str,
) -> Results:
    runs = read_runs(path, columns, decimal)
    with in_file(path):
        layout, scores = scores_of(runs, metrics, margins, primary, likelihood, items, row="line")
    sizes = {
        arm: {} if np.isnan(k) else {"parameters": k} for arm, k in zip(layout.arms, layout.parameters, strict=True)
    }
    return Results(
        name=path.stem,
        runs=runs.drop(columns="unfinished").convert_dtypes(),
        layout=layout,
        scores=scores,
        missing=_missing(runs, layout, scores),
        circumstances={arm: Circumstances(facts=facts) for arm, facts in sizes.items()},
        roles={"parameters": "parameters"},
        provenance={"Table": f"{path.name}: SHA-256 {file_digest(path)}", "study-harness": version("study-harness")},
        command=command,
    )


def _missing(runs: pd.DataFrame, layout: Layout, scores: dict[str, Scores]) -> list[Missing]:
    causes = {
        (arm, seed): f"line {line}: " + (f"its state is {state}" if state else "no finite value")
        for arm, seed, line, state in zip(*layout.cells, runs.index, runs["unfinished"], strict=True)
    }
    lost = np.stack([layout.planned & np.isnan(metric.values) for metric in scores.values()], axis=-1)
    return [
        Missing(
            layout.arms[arm],
            layout.seeds[seed],
            ()
            if lost[arm, seed].all()
            else tuple(name for name, gone in zip(scores, lost[arm, seed], strict=True) if gone),
            causes.get((arm, seed), "no row in the table"),
        )
        for arm, seed in np.argwhere(lost.any(-1))
    ]
