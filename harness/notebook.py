"""A study's results from Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.contract import Task
from harness.contract.components import load as load_code
from harness.errors import HarnessError
from harness.jobs.trained import trained_run
from harness.protocol.arms import BASELINE
from harness.protocol.study import load_study
from harness.report.results import Results
from harness.report.study import open_results, tables_across
from harness.stats.tables import comparisons_table, summary_table


@dataclass(frozen=True)
class StudyResults:
    path: Path
    out: Path
    results: Results
    task: Task | None

    @property
    def runs(self) -> pd.DataFrame:
        """The table that a report saves as runs.csv."""
        return self.results.runs

    def summary(self) -> pd.DataFrame:
        return summary_table(self.results.scores.values())

    def comparisons(self, baseline: str = BASELINE) -> pd.DataFrame:
        return comparisons_table(self.results.scores.values(), self.results.arm(baseline))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The task's own tables across runs, which a report saves as task-NAME.csv."""
        return tables_across(self.results, self.task)

    def folders(self, arm: str = BASELINE, seed: int | None = None) -> dict[str, Path]:
        """Where a run's `data`, `checkpoint` and `samples` are stored. The default seed is the first."""
        layout = self.results.layout
        key = (layout.arms[self.results.arm(arm)], layout.seeds[0] if seed is None else seed)
        if key not in self.results.folders:
            raise HarnessError(f"{self.path}: the arm {arm!r} has no finished run at seed {key[1]}")
        return self.results.folders[key]

    def checkpoint(self, arm: str = BASELINE, seed: int | None = None) -> Any:
        """The trained model."""
        study = load_study(self.path)
        if study.task.restore is None:
            raise HarnessError(f"the task {study.task.name!r} has no `restore`; its files are in `folders()`")
        return load_code(study.task.restore)(trained_run(study, self.out, arm, seed))

    def __repr__(self) -> str:
        return f"<study {self.results.name!r}: {len(self.runs)} runs, {len(self.results.missing)} missing>"


def load(study: str | Path = "config.yaml", out: str | Path = ".") -> StudyResults:
    """Open what `harness run STUDY --out OUT` has stored. Nothing is computed."""
    path, folder = Path(study).absolute(), Path(out).absolute()
    return StudyResults(path, folder, *open_results(path, folder))
