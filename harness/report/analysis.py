"""Every table of a report, computed once. Sentences and figures are made from these alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.report.results import Results
from harness.stats.confounds import confounds_table
from harness.stats.criteria import criteria_table
from harness.stats.effects import Factorial, effects_table, factorial
from harness.stats.scores import Scores
from harness.stats.tables import comparisons_table, neighbours_table, summary_table


@dataclass(frozen=True)
class Analysis:
    results: Results
    baseline: str
    factorials: dict[str, Factorial]
    tables: dict[str, pd.DataFrame]
    """By the name of their CSV file. A table that does not apply is absent."""

    def of(self, table: str, metric: str) -> pd.DataFrame:
        whole = self.tables.get(table, pd.DataFrame({"metric": []}))
        return whole[whole["metric"] == metric]

    def metrics(self, *, primary: bool) -> list[Scores]:
        """A secondary metric that no arm has, such as GC content on proteins, is not shown."""
        found = [scores for scores in self.results.scores.values() if scores.spec.primary == primary]
        return [scores for scores in found if primary or not np.isnan(scores.values).all()]


def analyse(results: Results, baseline: str) -> Analysis:
    base, metrics, grid = results.arm(baseline), list(results.scores.values()), results.grid
    factorials = {s.name: found for s in metrics if grid and s.spec.primary and (found := factorial(s, grid))}
    references = [(arm, *key, value) for key, by_arm in results.references.items() for arm, value in by_arm.items()]
    optional = {
        "neighbours": [neighbours_table(metrics, grid, base)] if grid else [],
        "effects": [effects_table(one) for one in factorials.values()],
        "criteria": [criteria_table(s, base) for s in metrics if s.spec.likelihood and s.layout.held_out],
        "confounds": [confounds_table(results.circumstances, baseline, results.roles)],
        "references": [pd.DataFrame(references, columns=["arm", "metric", "reference", "value"])],
    }
    tables = {"runs": results.runs, "summary": summary_table(metrics), "comparisons": comparisons_table(metrics, base)}
    for name, parts in optional.items():
        if filled := [part for part in parts if len(part)]:
            tables[name] = pd.concat(filled, ignore_index=True)
    return Analysis(results, baseline, factorials, tables)
