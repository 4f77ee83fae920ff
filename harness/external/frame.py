"""A DataFrame of runs, checked and turned into scores."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.errors import HarnessError, unknown
from harness.stats.scores import Layout, Scores, Spec, lay_out
from harness.stats.tables import comparisons_table

MAX_RUNS = 100_000
MAX_CELLS = 20_000_000

Direction = str | float


def compare(
    runs: pd.DataFrame,
    baseline: str,
    metrics: Mapping[str, Direction],
    *,
    margins: Mapping[str, float] | None = None,
    primary: Sequence[str] = (),
    likelihood: str | None = None,
    items: int | None = None,
) -> pd.DataFrame:
    """Compare every arm with the baseline, and return the table that a report saves as comparisons.csv.

    `runs` has a row for each run, with the columns `arm`, `seed`, one for each metric, and optionally
    `checkpoint` and `parameters`. `metrics` gives each a direction: "min", "max" or a target value.
    `likelihood` names the metric that is a mean log-likelihood over `items` held-out items, for AIC and BIC.
    """
    layout, scores = scores_of(runs, metrics, margins or {}, primary, likelihood, items)
    if str(baseline) not in layout.arms:
        raise HarnessError(f"baseline: {unknown('arm', str(baseline), layout.arms)}")
    return comparisons_table(scores.values(), layout.arms.index(str(baseline)))


def scores_of(
    runs: pd.DataFrame,
    metrics: Mapping[str, Direction],
    margins: Mapping[str, float],
    primary: Sequence[str],
    likelihood: str | None,
    items: int | None,
    row: str = "row",
) -> tuple[Layout, dict[str, Scores]]:
    """`row` is what errors call an entry of the index."""
    _check_options(metrics, margins, primary, likelihood, items)
    for column in ["arm", "seed", *metrics, *["parameters"] * bool(likelihood)]:
        if column not in runs:
            raise HarnessError(unknown("column", column, map(str, runs.columns)))
        if (runs.columns == column).sum() > 1:
            raise HarnessError(f"there are two columns called {column!r}")
    _check_rows(runs, row)
    numeric = {name: _numbers(runs[name], row) for name in dict.fromkeys([*metrics, "parameters"]) if name in runs}
    layout = lay_out(runs.assign(arm=runs["arm"].astype(str), **numeric), held_out=items)
    if likelihood and np.isnan(layout.parameters).any():
        raise HarnessError(f"the arm {layout.arms[np.isnan(layout.parameters).argmax()]!r} has no parameter count")
    scores = {}
    for name, direction in metrics.items():
        best, target = _direction(name, direction)
        spec = Spec(
            best, likelihood=name == likelihood, margin=margins.get(name), primary=not primary or name in primary
        )
        targets = None if target is None else np.full(len(layout.arms), target)
        scores[name] = Scores(name, spec, layout, layout.matrix(numeric[name]), targets)
    return layout, scores


def _direction(name: str, direction: Direction) -> tuple[str, float | None]:
    if (word := str(direction).strip().lower()) in ("min", "max"):
        return word, None
    try:
        if math.isfinite(target := float(word)):
            return "target", target
    except ValueError:
        pass
    raise HarnessError(f"the direction of {name!r} is min, max or a target value, not {direction!r}")


def _check_options(
    metrics: Mapping[str, Direction],
    margins: Mapping[str, float],
    primary: Sequence[str],
    likelihood: str | None,
    items: int | None,
) -> None:
    if not metrics:
        raise HarnessError("name at least one metric")
    for option, names in {"margin": margins, "primary": primary, "likelihood": [likelihood] * bool(likelihood)}.items():
        for name in names:
            if name not in metrics:
                raise HarnessError(f"{option}: {unknown('metric', str(name), metrics)}")
    for name, margin in margins.items():
        if not 0 < margin < math.inf:
            raise HarnessError(f"the margin of {name!r} should be a positive number, not {margin}")
    if likelihood and (_direction(likelihood, metrics[likelihood])[0] == "target" or not items or items < 1):
        raise HarnessError("a likelihood needs the direction min or max, and the number of held-out items")


def _check_rows(runs: pd.DataFrame, row: str) -> None:
    if runs.empty:
        raise HarnessError("there are no runs")
    if len(runs) > MAX_RUNS or runs["arm"].nunique() * runs["seed"].nunique() > MAX_CELLS:
        raise HarnessError(f"over the limit of {MAX_RUNS:,} runs, or of {MAX_CELLS:,} arms × distinct seeds")
    for column in ("arm", "seed"):
        if (blank := runs[column].isna()).any():
            raise HarnessError(f"{row} {runs.index[blank][0]}: the {column} is empty")
    causes = {
        "seed": "a run is one arm at one seed",
        "checkpoint": "seeds of one checkpoint are not replicates, so each training needs a name of its own",
    }
    for column in [name for name in causes if name in runs]:
        named = runs[runs[column].notna()]
        if (repeated := named.duplicated(["arm", column])).any():
            arm, value = named[repeated].iloc[0][["arm", column]]
            first, second = named.index[(named["arm"] == arm) & (named[column] == value)][:2]
            raise HarnessError(
                f"{row}s {first} and {second}: the arm {str(arm)!r} has {column} {value} twice; {causes[column]}"
            )


def _numbers(column: pd.Series, row: str) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    if (wrong := numbers.isna() & column.notna()).any():
        raise HarnessError(f"{row} {column.index[wrong][0]}: {column.name} is {column[wrong].iloc[0]!r}, not a number")
    return numbers.astype(float)
